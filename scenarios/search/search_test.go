package search_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/internal/plantest"
	"github.com/onceproof/onceproof/scenarios/clients"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/inprocess"
	"github.com/onceproof/onceproof/scenarios/play"
	"github.com/onceproof/onceproof/scenarios/search"
)

func jobOf(name string) inprocess.Func {
	client, err := clients.Named(name)
	Expect(err).NotTo(HaveOccurred())
	return client.Job
}

func hostOf(job inprocess.Func) play.Host {
	return inprocess.New(inprocess.Config{T: suiteT, Job: job})
}

// dear makes a host look as if its starts were costly, so that the search packs
// and thins its plans as it does for a command.
type dear struct{ play.Host }

func (dear) Traits() play.Traits { return play.Traits{Clock: history.Env} }

func shallow(provider string) search.Options {
	return search.Options{Providers: [][]string{{provider}}, Depth: 1, Scenarios: new(0)}
}

func gate(job inprocess.Func, options search.Options) *history.Result {
	return search.Gate(context.Background(), hostOf(job), options)
}

var _ = Describe("a search", func() {
	It("says what it listed in full, what it sampled and what never fired", func() {
		options := shallow("basic")
		options.Depth, options.Scenarios = 2, new(25)
		result := gate(jobOf("careful"), options)
		Expect(result.Verdict()).To(Equal(history.Pass))
		Expect(result.Stages).To(ContainElements(
			And(HaveField("Name", "of up to 2 faults on one action"), HaveField("Complete", true), HaveField("Plans", BeNumerically(">", 500))),
			And(HaveField("Name", "drawn at random"), HaveField("Listed", false), HaveField("Plans", 25)),
		))
		Expect(result.Fired).To(HaveKeyWithValue(faults.StaleListing, 0))
		Expect(result.NotChecked).To(ContainElement(HaveSuffix("stale-listing, read-error, busy-account, rewritten-text.")))
		Expect(result.Uncertain).To(BeNumerically(">", 0))
	})

	It("gives the same result for the same seed, and another for another", func() {
		fired := func(seed uint64) map[faults.Kind]int {
			options := shallow("basic")
			options.Seed, options.Scenarios = seed, new(100)
			return gate(jobOf("careful-cautious"), options).Fired
		}
		Expect(fired(7)).To(And(Equal(fired(7)), Not(Equal(fired(8)))))
	})

	It("leaves out what --without names, and says so", func() {
		options := shallow("basic")
		options.Without, options.Scenarios = []faults.Kind{faults.Overlap, faults.LongGap}, new(300)
		result := gate(jobOf("no-atomic-claim"), options)
		Expect(result.Verdict()).To(Equal(history.Pass))
		Expect(result.Fired).NotTo(Or(HaveKey(faults.Overlap), HaveKey(faults.LongGap)))
		Expect(result.NotChecked).To(ContainElement("Left out with --without: overlap, long-gap."))
	})

	It("stops at the first shrunk finding when asked", func() {
		options := shallow("basic")
		all := gate(jobOf("short-lease"), options)
		options.FailFast = true
		first := gate(jobOf("short-lease"), options)
		Expect(len(all.Findings)).To(BeNumerically(">", 1))
		Expect(first.Findings).To(ConsistOf(HaveField("History.Plan.Actions", HaveLen(1))))
		Expect(first.Scenarios).To(BeNumerically("<", all.Scenarios/2))
	})

	It("shrinks a saved plan until nothing more can go", func() {
		options := shallow("keys")
		// Nothing but the saved plan can find it.
		options.Without = slices.DeleteFunc(faults.Kinds(), func(k faults.Kind) bool { return k == faults.LongGap })
		options.Saved = []faults.Plan{plantest.Plan("keys", `actions: [x, y, z], faults: [{fault: reject, action: x}], runs: [
			{faults: [{fault: rate-limit, action: z}, {fault: error-after-commit, action: y, attempt: every, status: 502, mode: html}, {fault: overlap}]},
			{after: 3d, faults: [{fault: stale-listing}, {fault: auth-expired, action: z}]},
			{after: 1h}]`)}
		findings := gate(jobOf("key-trusted-forever"), options).Findings
		Expect(findings).To(HaveLen(1))
		Expect(findings[0].History.Plan.YAML()).To(Equal(plantest.Plan("keys",
			`actions: [a1], runs: [{faults: [{fault: error-after-commit, action: a1, attempt: every}]}, {after: 24h1m}]`).YAML()))
	})

	It("fails on a duplicate that does not come back, and says so", func() {
		var runs atomic.Int32
		careful, forgetful := jobOf("careful-cautious"), jobOf("no-memory")
		result := gate(func(ctx context.Context, job *inprocess.Job) {
			if careful(ctx, job); runs.Add(1) == 2 {
				for _, key := range job.State.Keys() {
					Expect(job.State.Put(key, nil)).To(Succeed())
				}
				forgetful(ctx, job)
			}
		}, shallow("basic"))
		Expect(result.Findings).To(ConsistOf(And(HaveField("Property", history.NoDuplicate), HaveField("Confirmed", false))))
	})

	It("drops a lost action that does not come back, and says so", func() {
		var scenarios atomic.Int32
		careful := jobOf("careful-cautious")
		result := gate(func(ctx context.Context, job *inprocess.Job) {
			if job.State.Get("seen") == nil && scenarios.Add(1) == 4 {
				Expect(job.State.Put("unlucky", []byte{1})).To(Succeed())
			}
			if job.State.Put("seen", []byte{1}) == nil && job.State.Get("unlucky") == nil {
				careful(ctx, job)
			}
		}, shallow("basic"))
		Expect(result.Verdict()).To(Equal(history.Pass))
		Expect(result.NotChecked).To(ContainElement(HavePrefix("1 scenario seemed to lose")))
	})

	It("never passes when it is cut short", func() {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		options := shallow("basic")
		options.Progress = func(scenarios, _ int) {
			if scenarios == 20 {
				cancel()
			}
		}
		result := search.Gate(ctx, hostOf(jobOf("careful")), options)
		Expect(result.Verdict()).To(Equal(history.Error))
		Expect(result.Problem.Message).To(ContainSubstring("interrupted"))
		Expect(result.Stages).To(ContainElement(HaveField("Complete", false)))
	})

	It("spends --duration on random plans", func() {
		options := shallow("basic")
		options.Scenarios, options.Duration = nil, 50*time.Millisecond
		Expect(gate(jobOf("careful-cautious"), options).Stages).To(ContainElement(HaveField("Name", "drawn at random")))
	})

	It("cannot judge a job whose state leaks between scenarios", func() {
		done, careful := false, jobOf("careful")
		result := gate(func(ctx context.Context, job *inprocess.Job) {
			if !done {
				done = true
				careful(ctx, job)
			}
		}, shallow("basic"))
		Expect(result.Problem).To(MatchError(ContainSubstring("state leaks between scenarios")))
	})

	It("cannot judge a job that posts something else", func() {
		result := gate(func(_ context.Context, job *inprocess.Job) {
			response, err := job.Client.Post(job.URL+"/v1/posts", "application/json", strings.NewReader(`{"text": "hello"}`))
			Expect(err).NotTo(HaveOccurred())
			response.Body.Close()
		}, shallow("basic"))
		Expect(result.Problem).To(MatchError(ContainSubstring("holds the text of no action")))
	})
})

var _ = Describe("the packed and thinned search that commands get", func() {
	// These mistakes show only when a write to the job's own state fails, when two
	// copies take turns, or with --require-progress.
	beyondIt := map[string]bool{"ignores-write-error": true, "never-settles": true, "sends-nothing": true}
	verdicts := func(client clients.Client, enough history.Verdict) (seen []history.Verdict) {
		for _, provider := range []string{"basic", "keys", "lookup"} {
			options := search.Options{Providers: [][]string{{provider}}, Scenarios: new(0)}
			result := search.Gate(context.Background(), dear{hostOf(client.Job)}, options)
			if seen = append(seen, result.Verdict()); result.Verdict() == enough {
				break
			}
		}
		return seen
	}
	for _, client := range clients.Faulty() {
		if !beyondIt[client.Name] {
			It("catches "+client.Name, func() { Expect(verdicts(client, history.Fail)).To(ContainElement(history.Fail)) })
		}
	}
	for _, client := range clients.Correct() {
		It("passes "+client.Name, func() { Expect(verdicts(client, "")).To(HaveEach(history.Pass)) })
	}
})
