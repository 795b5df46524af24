package search

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

const (
	// probeSilence is how long, in real time, a probe waits for a hang-up.
	probeSilence = 3300 * time.Millisecond
	// probeLimit is when a probe under libfaketime is taken to hang because of it.
	probeLimit = time.Minute
	// mostActions bounds a packed scenario, whose closing runs grow with it.
	mostActions = 24
)

// learnHabits probes the job. plain is a fault-free history at real speed.
func (s *searcher) learnHabits(ctx context.Context, plain *history.History) error {
	providers := plain.Plan.Providers
	s.habits = habits{virtual: s.virtual(), speed: 1, perRun: 1}
	if err := s.learnTimeout(ctx, providers); err != nil || s.virtual() {
		return err
	}
	s.habits.perAction = busySpan(plain, func(r *fakeprovider.Request) bool { return r.Run == 1 }) / time.Duration(max(1, len(plain.Effects)-1))
	retrying := make(chan error, 1)
	go func() { retrying <- s.learnRetrying(ctx, providers) }()
	return cmp.Or(s.learnThroughput(ctx, providers), <-retrying)
}

// probe plays one run, and no closing ones.
func (s *searcher) probe(ctx context.Context, plan faults.Plan, pace play.Pace, with ...faults.Fault) (*history.History, error) {
	plan.Runs[0].Faults = with
	player := s.player
	player.Unclosed = true
	if !s.onTrial() {
		return player.Play(ctx, plan, pace)
	}
	// libfaketime misses some sorts of wait, which then last as long as the clock
	// is ahead. That is better found out now than after the first gap.
	pace.Ahead = 24 * time.Hour
	limited, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	h, err := player.Play(limited, plan, pace)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = errHangs
	}
	return h, err
}

var errHangs = &play.ClockError{Reason: "it hangs under libfaketime, which misses some waits, such as that of Python's threading.Event"}

func (s *searcher) learnTimeout(ctx context.Context, providers []string) error {
	kinds := []faults.Kind{faults.TimeoutBeforeCommit, faults.TimeoutAfterCommit, faults.DelayedResponse, faults.LateCommit, faults.Overlap}
	if !slices.ContainsFunc(kinds, s.applies) {
		return nil
	}
	measure := func(speed float64) (reached bool, err error) {
		pace := play.Pace{Speed: speed}
		if !s.habits.virtual {
			pace.LongestSilence = time.Duration(speed) * probeSilence
		}
		h, err := s.probe(ctx, plainPlan(providers, 1), pace, faults.Fault{Kind: faults.TimeoutBeforeCommit})
		s.habits.timeout = patience(h)
		return len(h.Fired) > 0, err
	}
	if s.traits.Clock != history.Faketime {
		_, err := measure(1)
		return err
	}

	const usual = 30 // makes the usual timeout a second
	reached, err := measure(usual)
	switch {
	case err != nil:
	case !reached || s.habits.timeout > 0 && s.habits.timeout < usual*shortestWait/10:
		_, err = measure(1) // too short to measure at that speed
	case s.habits.timeout == 0:
		_, err = measure(100)
		s.habits.endless = s.habits.timeout == 0
	}
	s.habits.speed = min(max(1, math.Floor(float64(s.habits.timeout)/float64(shortestWait))), fastest)
	if s.habits.endless {
		s.habits.speed = usual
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
	var with []faults.Fault
	plan := plainPlan(providers, 2)
	// Some jobs retry only errors, and some only refusals.
	for i, kind := range []faults.Kind{faults.ErrorBeforeCommit, faults.RateLimit} {
		if s.applies(kind) {
			with = append(with, faults.Fault{Kind: kind, Action: plan.Actions[i], Attempt: faults.Every})
		}
	}
	h, err := s.probe(ctx, plan, play.Pace{Speed: s.habits.speed}, with...)
	for _, action := range plan.Actions {
		s.habits.retrying = max(s.habits.retrying, busySpan(h, func(r *fakeprovider.Request) bool { return r.Action == action }))
	}
	return err
}

func (s *searcher) learnThroughput(ctx context.Context, providers []string) error {
	affordable := int(longestQuickStall * time.Duration(s.habits.speed) / max(s.habits.perAction, time.Millisecond))
	h, err := s.probe(ctx, plainPlan(providers, min(max(affordable, 1), mostActions)), play.Pace{Speed: s.habits.speed})
	s.habits.perRun = min(max(len(h.Effects), 1), mostActions)
	return err
}

// busySpan is the time from the first of some requests to the last.
func busySpan(h *history.History, among func(*fakeprovider.Request) bool) time.Duration {
	var first, last time.Time
	for _, r := range h.Requests {
		if among(&r) {
			first, last = cmp.Or(first, r.Arrived), r.Arrived
		}
	}
	return last.Sub(first)
}
