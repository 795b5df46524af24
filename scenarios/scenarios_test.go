package scenarios_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/internal/plantest"
	"github.com/onceproof/onceproof/scenarios"
	"github.com/onceproof/onceproof/scenarios/clients"
	"github.com/onceproof/onceproof/scenarios/history"
	. "github.com/onceproof/onceproof/scenarios/matchers"
)

func jobOf(name string) scenarios.Func {
	client, err := clients.Named(name)
	if err != nil {
		panic(err)
	}
	return client.Job
}

// after is the careful client, preceded by something else.
func after(first func(*scenarios.Job)) scenarios.Func {
	careful := jobOf("careful")
	return func(ctx context.Context, job *scenarios.Job) {
		first(job)
		careful(ctx, job)
	}
}

var (
	plain = plantest.Plan("basic", "actions: [a1], runs: [{}]")
	quick = scenarios.Options{Depth: 1, Scenarios: -1}
)

// TestFaultyJob fails on purpose, in a test binary that a spec starts.
func TestFaultyJob(t *testing.T) {
	if os.Getenv("FAULTY_JOB") == "" {
		t.Skip("a spec runs this")
	}
	scenarios.Test(t, jobOf(os.Getenv("FAULTY_JOB")), quick)
}

var _ = Describe("gating a Go function", func() {
	It("spends no real time on a timeout or a gap", func() {
		h, err := scenarios.Play(suiteT, jobOf("careful"), plantest.Plan("keys",
			"actions: [a1], runs: [{faults: [{fault: timeout-after-commit}]}, {after: 300d}]"), scenarios.Options{})
		Expect(err).NotTo(HaveOccurred())
		Expect(h.Requests[0].Ended.Sub(h.Requests[0].Arrived)).To(BeNumerically("~", 30*time.Second, time.Millisecond))
		Expect(h.Runs[1].Started.Sub(h.Runs[0].Ended)).To(Equal(300 * 24 * time.Hour))
		Expect(h).To(And(BeSafe(), HaveEffects("a1", 1), EndAs("a1", scenarios.Succeeded), HaveFired(faults.TimeoutAfterCommit)))
	})

	It("gives one plan the same history every time, overlap and goroutines included", func() {
		plans := scenarios.Plans(scenarios.Options{Providers: []string{"full"}})
		overlaps := 0
		for seed := range 120 {
			plan, job := plans.Example(seed), jobOf([]string{"reference", "careful-concurrent", "careful-locked"}[seed%3])
			first, err := scenarios.Play(suiteT, job, plan, scenarios.Options{})
			Expect(err).NotTo(HaveOccurred())
			Expect(scenarios.Play(suiteT, job, plan, scenarios.Options{})).To(Equal(first), "%s", plan.YAML())
			if first.Starts() > len(first.Runs) {
				overlaps++
			}
		}
		Expect(overlaps).To(BeNumerically(">", 5))
	})

	It("cuts a killed run off, so that its deferred writes and claims land nowhere", func() {
		careful := jobOf("careful")
		h, err := scenarios.Play(suiteT, func(ctx context.Context, job *scenarios.Job) {
			Expect(job.State.Get("killed")).To(BeNil())
			defer func() {
				if ctx.Err() != nil {
					_ = job.State.Put("killed", []byte("yes"))
					job.Claim("a1", scenarios.Failed, "")
				}
			}()
			careful(ctx, job)
		}, plantest.Plan("basic", "actions: [a1], runs: [{faults: [{fault: crash-after-commit}]}]"), scenarios.Options{})
		Expect(err).NotTo(HaveOccurred())
		Expect(h.Runs[0].Copies).To(ConsistOf(And(HaveField("Killed", true), HaveField("Claims", BeEmpty()))))
	})

	It("serves several providers, with faults aimed at one", func() {
		h, err := scenarios.Play(suiteT, after(func(job *scenarios.Job) {
			if response, err := job.Client.Get("http://full.test/v1/posts"); err == nil {
				response.Body.Close()
			}
		}), plantest.Plan("basic, full", "actions: [a1], runs: [{faults: [{fault: read-error, provider: full}, {fault: rate-limit, provider: full}]}]"), scenarios.Options{})
		Expect(err).NotTo(HaveOccurred())
		Expect(h.Requests[:2]).To(HaveExactElements(
			And(HaveField("Provider", "full"), HaveField("Status", 500)), And(HaveField("Provider", "basic"), HaveField("Status", 201))))
	})

	It("mounts other hosts in memory, https included", func() {
		var answer []byte
		model := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "open a ticket") })
		_, err := scenarios.Play(suiteT, after(func(job *scenarios.Job) {
			response, err := job.Client.Post("https://model.test/v1/messages", "text/plain", strings.NewReader("help"))
			Expect(err).NotTo(HaveOccurred())
			defer response.Body.Close()
			answer, _ = io.ReadAll(response.Body)
		}), plain, scenarios.Options{Hosts: map[string]http.Handler{"model.test": model}})
		Expect(err).NotTo(HaveOccurred())
		Expect(answer).To(BeEquivalentTo("open a ticket"))
	})

	It("fails a plain go test with the report, and saves the plan under testdata", func() {
		self, err := os.Executable()
		Expect(err).NotTo(HaveOccurred())
		test := exec.Command(self, "-test.run=TestFaultyJob")
		test.Dir, test.Env = GinkgoT().TempDir(), append(os.Environ(), "FAULTY_JOB=resend-on-5xx")
		output, err := test.Output()
		Expect(err).To(MatchError("exit status 1"))
		Expect(string(output)).To(And(ContainSubstring("A DUPLICATE"), ContainSubstring("The job resent after a 500")))
		Expect(filepath.Glob(filepath.Join(test.Dir, "testdata/onceproof/TestFaultyJob/no-duplicate-*.yaml"))).To(HaveLen(1))
		fixed := exec.Command(self, "-test.run=TestFaultyJob", "-test.v")
		fixed.Dir, fixed.Env = test.Dir, append(os.Environ(), "FAULTY_JOB=careful")
		Expect(fixed.Output()).To(ContainSubstring("1 plan saved earlier"))
	})

	It("plays saved plans first, and refuses a broken one", func() {
		options := quick
		options.Saved, options.Without = GinkgoT().TempDir(), faults.Kinds()
		Expect(scenarios.Search(suiteT, jobOf("resend-on-5xx"), options)).To(Pass())
		saved := plantest.Plan("basic", "actions: [a1], runs: [{faults: [{fault: error-after-commit}]}]")
		Expect(os.WriteFile(filepath.Join(options.Saved, "old.yaml"), saved.YAML(), 0o600)).To(Succeed())
		Expect(scenarios.Search(suiteT, jobOf("resend-on-5xx"), options).Verdict()).To(Equal(history.Fail))
		Expect(os.WriteFile(filepath.Join(options.Saved, "old.yaml"), []byte("runs: 3"), 0o600)).To(Succeed())
		Expect(scenarios.Search(suiteT, jobOf("careful"), options).Problem).To(MatchError(ContainSubstring("old.yaml:1:")))
	})

	It("draws plans that are valid and read back the same", func() {
		plans := scenarios.Plans(scenarios.Options{Providers: []string{"full"}})
		kinds := map[faults.Kind]bool{faults.Twins: true} // those are listed, not drawn
		for seed := range 500 {
			plan := plans.Example(seed)
			Expect(faults.ReadPlan("drawn", bytes.NewReader(plan.YAML()))).To(Equal(plan))
			for _, kind := range plan.Kinds() {
				kinds[kind] = true
			}
		}
		Expect(kinds).To(HaveLen(len(faults.Kinds())))
	})

	It("lets a rapid property of the user's own drive it", func() {
		property := rapid.Custom(func(t *rapid.T) *history.History {
			plan := scenarios.Plans(scenarios.Options{Without: []faults.Kind{faults.Reject}}).Draw(t, "plan")
			h, err := scenarios.Play(suiteT, clients.Reference, plan, scenarios.Options{})
			Expect(err).NotTo(HaveOccurred())
			return h
		})
		for seed := range 20 {
			Expect(property.Example(seed)).To(And(BeSafe(), Not(HaveFired(faults.Reject))))
		}
	})

	It("tells the timeline when a matcher fails", func() {
		h, err := scenarios.Play(suiteT, jobOf("no-memory"), plain, scenarios.Options{})
		Expect(err).NotTo(HaveOccurred())
		Expect(InterceptGomegaFailure(func() { Expect(h).To(BeSafe()) })).To(MatchError(And(
			ContainSubstring("created post_102: A DUPLICATE"), ContainSubstring("It breaks no-duplicate"))))
		Expect(h).NotTo(Or(HaveEffects("a1", 1), EndAs("a1", scenarios.Failed), Break(history.NoLostAction), HaveFired(faults.Overlap)))
	})
})

var _ = Describe("a function that cannot run in virtual time", func() {
	problemOf := func(first func(*scenarios.Job)) *history.Problem {
		result := scenarios.Search(suiteT, after(first), quick)
		Expect(result.Verdict()).To(Equal(history.Error))
		return result.Problem
	}
	explains := func(cause string) OmegaMatcher {
		return And(HaveField("Message", ContainSubstring(cause)), HaveField("Output", ContainSubstring("scenarios_test.go")))
	}

	It("is told that it panicked, and where", func() {
		Expect(problemOf(func(*scenarios.Job) { panic("boom") })).To(explains("the job panicked: boom"))
	})

	It("is told that it leaked a goroutine, and which", func() {
		Expect(problemOf(func(*scenarios.Job) { go func() { <-make(chan int) }() })).To(explains("left a goroutine blocked"))
	})

	It("is told of a claim that means nothing", func() {
		Expect(problemOf(func(job *scenarios.Job) { job.Claim("a1", "success", "") }).Message).To(ContainSubstring(`Claim("a1", "success")`))
	})

	It("is told that it ended its goroutine", func() {
		Expect(problemOf(func(*scenarios.Job) { runtime.Goexit() }).Message).To(ContainSubstring("t.Fatal"))
	})

	It("is told that it never returned", func() {
		Expect(problemOf(func(*scenarios.Job) { time.Sleep(25 * time.Hour) }).Message).To(ContainSubstring("did not return within 24h"))
	})

	It("is told that it waits on the real network", func() {
		reader, writer, err := os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		defer writer.Close()
		Expect(problemOf(func(*scenarios.Job) { _, _ = reader.Read(make([]byte, 1)) })).To(explains("waits on something outside the scenario"))
	})

	It("is still judged if it guards its state with a mutex", func() {
		result := scenarios.Search(suiteT, after(func(job *scenarios.Job) {
			var mu sync.Mutex
			var all sync.WaitGroup
			for range 2 {
				all.Go(func() { mu.Lock(); defer mu.Unlock(); job.State.Get("x") })
			}
			all.Wait()
		}), quick)
		Expect(result).To(Pass())
		Expect(result.NotChecked).To(ContainElement(ContainSubstring("could not be put in a fixed order")))
	})

	It("can use a real server on a real clock, one scenario at a time", func() {
		// The server stands for a database: it remembers which actions were sent.
		var sent sync.Map
		var resets atomic.Int32
		database := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, known := sent.Load(r.URL.Path); r.Method == http.MethodPost {
				sent.Store(r.URL.Path, true)
			} else if !known {
				w.WriteHeader(http.StatusNotFound)
			}
		}))
		defer database.Close()
		status := func(response *http.Response, err error) int {
			if err != nil {
				return 0
			}
			defer response.Body.Close()
			return response.StatusCode
		}
		result := scenarios.Search(suiteT, func(_ context.Context, job *scenarios.Job) {
			job.Client.Timeout = 50 * time.Millisecond
			for _, action := range job.Actions {
				if status(http.Get(database.URL+"/"+action.ID)) == http.StatusNotFound {
					status(job.Client.Post(job.URL+"/v1/posts", "application/json", strings.NewReader(`{"text": "`+action.Text+`"}`)))
					status(http.Post(database.URL+"/"+action.ID, "", nil)) // too late, if the job is killed first
				}
			}
		}, scenarios.Options{
			RealClock: true, Scenarios: -1, Without: []faults.Kind{faults.Overlap, faults.TimeoutAfterCommit, faults.TimeoutBeforeCommit, faults.DelayedResponse},
			Reset: func() error { sent.Clear(); resets.Add(1); return nil },
		})
		Expect(result.Findings).To(ConsistOf(HaveField("Mistake.Name", "crash-forgotten")))
		Expect(resets.Load()).To(BeNumerically(">=", result.Scenarios))
	})
})
