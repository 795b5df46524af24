package e2e_test

import (
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

type port struct{ name, provider, mistake string }

var faultyPorts = []port{
	{"listing-after-an-hour", "basic", "stale-listing-trusted"},
	{"key-age-from-last-attempt", "keys", "key-trusted-too-long"},
	{"lookup-age-from-first-attempt", "lookup", "lookup-too-soon"},
	{"refusal-clears-doubt", "keys", "refusal-cleared-doubt"},
	{"lookup-too-soon", "lookup", "lookup-too-soon"},
	{"exact-text-match", "lookup", "exact-text-match"},
	{"failed-read-as-absence", "lookup", "failed-read-trusted"},
	{"racy-recovery", "lookup", "no-atomic-claim"},
	{"short-lease", "basic", "short-lease"},
	{"key-per-process", "keys", "key-changed"},
	{"key-from-date", "keys", "key-changed"},
	{"key-from-text", "basic", "twins-merged"},
	{"conflict-as-failed", "keys", "conflict-called-failure"},
	{"success-recorded-early", "basic", "success-recorded-early"},
	{"intent-recorded-late", "basic", "crash-forgotten"},
	{"resend-on-garbled", "basic", "resent-in-doubt"},
	{"drops-on-rate-limit", "basic", "dropped-after-error"},
	{"batch-stops", "basic", "batch-stopped"},
}

var correctPorts = []port{
	{name: "careful", provider: "full"},
	{name: "locked", provider: "keys"},
	{name: "skipping", provider: "lookup"},
	{name: "lock-file", provider: "basic"},
	{name: "concurrent", provider: "full"},
	{name: "throttled", provider: "keys"},
	{name: "silent", provider: "lookup"},
	{name: "listing", provider: "basic"},
}

func (p port) gate(seed int, flags ...string) (outcome, report) {
	w := newWorkspace()
	args := append([]string{"run", "--seed", strconv.Itoa(seed), "--provider", p.provider}, flags...)
	return w.simulate(append(args, ported(p.name, p.provider)...)...), w.report()
}

var _ = Describe("the clients, ported to Python", func() {
	for _, p := range faultyPorts {
		It(p.name+" is caught by the listed plans alone, and so on every seed", func() {
			run, report := p.gate(1, "--scenarios", "0")
			Expect(run).To(exit(1))
			Expect(report.Findings).To(ContainElement(And(HaveField("Mistake", p.mistake), HaveField("Confirmed", true))))
		})
	}
	for _, p := range correctPorts {
		It(p.name+" passes", func() {
			run, _ := p.gate(1)
			Expect(run).To(exit(0))
		})
	}
})
