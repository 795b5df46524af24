package clients_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/internal/plantest"
	"github.com/onceproof/onceproof/scenarios"
	"github.com/onceproof/onceproof/scenarios/clients"
	"github.com/onceproof/onceproof/scenarios/history"
	. "github.com/onceproof/onceproof/scenarios/matchers"
)

func play(name, provider, plan string) *history.History {
	client, err := clients.Named(name)
	Expect(err).NotTo(HaveOccurred())
	h, err := scenarios.Play(suiteT, client.Job, plantest.Plan(provider, plan), scenarios.Options{})
	Expect(err).NotTo(HaveOccurred())
	return h
}

var _ = Describe("a listing that lacks the newest three posts after six hours", func() {
	const plan = `actions: [a1, a2, a3, a4, a5], runs: [
		{faults: [{fault: timeout-after-commit, action: a5}, {fault: stale-listing, action: a5}]},
		{after: 6h, faults: [{fault: stale-listing, delay: 7h, count: 3}]}]`

	It("makes a client that gates on it post those three again, cache-buster and all", func() {
		h := play("gates-on-listing", "basic", plan)
		Expect(h).To(Break(history.NoDuplicate))
		for i, effects := range []int{1, 1, 2, 2, 2} {
			Expect(h).To(HaveEffects(fmt.Sprint("a", i+1), effects))
		}
	})

	It("does not move the kit, which waits until the post shows", func() {
		h := play("reference", "basic", plan)
		Expect(h).To(And(BeSafe(), HaveFired(faults.LongGap), EndAs("a5", history.Succeeded)))
		Expect(h.Requests).To(ContainElement(And(HaveField("Run", 2), HaveField("Omitted", ConsistOf("a3", "a4", "a5")))))
		Expect(h.Runs[1].Copies[0].Claims).To(ContainElement(history.Claim{Action: "a5", State: history.Uncertain}))
		Expect(h.Effects).To(HaveLen(5))
	})
})

var _ = Describe("the reference client", func() {
	It("ends a rejection, a lost answer and a success in three different states", func() {
		h := play("reference", "basic", `actions: [a1, a2, a3], faults: [{fault: reject, action: a1}],
			runs: [{faults: [{fault: error-after-commit, action: a2}, {fault: stale-listing}]}]`)
		Expect(h.Runs[0].Copies[0].Claims).To(Equal([]history.Claim{
			{Action: "a1", State: history.Failed},
			{Action: "a2", State: history.Uncertain},
			{Action: "a3", State: history.Succeeded, RemoteID: "post_102"},
		}))
		Expect(h).To(And(HaveEffects("a1", 0), HaveEffects("a2", 1), HaveEffects("a3", 1), BeSafe()))
	})

	for _, provider := range fakeprovider.Generic() {
		It("passes the default gate at "+provider+", progress included", func() {
			result := scenarios.Search(suiteT, clients.Reference, scenarios.Options{Providers: []string{provider}, Seed: 1, Scenarios: 500, RequireProgress: true})
			Expect(result).To(Pass())
			Expect(result.Fired).To(HaveLen(len(faults.Kinds())))
			Expect(result.Fired).To(HaveEach(BeNumerically(">", 0)))
		})
	}
})
