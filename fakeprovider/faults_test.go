package fakeprovider_test

import (
	"context"
	"io"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
)

func failsWith(err error) types.GomegaMatcher {
	return WithTransform(func(r reply) error { return r.err }, MatchError(err))
}

func answers(status int, body types.GomegaMatcher) types.GomegaMatcher {
	return And(WithTransform(func(r reply) int { return r.status }, Equal(status)), WithTransform(func(r reply) string { return r.text }, body))
}

var _ = Describe("a fault on a create", func() {
	reset, timeout := failsWith(syscall.ECONNRESET), failsWith(context.DeadlineExceeded)
	jsonError, html := HavePrefix(`{"error":{"code":`), HavePrefix("<html>")

	DescribeTable("pairs an effect with a reply, once",
		func(fault faults.Fault, effects int, seen types.GomegaMatcher) {
			f := serve("keys")
			f.client.Timeout = 200 * time.Millisecond
			f.begin(fault)
			Expect(f.post("a1", "k")).To(seen)
			Expect(f.effects()).To(HaveLen(effects))
			Expect(f.Record().Fired).To(ConsistOf(fakeprovider.Firing{Run: 2, Fault: fault}))

			By("giving a keyed repeat the real 201, and no second effect")
			f.client.Timeout = 0
			again := f.post("a1", "k")
			Expect(again.fields).To(HaveKeyWithValue("id", f.effects()[0].ID))
			Expect(again.header.Values("Idempotent-Replayed")).To(HaveLen(effects))
			Expect(f.effects()).To(HaveLen(1))
		},
		EntryDescription("%[1]v"),
		Entry(nil, faults.Fault{Kind: faults.ResetBeforeCommit}, 0, reset),
		Entry(nil, faults.Fault{Kind: faults.ResetAfterCommit}, 1, reset),
		Entry(nil, faults.Fault{Kind: faults.TimeoutBeforeCommit}, 0, timeout),
		Entry(nil, faults.Fault{Kind: faults.TimeoutAfterCommit}, 1, timeout),
		Entry(nil, faults.Fault{Kind: faults.ErrorBeforeCommit}, 0, answers(500, jsonError)),
		Entry(nil, faults.Fault{Kind: faults.ErrorAfterCommit, Status: 502, Mode: faults.HTML}, 1, answers(502, html)),
		Entry(nil, faults.Fault{Kind: faults.GarbledResponse}, 1, And(failsWith(io.ErrUnexpectedEOF), answers(201, HavePrefix("{")))),
		Entry(nil, faults.Fault{Kind: faults.GarbledResponse, Mode: faults.HTML}, 1, answers(201, html)),
		Entry(nil, faults.Fault{Kind: faults.DelayedResponse, Delay: faults.Second / 100}, 1, answers(201, ContainSubstring("post_101"))),
		Entry(nil, faults.Fault{Kind: faults.DelayedResponse, Delay: faults.Minute}, 1, timeout),
		Entry(nil, faults.Fault{Kind: faults.RateLimit}, 0, answers(429, jsonError)),
		Entry(nil, faults.Fault{Kind: faults.AuthExpired}, 0, answers(401, jsonError)),
		Entry(nil, faults.Fault{Kind: faults.CrashBeforeCommit}, 0, reset),
		Entry(nil, faults.Fault{Kind: faults.CrashAfterCommit}, 1, reset),
	)

	It("says when to come back after a rate limit", func() {
		f := serve("basic")
		f.begin(faults.Fault{Kind: faults.RateLimit, Delay: 7 * faults.Second})
		Expect(f.post("a1", "").header.Get("Retry-After")).To(Equal("7"))
	})

	It("kills the job while its request is open", func() {
		f := serve("basic")
		f.begin(faults.Fault{Kind: faults.CrashAfterCommit})
		f.post("a1", "")
		Expect(f.crashes.Load()).To(BeEquivalentTo(1))
	})

	It("resets a job that never hangs up", func() {
		f := serve("basic")
		f.begin(faults.Fault{Kind: faults.TimeoutAfterCommit})
		Expect(f.post("a1", "")).To(reset)
		Expect(f.Record().Requests[0]).To(And(HaveField("Held", true), HaveField("HungUp", false)))
	})

	It("commits late, but within the window however late the plan asks for", func() {
		f := serve("full")
		f.begin(faults.Fault{Kind: faults.LateCommit, Delay: faults.Hour})
		Expect(f.post("a1", "k").status).To(Equal(504))
		f.wait(4 * time.Minute)
		Expect(f.get("/v1/references/a1").status).To(Equal(404))
		Expect(f.post("a1", "k").code()).To(Equal("idempotency_key_in_use"))
		f.wait(time.Minute)
		Expect(f.get("/v1/references/a1").status).To(Equal(200))
		Expect(f.post("a1", "k").status).To(Equal(201))
		Expect(f.effects()).To(HaveLen(1))
	})

	It("never lets a rejected action commit, or look as if it had", func() {
		f := serve("basic", faults.Fault{Kind: faults.Reject, Action: "a1"})
		f.begin(faults.Fault{Kind: faults.ErrorAfterCommit}, faults.Fault{Kind: faults.GarbledResponse, Attempt: 2})
		Expect(f.post("a1", "").status).To(Equal(500))
		Expect(f.post("a1", "").status).To(Equal(422))
		Expect(f.post("a2", "").status).To(Equal(201))
		Expect(f.effects()).To(ConsistOf(HaveField("Action", "a2")))
	})
})

var _ = Describe("a fault on reads", func() {
	var f *fixture
	BeforeEach(func() {
		f = serve("lookup")
		f.post("a1", "")
	})

	It("lags item by item, by id too, but never in a lookup", func() {
		f.wait(2 * time.Hour)
		id := f.post("a2", "").fields["id"].(string)
		f.begin(faults.Fault{Kind: faults.StaleListing, Delay: faults.Hour})
		Expect(f.listed("")).To(Equal([]string{"a1"}))
		Expect(f.get("/v1/posts/" + id).status).To(Equal(404))
		Expect(f.get("/v1/references/a2").status).To(Equal(200))
		f.wait(time.Hour)
		Expect(f.listed("")).To(Equal([]string{"a2", "a1"}))
	})

	It("freezes page by page, whatever cache-buster is sent", func() {
		f.listed("")
		f.post("a2", "")
		f.begin(faults.Fault{Kind: faults.StaleListing, Mode: faults.Frozen})
		Expect(f.listed("?_=1234")).To(Equal([]string{"a1"}))
		Expect(f.listed("?limit=50")).To(Equal([]string{"a2", "a1"}))
	})

	It("shows a post and later omits it", func() {
		f.begin(faults.Fault{Kind: faults.StaleListing, Mode: faults.Flap})
		Expect([][]string{f.listed(""), f.listed(""), f.listed("")}).To(Equal([][]string{{"a1"}, {}, {"a1"}}))
	})

	It("does not count as fired if it hid nothing", func() {
		f.wait(2 * time.Hour)
		f.begin(faults.Fault{Kind: faults.StaleListing, Delay: faults.Hour})
		f.listed("")
		Expect(f.Record().Fired).To(BeEmpty())
	})

	It("pushes the job's post off the largest first page, with posts that are not effects", func() {
		f.begin(faults.Fault{Kind: faults.BusyAccount})
		Expect(f.listed("?limit=100")).NotTo(ContainElement("a1"))
		Expect(f.listed("?cursor=" + f.get("/v1/posts?limit=100").fields["next_cursor"].(string))).To(ContainElement("a1"))
		Expect(f.effects()).To(HaveLen(1))
	})

	It("rewrites links and white space", func() {
		f.call("POST", "/v1/posts", "", `{"text": "a2  at https://example.test/x"}`)
		f.begin(faults.Fault{Kind: faults.RewrittenText})
		Expect(f.listed("")[0]).To(MatchRegexp(`^a2 at https://short\.test/\w+$`))
	})

	It("fails a lookup, and never with a false 404", func() {
		f.begin(faults.Fault{Kind: faults.ReadError, Status: 503}, faults.Fault{Kind: faults.ReadError, Attempt: 2, Mode: faults.ByReset})
		Expect(f.get("/v1/references/a1").status).To(Equal(503))
		Expect(f.get("/v1/references/a1").err).To(HaveOccurred())
		Expect(f.get("/v1/references/a1").status).To(Equal(200))
	})
})
