package clientkit_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/clientkit"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func serving(handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		handler(w, r)
	}))
	DeferCleanup(server.Close)
	return server
}

func answering(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func hangingUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func senderOver(h clientkit.HTTP) *clientkit.Sender {
	return &clientkit.Sender{Ledger: &clientkit.Ledger{Store: &clientkit.MemoryStore{}}, Destination: "api", Send: h.Send, Attempts: 1}
}

var _ = Describe("the HTTP sender", func() {
	DescribeTable("takes everything that is not known to be definite for indefinite",
		func(handler http.HandlerFunc, state clientkit.State, remoteID string) {
			s := senderOver(clientkit.HTTP{URL: serving(handler).URL})
			Expect(s.Do(ctx, invoice)).To(And(beIn(state), HaveField("RemoteID", remoteID)))
		},
		Entry("201", answering(201, `{"id": "p1"}`), clientkit.Succeeded, "p1"),
		Entry("a numeric id", answering(200, `{"id": 12345678901234567890}`), clientkit.Succeeded, "12345678901234567890"),
		Entry("a 2xx cut short", answering(201, `{"id`, "Content-Length", "99"), clientkit.Succeeded, ""),
		Entry("400", answering(400, ""), clientkit.Failed, ""),
		Entry("422", answering(422, ""), clientkit.Failed, ""),
		Entry("401", answering(401, ""), clientkit.Pending, ""),
		Entry("429", answering(429, ""), clientkit.Pending, ""),
		Entry("408", answering(408, ""), clientkit.Uncertain, ""),
		Entry("409", answering(409, ""), clientkit.Uncertain, ""),
		Entry("503", answering(503, ""), clientkit.Uncertain, ""),
		Entry("a redirect", answering(303, "", "Location", "/elsewhere"), clientkit.Uncertain, ""),
		Entry("a closed connection", http.HandlerFunc(hangingUp), clientkit.Uncertain, ""),
	)

	It("records a timeout with its phase", func() {
		s := senderOver(clientkit.HTTP{URL: serving(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }).URL})
		s.Timeout = 300 * time.Millisecond
		Expect(s.Do(ctx, invoice)).To(HaveField("Attempts", ConsistOf(And(
			HaveField("Result", clientkit.Unknown), HaveField("Phase", "send"), HaveField("Error", "timeout")))))
	})

	It("knows that a refused connection sent nothing", func() {
		server := serving(answering(201, ""))
		server.Close()
		Expect(senderOver(clientkit.HTTP{URL: server.URL}).Do(ctx, invoice)).To(And(
			beIn(clientkit.Pending), HaveField("Attempts", ConsistOf(HaveField("Phase", "connect")))))
	})

	It("knows that a header which cannot be sent sent nothing, and forgives a last newline", func() {
		with := func(token string) *clientkit.Sender {
			return senderOver(clientkit.HTTP{URL: serving(answering(201, "")).URL, Header: http.Header{"Authorization": {token}}})
		}
		Expect(with("Bearer\nx").Do(ctx, invoice)).To(beIn(clientkit.Pending))
		Expect(with("Bearer x\n").Do(ctx, invoice)).To(beIn(clientkit.Succeeded))
	})

	It("assumes nothing of a transport that does not report its connections", func() {
		opaque := roundTripper(func(*http.Request) (*http.Response, error) { return nil, errors.New("dial failed") })
		Expect(senderOver(clientkit.HTTP{URL: "http://api.test", Client: &http.Client{Transport: opaque}}).Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
	})

	It("keeps net/http from resending on a reused connection", func() {
		var requests atomic.Int32
		server := serving(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == 2 {
				hangingUp(w, r)
			}
		})
		s := senderOver(clientkit.HTTP{URL: server.URL, Client: server.Client()})
		Expect(s.Do(ctx, clientkit.Action{Key: "warm-up", Payload: []byte("{}")})).To(beIn(clientkit.Succeeded))
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
		Expect(requests.Load()).To(BeEquivalentTo(2))
	})

	It("does not trust a refusal from a transport that retried", func() {
		retrying := roundTripper(func(r *http.Request) (*http.Response, error) {
			r = r.Clone(r.Context())
			r.Body, r.ContentLength = nil, 0
			if first, err := http.DefaultTransport.RoundTrip(r); err == nil {
				first.Body.Close()
			}
			return http.DefaultTransport.RoundTrip(r)
		})
		Expect(senderOver(clientkit.HTTP{URL: serving(answering(429, "")).URL, Client: &http.Client{Transport: retrying}}).Do(ctx, invoice)).
			To(beIn(clientkit.Uncertain))
	})

	DescribeTable("reads Retry-After",
		func(want time.Duration, header ...string) {
			_, err := clientkit.HTTP{URL: serving(answering(429, "", header...)).URL}.Send(ctx, "k", nil)
			refusal, _ := errors.AsType[*clientkit.Refusal](err)
			Expect(refusal).To(Equal(&clientkit.Refusal{Status: 429, Passing: true, RetryAfter: want}))
		},
		Entry("in seconds", 90*time.Second, "Retry-After", "90"),
		Entry("as a date", time.Minute, "Retry-After", "Tue, 01 Jan 2030 00:01:00 GMT", "Date", "Tue, 01 Jan 2030 00:00:00 GMT"),
		Entry("that makes no sense", time.Duration(0), "Retry-After", "soon"),
	)

	DescribeTable("takes only a 404 for absence",
		func(handler http.HandlerFunc, id string, fails bool) {
			server := serving(handler)
			got, found, err := clientkit.HTTP{LookupURL: func(key string) string { return server.URL + "/" + key }}.Lookup(ctx, "k")
			Expect([]any{got, found, err != nil}).To(Equal([]any{id, id != "", fails}))
		},
		Entry("200", answering(200, `{"id": "p1"}`), "p1", false),
		Entry("404", answering(404, ""), "", false),
		Entry("501", answering(501, ""), "", true),
		Entry("a login page", answering(200, "<html>"), "", true),
	)

	It("keeps payloads, tokens and query strings out of the ledger, the log and errors", func() {
		const canary = "CANARY"
		var seen bytes.Buffer
		closed := serving(hangingUp)
		closed.Close()
		for _, base := range []string{serving(hangingUp).URL, serving(answering(500, canary)).URL, serving(answering(422, canary)).URL, closed.URL, "::"} {
			url := strings.Replace(base, "//", "//user:"+canary+"@", 1) + "/posts?token=" + canary
			h := clientkit.HTTP{URL: url, Header: http.Header{"Authorization": {canary}}, LookupURL: func(string) string { return url }}
			s := senderOver(h)
			s.Destination, s.Lookup = url, h.Lookup
			s.Ledger.Logger = slog.New(slog.NewJSONHandler(&seen, &slog.HandlerOptions{Level: slog.LevelDebug}))
			for _, payload := range []string{canary, canary, canary + "2"} {
				record, err := s.Do(ctx, clientkit.Action{Key: "k", Payload: []byte(payload)})
				_, sendErr := h.Send(ctx, "k", []byte(payload))
				_, _, lookupErr := h.Lookup(ctx, "k")
				events, _ := s.Ledger.Store.Events(ctx, "k")
				Expect(events).NotTo(BeEmpty())
				Expect(json.NewEncoder(&seen).Encode([]any{record, events, errors.Join(err, sendErr, lookupErr).Error()})).To(Succeed())
			}
		}
		Expect(seen.String()).To(And(ContainSubstring("ledger outcome"), ContainSubstring("/posts"), Not(ContainSubstring(canary))))
	})
})
