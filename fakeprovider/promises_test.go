package fakeprovider_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("a generic provider", func() {
	It("creates a post and shows it by id", func() {
		f := serve("basic")
		created := f.post("a1", "")
		Expect(created.status).To(Equal(201))
		Expect(created.fields).To(And(HaveKeyWithValue("text", "a1"), HaveKeyWithValue("reference", "a1"), HaveKey("created_at"), HaveLen(4)))
		Expect(f.get("/v1/posts/" + created.fields["id"].(string)).fields).To(Equal(created.fields))
		Expect(f.get("/v1/posts/post_1").status).To(Equal(404))
	})

	DescribeTable("keeps only the promises of its name",
		func(name string, effects, lookup int) {
			f := serve(name)
			f.post("a1", "k")
			f.post("a1", "k")
			Expect(f.effects()).To(HaveLen(effects))
			Expect(f.get("/v1/references/a1").status).To(Equal(lookup))
		},
		Entry(nil, "basic", 2, 501),
		Entry(nil, "keys", 1, 501),
		Entry(nil, "lookup", 2, 200),
		Entry(nil, "full", 1, 200),
	)

	It("replays a key, quoted or bare, for the same body in any spelling", func() {
		f := serve("keys")
		first := f.post("a1", "k")
		again := f.call("POST", "/v1/posts", `"k"`, `{"reference":"a1","text":"a1"}`)
		Expect(again.status).To(Equal(201))
		Expect(again.text).To(Equal(first.text))
		Expect(again.header.Get("Idempotent-Replayed")).To(Equal("true"))
		Expect(first.header).NotTo(HaveKey("Idempotent-Replayed"))
		Expect(f.post("a2", "k").code()).To(Equal("idempotency_key_reused"))
	})

	It("forgets a key 24 hours after its first arrival, repeats or not", func() {
		f := serve("keys")
		f.post("a1", "k")
		f.wait(24*time.Hour - time.Minute)
		f.post("a1", "k")
		Expect(f.effects()).To(HaveLen(1))
		f.wait(time.Minute)
		f.post("a1", "k")
		Expect(f.effects()).To(HaveLen(2))
	})

	It("pages through the listing, newest first", func() {
		f := serve("basic")
		for i := 1; i <= 105; i++ {
			f.post(fmt.Sprint("a", i), "")
		}
		Expect(f.listed("")).To(HaveLen(20))
		Expect(f.listed("?limit=500&sort=oldest")).To(And(HaveLen(100), HaveEach(HavePrefix("a"))))
		cursor := f.get("/v1/posts?limit=100").fields["next_cursor"].(string)
		Expect(f.listed("?cursor=" + cursor)).To(Equal([]string{"a5", "a4", "a3", "a2", "a1"}))
		Expect(f.get("/v1/posts?cursor=" + cursor).fields).To(HaveKeyWithValue("next_cursor", BeNil()))
		Expect(f.get("/v1/posts?cursor=nonsense").status).To(Equal(400))
	})

	It("looks up a reference that holds slashes and dots", func() {
		f := serve("lookup")
		f.call("POST", "/v1/posts", "", `{"text": "a1", "reference": "blog/../ü 1"}`)
		Expect(f.get("/v1/references/blog%2F..%2F%C3%BC%201").status).To(Equal(200))
		Expect(f.get("/v1/references/blog").status).To(Equal(404))
	})

	DescribeTable("refuses a bad request with no effect",
		func(method, path, body string, status int) {
			f := serve("full")
			r := f.call(method, path, "k", body)
			Expect(r.status).To(Equal(status))
			Expect(r.code()).NotTo(BeEmpty())
			Expect(f.effects()).To(BeEmpty())
			Expect(f.post("a1", "k").status).To(Equal(201), "it leaves no key behind")
		},
		Entry("not JSON", "POST", "/v1/posts", "text=a1", 400),
		Entry("no text", "POST", "/v1/posts", `{"title": "a1"}`, 400),
		Entry("too large", "POST", "/v1/posts", `{"text": "`+strings.Repeat("x", 1<<20)+`"}`, 413),
		Entry("another route", "POST", "/v2/posts", `{"text": "a1"}`, 404),
		Entry("another method", "PUT", "/v1/posts", `{"text": "a1"}`, 405),
	)

	It("speaks HTTP/1.0, and keeps later versions' connections alive", func() {
		f := serve("basic")
		conn, err := net.Dial("tcp", strings.TrimPrefix(f.url, "http://"))
		Expect(err).NotTo(HaveOccurred())
		defer conn.Close()
		fmt.Fprint(conn, "POST /v1/posts HTTP/1.0\r\nContent-Length: 13\r\n\r\n"+`{"text":"a1"}`)
		Expect(io.ReadAll(conn)).To(HavePrefix("HTTP/1.0 201"))
		f.post("a2", "")
		f.post("a3", "")
		Expect(f.Record().Requests).To(HaveExactElements(HaveField("Reused", false), HaveField("Reused", false), HaveField("Reused", true)))
	})
})
