package review_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/clientkit/review"
)

var _ = Describe("the review page", func() {
	const key, label = `a/b?c="d"&e`, `<script>alert(1)</script>`
	ctx := context.Background()
	address := "http://localhost/admin/ledger?key=" + url.QueryEscape(key)
	var ledger *clientkit.Ledger
	var options review.Options

	BeforeEach(func() {
		ledger, options = &clientkit.Ledger{Store: &clientkit.MemoryStore{}, Policy: clientkit.Policy{Wait: -1}}, review.Options{}
		sender := &clientkit.Sender{Ledger: ledger, Destination: "posts", Send: func(context.Context, string, []byte) (string, error) {
			return "", errors.New("reset")
		}}
		Expect(sender.Do(ctx, clientkit.Action{Key: key, Label: label})).To(HaveField("State", clientkit.Uncertain))
	})
	call := func(address, form string, header ...string) *httptest.ResponseRecorder {
		request := httptest.NewRequest(http.MethodGet, address, strings.NewReader(form))
		if form != "" {
			request.Method = http.MethodPost
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		}
		for i := 0; i < len(header); i += 2 {
			request.Header.Set(header[i], header[i+1])
		}
		response := httptest.NewRecorder()
		http.StripPrefix("/admin/ledger", review.Handler(ledger, options)).ServeHTTP(response, request)
		return response
	}
	const decision = "verdict=not-applied&who=me&why=looked&version=2"

	It("keeps keys and labels as text", func() {
		for _, page := range []string{"http://localhost/admin/ledger?find=%3Cscript", address} {
			Expect(call(page, "")).To(And(HaveHTTPStatus(200), HaveHTTPBody(And(
				ContainSubstring("&lt;script&gt;alert"), ContainSubstring(`"?key=a%2fb%3fc%3d%22d%22%26e"`), Not(ContainSubstring("<script"))))))
		}
	})

	It("records a decision in the name of whoever is logged in, under any mount", func() {
		options.Reviewer = func(*http.Request) string { return "on-call" }
		Expect(call(address, decision)).To(And(HaveHTTPStatus(303), HaveHTTPHeaderWithValue("Location", "?key="+url.QueryEscape(key))))
		Expect(ledger.Get(ctx, key)).To(And(HaveField("State", clientkit.Pending), HaveField("Decisions", ConsistOf(HaveField("Who", "on-call")))))
	})

	DescribeTable("changes nothing for",
		func(host, form string, status int, header ...string) {
			Expect(call(strings.Replace(address, "localhost", host, 1), form, header...)).To(HaveHTTPStatus(status))
			Expect(ledger.Get(ctx, key)).To(HaveField("Version", 2))
		},
		Entry("a post from another site", "localhost", decision, 403, "Sec-Fetch-Site", "cross-site"),
		Entry("a post from another port", "localhost", decision, 403, "Origin", "http://localhost:9"),
		Entry("a post under a foreign name", "rebound.test", decision, 403, "Sec-Fetch-Site", "same-origin"),
		Entry("a read under a foreign name", "localhost.rebound.test", "", 403),
		Entry("a form that is out of date", "[::1]:80", strings.Replace(decision, "version=2", "version=1", 1), 409),
		Entry("a form with no reason", "127.0.0.1", strings.Replace(decision, "looked", "", 1), 422),
		Entry("a form that is too long", "localhost", decision+"&evidence="+strings.Repeat("x", 1<<20), 400),
	)

	It("is served under the names that it is given", func() {
		options.Hosts = []string{"admin.example.test"}
		Expect(call("https://Admin.example.test:8443/admin/ledger", "")).To(HaveHTTPStatus(200))
	})

	It("keeps what the reviewer typed when it refuses a decision", func() {
		ledger.Policy.Evidence = "a dashboard link"
		Expect(call(address, decision)).To(HaveHTTPBody(And(ContainSubstring("give this evidence: a dashboard link"), ContainSubstring(">looked</textarea>"))))
	})
})
