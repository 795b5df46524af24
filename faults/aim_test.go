package faults_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/faults"
)

var _ = Describe("aiming a fault", func() {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	// hits makes one attempt a second, and returns those that met a fault.
	hits := func(aim faults.Aim, action string, attempts int) (met []int) {
		for n := 1; n <= attempts; n++ {
			site := faults.Site{Target: faults.OnCreate, Action: action, Reused: n%2 == 0, At: start.Add(time.Duration(n) * time.Second)}
			if _, found := aim.At(site); found {
				met = append(met, n)
			}
		}
		return met
	}
	reset := func(attempt faults.Attempt, connection faults.Connection) []faults.Fault {
		return []faults.Fault{{Kind: faults.ResetAfterCommit, Action: "a1", Attempt: attempt, Connection: connection}}
	}

	It("counts only the attempts of its own action", func() {
		aim := faults.NewAim(reset(2, ""), 0)
		Expect(hits(aim, "a2", 3)).To(BeEmpty())
		Expect(hits(aim, "a1", 3)).To(Equal([]int{2}))
	})

	It("keeps to one sort of connection", func() {
		Expect(hits(faults.NewAim(reset(faults.Every, faults.Reused), 0), "a1", 4)).To(Equal([]int{2, 4}))
		Expect(hits(faults.NewAim(reset(2, faults.Fresh), 0), "a1", 4)).To(BeEmpty())
	})

	It("lets a job that retries without limit through in the end", func() {
		Expect(hits(faults.NewAim(reset(faults.Every, ""), 0), "a1", 50)).To(HaveLen(faults.MostAttempts))
		Expect(hits(faults.NewAim(reset(faults.Every, ""), 2*time.Second), "a1", 50)).To(Equal([]int{1, 2, 3}))
	})
})
