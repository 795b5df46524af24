package clientkit_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/clientkit"
)

func decide(s *clientkit.Sender, verdict clientkit.Verdict, change ...func(*clientkit.Decision)) (clientkit.Record, error) {
	d := clientkit.Decision{Verdict: verdict, Who: "on-call", Why: "looked"}
	for _, apply := range change {
		apply(&d)
	}
	r, err := s.Ledger.Get(ctx, invoice.Key)
	Expect(err).NotTo(HaveOccurred())
	return s.Ledger.Resolve(ctx, invoice.Key, r.Version, d)
}

func needsReview(s *clientkit.Sender) bool {
	r, err := s.Ledger.Get(ctx, invoice.Key)
	Expect(err).NotTo(HaveOccurred())
	return s.Ledger.NeedsReview(r)
}

func beRefused(because string) OmegaMatcher {
	return And(MatchError(clientkit.ErrUndecidable), MatchError(ContainSubstring(because)))
}

var _ = Describe("review", func() {
	doubted := func() (*provider, *clientkit.Sender) {
		p := &provider{answers: []error{errLost}}
		s := senderTo(p, keys)
		s.Attempts = 1
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
		return p, s
	}

	DescribeTable("keeps who, when and why; only not-applied allows another attempt",
		func(verdict clientkit.Verdict, decided, afterwards clientkit.State, requests int) {
			inVirtualTime(func() {
				p, s := doubted()
				Expect(needsReview(s)).To(BeFalse())
				time.Sleep(15 * time.Minute)
				Expect(needsReview(s)).To(BeTrue())
				Expect(decide(s, verdict)).To(And(beIn(decided), HaveField("Decisions", ConsistOf(
					clientkit.Decision{Verdict: verdict, Who: "on-call", Why: "looked", At: time.Now().UTC()}))))
				Expect(needsReview(s)).To(BeFalse())
				Expect(s.Do(ctx, invoice)).To(And(beIn(afterwards), HaveField("Conflicts", BeEmpty())))
				Expect(p.requests()).To(Equal(requests))
			})()
		},
		Entry(nil, clientkit.WasApplied, clientkit.Succeeded, clientkit.Succeeded, 1),
		Entry(nil, clientkit.NotApplied, clientkit.Pending, clientkit.Succeeded, 2),
		Entry(nil, clientkit.Abandoned, clientkit.Uncertain, clientkit.Uncertain, 1),
	)

	It("asks for what the policy says", func() {
		_, s := doubted()
		s.Ledger.Policy = clientkit.Policy{Evidence: "a dashboard link", RemoteID: true}
		evidence := func(d *clientkit.Decision) { d.Evidence = "https://dashboard.test/7" }
		Expect(errorOf(decide(s, clientkit.NotApplied, evidence))).To(beRefused("may yet take effect"))
		Expect(errorOf(decide(s, clientkit.WasApplied))).To(beRefused("a dashboard link"))
		Expect(errorOf(decide(s, clientkit.WasApplied, evidence))).To(beRefused("the provider's id"))
		Expect(errorOf(decide(s, clientkit.Abandoned, func(d *clientkit.Decision) { d.Why = " " }))).To(beRefused("why"))
		Expect(errorOf(decide(s, "maybe"))).To(beRefused("must be applied, not-applied or abandoned"))
		Expect(decide(s, clientkit.WasApplied, evidence, func(d *clientkit.Decision) { d.RemoteID = "ch_7" })).To(HaveField("RemoteID", "ch_7"))
	})

	It("refuses a decision about a record that has changed, or that the provider has confirmed", func() {
		_, s := doubted()
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Succeeded))
		Expect(errorOf(s.Ledger.Resolve(ctx, invoice.Key, 2, clientkit.Decision{}))).To(MatchError(clientkit.ErrStale))
		Expect(errorOf(decide(s, clientkit.NotApplied))).To(beRefused("has confirmed"))
	})

	DescribeTable("keeps both a decision and a late answer that contradicts it",
		func(verdict clientkit.Verdict, late error, conflict string) {
			inVirtualTime(func() {
				s := senderTo(&provider{}, nothing)
				requests := 0
				s.Send = func(context.Context, string, []byte) (string, error) {
					requests++
					time.Sleep(time.Hour) // an SDK that ignores its context
					return "remote-1", late
				}
				impatient, cancel := context.WithTimeout(ctx, time.Second)
				defer cancel()
				Expect(s.Do(impatient, invoice)).To(beIn(clientkit.Uncertain))
				Expect(errorOf(decide(s, verdict))).To(beRefused("still in flight"))
				time.Sleep(30 * time.Minute)
				Expect(decide(s, verdict)).To(HaveField("Disputed", false))
				s.Wait()
				Expect(s.Do(ctx, invoice)).To(And(
					beIn(clientkit.Succeeded), HaveField("Decisions", HaveLen(1)), HaveField("Conflicts", ConsistOf(ContainSubstring(conflict)))))
				Expect(needsReview(s)).To(BeTrue())
				Expect(decide(s, clientkit.WasApplied)).To(And(HaveField("Disputed", false), HaveField("Conflicts", HaveLen(1))))
				Expect(requests).To(Equal(1))
			})()
		},
		Entry("not applied, yet confirmed", clientkit.NotApplied, nil, "marked it as not applied, and the provider then confirmed it"),
		Entry("applied, yet refused", clientkit.WasApplied, errLimited, "marked it as applied, and the provider then answered"),
	)

	It("shows a conflict when a listing has another id than a person gave", func() {
		_, s := doubted()
		Expect(decide(s, clientkit.WasApplied, func(d *clientkit.Decision) { d.RemoteID = "mine" })).To(beIn(clientkit.Succeeded))
		Expect(s.Reconcile(ctx, []clientkit.Listed{{Key: invoice.Key, RemoteID: "p1"}})).To(And(HaveField("ListedTwice", BeEmpty()),
			HaveField("Settled", ConsistOf(And(HaveField("RemoteID", "p1"), HaveField("Disputed", true))))))
	})

	It("shows a conflict when a listing has what a person ruled out", inVirtualTime(func() {
		p, s := doubted()
		time.Sleep(time.Hour)
		Expect(decide(s, clientkit.NotApplied)).To(beIn(clientkit.Pending))
		Expect(s.Reconcile(ctx, []clientkit.Listed{{Key: invoice.Key, RemoteID: "p1"}})).
			To(HaveField("Settled", ConsistOf(And(beIn(clientkit.Succeeded), HaveField("Disputed", true)))))
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Succeeded))
		Expect(p.requests()).To(Equal(1))
	}))
})
