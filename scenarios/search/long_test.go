//go:build long

package search_test

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/reports"
	"github.com/onceproof/onceproof/scenarios/clients"
	"github.com/onceproof/onceproof/scenarios/history"
	. "github.com/onceproof/onceproof/scenarios/matchers"
	"github.com/onceproof/onceproof/scenarios/search"
)

// defaults are those of 'simulate run --client'.
func defaults(client clients.Client, seed int) search.Options {
	return search.Options{
		Providers: slices.Collect(slices.Chunk(fakeprovider.Generic(), 1)), Seed: uint64(seed), RequireProgress: client.ClaimsProgress,
	}
}

var _ = Describe("over many seeds", Label("long"), func() {
	ctx := context.Background()

	for _, client := range clients.Faulty() {
		It(client.Name+" is caught on 20 of 20", Label("faulty"), func() {
			want := history.Fail
			if client.Name == "sends-nothing" {
				want = history.Error
			}
			options := defaults(client, 1)
			options.FailFast = true
			for ; options.Seed <= 20; options.Seed++ {
				result := search.Gate(ctx, hostOf(client.Job), options)
				Expect(result.Verdict()).To(Equal(want), "seed %d", options.Seed)
				for _, f := range result.Findings {
					options.Providers = [][]string{f.History.Plan.Providers} // the others would only pass again
				}
			}
		})
	}

	for _, client := range clients.Correct() {
		It(client.Name+" passes 100 of 100", Label("correct"), func() {
			Expect(search.Gate(ctx, hostOf(client.Job), defaults(client, 1))).To(Pass())
			for seed := 2; seed <= 100; seed++ {
				Expect(search.SampleOnly(ctx, hostOf(client.Job), defaults(client, seed))).To(Pass())
			}
		})
	}

	It("the kit passes every plan of up to 3 faults, and a million scenarios in all", Label("kit"), func() {
		options := defaults(clients.Correct()[0], 1000)
		options.Depth, options.Scenarios = 3, new(700_000)
		result := search.Gate(ctx, hostOf(clients.Reference), options)
		Expect(result).To(Pass())
		Expect(result.Scenarios).To(BeNumerically(">", 1_000_000))
		AddReportEntry("played", reports.Report{Result: result}.Text())
	})
})
