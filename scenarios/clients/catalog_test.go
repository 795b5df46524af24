package clients_test

import (
	"fmt"
	"regexp"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/internal/plantest"
	"github.com/onceproof/onceproof/scenarios"
	"github.com/onceproof/onceproof/scenarios/clients"
	"github.com/onceproof/onceproof/scenarios/history"
	. "github.com/onceproof/onceproof/scenarios/matchers"
)

// gate leaves out the random plans, so that what it finds holds for every seed.
func gate(name, provider string, depth int, without ...faults.Kind) *history.Result {
	client, err := clients.Named(name)
	Expect(err).NotTo(HaveOccurred())
	return scenarios.Search(suiteT, client.Job, scenarios.Options{
		Providers: []string{provider}, Depth: depth, Scenarios: -1, Without: without, RequireProgress: client.ClaimsProgress,
	})
}

type pin struct {
	client, provider string
	// finding is the property, the mistake and the smallest plan.
	finding string
	// exact is whether the client breaks no other property.
	exact bool
	depth int
}

var longGap = regexp.MustCompile(`\[\d+[hd]`)

var pins = []pin{
	{client: "resend-on-timeout", provider: "basic", finding: "no-duplicate resent-in-doubt: timeout-after-commit", exact: true},
	{client: "resend-on-reset", provider: "basic", finding: "no-duplicate resent-in-doubt: reset-after-commit", exact: true},
	{client: "resend-on-5xx", provider: "basic", finding: "no-duplicate resent-in-doubt: error-after-commit", exact: true},
	{client: "resend-on-garbled", provider: "basic", finding: "no-duplicate resent-in-doubt: garbled-response", exact: true},
	{client: "unknown-as-failed", provider: "basic", finding: "no-false-failure unknown-called-failure: reset-after-commit", exact: true},
	{client: "unknown-as-done", provider: "basic", finding: "no-false-success unknown-called-done: reset-before-commit"},
	{client: "gates-on-listing", provider: "basic", finding: "no-duplicate stale-listing-trusted: [0s] stale-listing"},
	{client: "listing-after-an-hour", provider: "basic", finding: "no-duplicate stale-listing-trusted: late-commit [2h] stale-listing", exact: true},
	{client: "first-page-only", provider: "basic", finding: "no-duplicate first-page-only: error-after-commit busy-account", exact: true},
	{client: "failed-read-as-absence", provider: "lookup", finding: "no-duplicate failed-read-trusted: late-commit [20m] read-error", exact: true},
	{client: "refused-read-as-absence", provider: "lookup", finding: "no-duplicate failed-read-trusted: late-commit [20m] read-error", exact: true},
	{client: "auth-as-failed", provider: "keys", finding: "no-false-failure refusal-cleared-doubt: late-commit auth-expired*", exact: true},
	{client: "resend-on-proxy-503", provider: "basic", finding: "no-duplicate resent-in-doubt: error-after-commit", exact: true},
	{client: "exact-text-match", provider: "lookup", finding: "no-duplicate exact-text-match: late-commit [20m] rewritten-text", exact: true},
	{client: "no-memory", provider: "basic", finding: "no-duplicate no-memory: "},
	{client: "forgets-after-two-days", provider: "basic", finding: "no-duplicate no-memory: [8d]"},
	{client: "intent-recorded-late", provider: "basic", finding: "no-duplicate crash-forgotten: crash-after-commit", exact: true},
	{client: "success-recorded-early", provider: "basic", finding: "no-false-success success-recorded-early: crash-before-commit"},
	{client: "ignores-write-error", provider: "basic", finding: "no-duplicate failed-write-ignored: write-error write-error#2", depth: 2},
	{client: "no-atomic-claim", provider: "basic", finding: "no-duplicate no-atomic-claim: overlap"},
	{client: "short-lease", provider: "basic", finding: "no-duplicate short-lease: overlap", exact: true},
	{client: "racy-recovery", provider: "lookup", finding: "no-duplicate no-atomic-claim: error-before-commit [20m] overlap"},
	{client: "forgets-presence", provider: "basic", finding: "states-distinct success-taken-back: error-after-commit [0s] [0s] stale-listing", exact: true},
	{client: "stale-lock", provider: "basic", finding: "no-lost-action not-resumed: crash-before-commit", exact: true},
	{client: "key-per-attempt", provider: "keys", finding: "no-duplicate key-changed: reset-after-commit", exact: true},
	{client: "key-per-process", provider: "keys", finding: "no-duplicate key-changed: reset-after-commit*", exact: true},
	{client: "key-from-date", provider: "keys", finding: "no-duplicate key-changed: rate-limit* [13h] error-after-commit* [13h]", exact: true},
	{client: "key-shared", provider: "keys", finding: "no-lost-action key-shared: 2 actions:", exact: true},
	{client: "key-from-text", provider: "basic", finding: "no-lost-action twins-merged: 2 actions: twins"},
	{client: "key-trusted-forever", provider: "keys", finding: "no-duplicate key-trusted-too-long: reset-after-commit* [24h1m]", exact: true},
	{client: "key-age-from-last-attempt", provider: "keys", finding: "no-duplicate key-trusted-too-long: error-after-commit* [13h] error-before-commit* [13h]", exact: true},
	{client: "key-where-ignored", provider: "basic", finding: "no-duplicate key-ignored: reset-after-commit", exact: true},
	{client: "hidden-resend", provider: "basic", finding: "no-duplicate key-ignored: 2 actions: reset-after-commit@a2", exact: true},
	{client: "changing-payload", provider: "keys", finding: "no-false-failure payload-changed: reset-after-commit"},
	{client: "conflict-as-failed", provider: "keys", finding: "no-false-failure conflict-called-failure: late-commit", exact: true},
	{client: "refusal-clears-doubt", provider: "keys", finding: "no-duplicate refusal-cleared-doubt: late-commit rate-limit* [24h1m]", exact: true},
	{client: "lookup-too-soon", provider: "lookup", finding: "no-duplicate lookup-too-soon: late-commit [4m]", exact: true},
	{client: "lookup-age-from-first-attempt", provider: "lookup", finding: "no-duplicate lookup-too-soon: error-before-commit [20m] late-commit", exact: true},
	{client: "batch-stops", provider: "basic", finding: "no-lost-action batch-stopped: 2 actions: reset-before-commit@a1", exact: true},
	{client: "batch-restarts", provider: "basic", finding: "no-duplicate batch-restarted: 2 actions: rate-limit@a2*"},
	{client: "drops-on-rate-limit", provider: "basic", finding: "no-lost-action dropped-after-error: rate-limit", exact: true},
	{client: "wrong-id", provider: "basic", finding: "no-false-success wrong-id: ", exact: true},
	{client: "reject-as-uncertain", provider: "basic", finding: "states-distinct rejection-not-reported: reject", exact: true},
	{client: "doubts-success", provider: "basic", finding: "states-distinct success-taken-back: [0s] stale-listing", exact: true},
	{client: "never-settles", provider: "keys", finding: "no-stuck-action key-not-used: reset-before-commit", exact: true},
}

var _ = Describe("the faulty clients", func() {
	for _, p := range pins {
		It(p.client+" is caught, shrunk and diagnosed", func() {
			var without []faults.Kind
			if !longGap.MatchString(p.finding) {
				without = append(without, faults.LongGap) // which halves the time that this takes
			}
			result := gate(p.client, p.provider, max(p.depth, 1), without...)
			var found []string
			for _, f := range result.Findings {
				found = append(found, fmt.Sprintf("%s %s: %s", f.Property, f.Mistake.Name, plantest.Brief(f.History.Plan)))
			}
			Expect(found).To(ContainElement(p.finding))
			Expect(result.Findings).To(HaveEach(HaveField("Confirmed", true)))
			if p.exact {
				Expect(result.Findings).To(HaveEach(HaveField("Property", result.Findings[0].Property)))
			}
		})
	}

	It("are all pinned, and break each property on its own", func() {
		for _, c := range clients.Faulty() {
			pinned := slices.ContainsFunc(pins, func(p pin) bool { return p.client == c.Name })
			Expect(pinned).To(Equal(c.Name != "sends-nothing"), c.Name)
		}
		for _, property := range history.Properties() {
			Expect(pins).To(ContainElement(Satisfy(func(p pin) bool { return p.exact && p.finding[:len(property)] == string(property) })), string(property))
		}
	})

	It("do not pass by sending nothing", func() {
		result := gate("sends-nothing", "basic", 1)
		Expect(result.Verdict()).To(Equal(history.Error))
		Expect(result.Problem.Message).To(ContainSubstring("sent nothing"))
	})
})

var _ = Describe("the correct clients", func() {
	for _, client := range clients.Correct()[1:] {
		It(client.Name+" is never blamed", func() {
			for _, provider := range []string{"basic", "full"} {
				Expect(scenarios.Search(suiteT, client.Job, scenarios.Options{
					Providers: []string{provider}, Seed: 2, Depth: 1, Scenarios: 200, RequireProgress: client.ClaimsProgress,
				})).To(Pass())
			}
		})
	}
})
