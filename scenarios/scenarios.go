// Package scenarios gates a Go function from a test, as simulate gates a command.
//
//	func TestPublish(t *testing.T) {
//		scenarios.Test(t, publish, scenarios.Options{Providers: []string{"keys"}})
//	}
//
// The function runs in virtual time: it uses the time package as usual, and a
// 30 s timeout or a gap of days takes microseconds.
package scenarios

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/inprocess"
	"github.com/onceproof/onceproof/scenarios/play"
	"github.com/onceproof/onceproof/scenarios/search"
)

type (
	// Func is one run of the job under test.
	Func = inprocess.Func
	// Job is what a run has to work with: a client, a base URL, its actions,
	// durable state and a way to claim.
	Job = inprocess.Job
	// Action is one thing that the job is asked to do once.
	Action = play.Action
	// State is what a job says became of an action.
	State = history.State
)

// The states that a job can claim.
const (
	Succeeded = history.Succeeded
	Failed    = history.Failed
	Uncertain = history.Uncertain
	Pending   = history.Pending
)

// Options steers a gate. The zero value is a good one.
type Options struct {
	// Providers are those that the job talks to. Empty means basic.
	Providers []string
	// Seed fixes the random plans. Zero picks one, which the report gives.
	Seed uint64
	// Depth is the most faults in a listed plan. Zero picks what takes a second or two.
	Depth int
	// Scenarios and Duration bound the random plans. A negative Scenarios means none.
	Scenarios int
	Duration  time.Duration
	// Without lists faults that the job's set-up rules out.
	Without         []faults.Kind
	RequireProgress bool
	// Saved is a folder of plan files, which are played first. [Test] also saves
	// the plans of new findings there, and defaults to testdata/onceproof/TestName.
	Saved string

	// Hosts are other hosts that the job calls through Job.Client, by name, over
	// http or https. Scenarios run in parallel, so the handlers must allow that.
	Hosts map[string]http.Handler
	// RealClock is for a job that needs real I/O, such as a database. Waits then
	// take real time, so far fewer plans are played, and time never jumps.
	RealClock bool
	// Reset clears state that the job keeps outside Job.State. It is called before
	// each scenario, and they then run one at a time.
	Reset func() error
}

func (o Options) host(t *testing.T, job Func) play.Host {
	return inprocess.New(inprocess.Config{T: t, Job: job, Hosts: o.Hosts, RealClock: o.RealClock, Reset: o.Reset})
}

func (o Options) providers() []string {
	if len(o.Providers) == 0 {
		return []string{"basic"}
	}
	return o.Providers
}

// Search gates the job and returns the result, without failing t. Under Ginkgo,
// pass the *testing.T of the suite's bootstrap function.
func Search(t *testing.T, job Func, options Options) *history.Result {
	saved, err := readSaved(options.Saved)
	for _, kind := range options.Without {
		_, unknown := faults.ParseKind(string(kind))
		err = errors.Join(err, unknown)
	}
	if err != nil {
		return &history.Result{Problem: &history.Problem{Message: err.Error()}}
	}
	steering := search.Options{
		Providers: [][]string{options.providers()}, Seed: cmp.Or(options.Seed, 1+rand.Uint64N(1_000_000_000)), Saved: saved,
		Depth: options.Depth, Duration: options.Duration, Without: options.Without, RequireProgress: options.RequireProgress,
	}
	if options.Scenarios != 0 {
		steering.Scenarios = new(max(options.Scenarios, 0))
	}
	return search.Gate(t.Context(), options.host(t, job), steering)
}

// Play plays one plan and its closing runs, and returns what happened. Judge the
// history with the matchers package, or with check.History. Of the options it
// uses Hosts, RealClock and Reset.
func Play(t *testing.T, job Func, plan faults.Plan, options Options) (*history.History, error) {
	result := search.Replay(t.Context(), options.host(t, job), plan, search.Options{})
	if result.Problem != nil {
		return nil, result.Problem
	}
	return result.Replayed, nil
}

// Plans generates the plans that [Search] draws at random, for use in a rapid
// property of your own. Of the options it uses Providers and Without. It panics
// if a provider is unknown.
func Plans(options Options) *rapid.Generator[faults.Plan] {
	plans, err := search.Plans(options.providers(), options.Without...)
	if err != nil {
		panic(err)
	}
	return plans
}
