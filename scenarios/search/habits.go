package search

import (
	"context"
	"slices"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// habits is how a job spends time. It steers which plans are played and how
// fast, and never a verdict.
type habits struct {
	// virtual is whether waiting is free.
	virtual bool
	// timeout is how long the job waits for an answer; zero if it outlasted the probe.
	timeout time.Duration
	// perAction is how long an action takes with no fault, and retrying how much
	// longer when every attempt fails.
	perAction time.Duration
	retrying  time.Duration
	// perRun is how many actions one run gets through.
	perRun int
}

const (
	// probeSilence is how long, in real time, the probe waits for a hang-up.
	probeSilence = 3 * time.Second
	// mostActions bounds a packed scenario, whose closing runs grow with it.
	mostActions = 24
	// usualTimeout stands in for one that was not seen.
	usualTimeout = 35 * time.Second
)

func (s *searcher) learnHabits(ctx context.Context, providers []string) error {
	s.habits = habits{virtual: s.traits.Clock == history.Virtual, perRun: 1}
	if s.habits.virtual {
		return s.learnTimeout(ctx, providers, play.Pace{})
	}
	probes := make(chan error)
	go func() { probes <- s.learnTimeout(ctx, providers, play.Pace{LongestSilence: probeSilence}) }()
	go func() { probes <- s.learnRetrying(ctx, providers) }()
	go func() { probes <- s.learnThroughput(ctx, providers) }()
	var first error
	for range 3 {
		if err := <-probes; first == nil {
			first = err
		}
	}
	return first
}

// probe plays one run, and no closing ones.
func (s *searcher) probe(ctx context.Context, plan faults.Plan, pace play.Pace, with ...faults.Fault) (*history.History, error) {
	plan.Runs[0].Faults = with
	player := s.player
	player.Unclosed = true
	return player.Play(ctx, plan, pace)
}

func (s *searcher) learnTimeout(ctx context.Context, providers []string, pace play.Pace) error {
	kinds := []faults.Kind{faults.TimeoutBeforeCommit, faults.TimeoutAfterCommit, faults.DelayedResponse, faults.LateCommit, faults.Overlap}
	if !slices.ContainsFunc(kinds, s.applies) {
		return nil
	}
	h, err := s.probe(ctx, plainPlan(providers, 1), pace, faults.Fault{Kind: faults.TimeoutBeforeCommit})
	if err == nil {
		s.habits.timeout = patience(h)
	}
	return err
}

// patience returns how long the job waited on the silent request before it hung
// up or went on, or zero if it did neither.
func patience(h *history.History) time.Duration {
	i := slices.IndexFunc(h.Requests, func(r fakeprovider.Request) bool { return r.Reply == faults.Silence })
	if i < 0 {
		return 0
	}
	silent := h.Requests[i]
	// Some jobs abandon a request without closing its connection.
	if i+1 < len(h.Requests) && h.Requests[i+1].Arrived.Before(silent.Ended) {
		return max(h.Requests[i+1].Arrived.Sub(silent.Arrived), time.Millisecond)
	}
	if silent.HungUp {
		return max(silent.Ended.Sub(silent.Arrived), time.Millisecond)
	}
	return 0
}

func (s *searcher) learnRetrying(ctx context.Context, providers []string) error {
	// A 429 is the one failure that a correct job retries at every provider.
	kinds := []faults.Kind{faults.RateLimit, faults.ErrorBeforeCommit}
	i := slices.IndexFunc(kinds, s.applies)
	if i < 0 {
		return nil
	}
	h, err := s.probe(ctx, plainPlan(providers, 1), play.Pace{}, faults.Fault{Kind: kinds[i], Attempt: faults.Every})
	if err == nil {
		s.habits.retrying = busySpan(h)
	}
	return err
}

func (s *searcher) learnThroughput(ctx context.Context, providers []string) error {
	h, err := s.probe(ctx, plainPlan(providers, mostActions), play.Pace{})
	if err == nil && len(h.Effects) > 0 {
		s.habits.perRun = min(len(h.Effects), mostActions)
		s.habits.perAction = busySpan(h) / time.Duration(len(h.Effects))
	}
	return err
}

// busySpan is the time from the first request to the last.
func busySpan(h *history.History) time.Duration {
	if len(h.Requests) == 0 {
		return 0
	}
	return h.Requests[len(h.Requests)-1].Arrived.Sub(h.Requests[0].Arrived)
}

func (h habits) pace(faults.Plan) play.Pace { return play.Pace{} }

// patience is the job's timeout, or a usual one.
func (h habits) patience() time.Duration {
	if h.timeout == 0 {
		return usualTimeout
	}
	return h.timeout
}

// wait estimates the real time that a fault adds to its run.
func (h habits) wait(f faults.Fault, pace play.Pace) time.Duration {
	target := f.Kind.Spec().Target
	if h.virtual || target != faults.OnCreate && target != faults.OnRead {
		return 0
	}
	var wait time.Duration
	switch f.Reply() {
	case faults.Silence:
		wait = h.patience()
	case faults.Delayed:
		wait = min(f.WithDefaults().Delay.Std(), h.patience())
	default:
	}
	if f.Attempt == faults.Every || f.Kind == faults.LateCommit {
		wait = 3*wait + h.retrying
	} else {
		wait += h.retrying / 3
	}
	return time.Duration(float64(wait) / max(pace.Speed, 1))
}

// longestRun estimates the real time of the plan's slowest run.
func (h habits) longestRun(plan faults.Plan) time.Duration {
	pace := h.pace(plan)
	var longest time.Duration
	for _, run := range plan.Runs {
		total := h.perAction * time.Duration(len(plan.Actions))
		for _, f := range run.Faults {
			total += h.wait(f, pace)
		}
		longest = max(longest, total)
	}
	return longest
}
