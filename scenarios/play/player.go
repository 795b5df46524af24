package play

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

// ClosingGap is the time before each fault-free run that closes a scenario.
const ClosingGap = 20 * faults.Minute

// lastCallGap outlasts a daily back-off.
const lastCallGap = 25 * faults.Hour

// ErrUnreached means that a job's very first run sent no request.
var ErrUnreached = errors.New("the job never reached the provider")

// Player plays plans against one job.
type Player struct {
	Host Host
	// Silent is whether the job is known to make no claims.
	Silent bool
	// Untried is whether the job has yet to be seen reaching a fake provider. If
	// its first run does not, it may be calling the real one, and play stops
	// with [ErrUnreached].
	Untried bool
	// Unclosed leaves the closing runs out. Such a history shows how the job
	// behaves, but cannot be judged.
	Unclosed bool
}

// Play plays the plan, then the closing runs. With an error it returns the
// history as far as it got.
func (p Player) Play(ctx context.Context, plan faults.Plan, pace Pace) (*history.History, error) {
	traits := p.Host.Traits()
	actions, identify := cast(plan)
	s := &scenario{Player: p, traits: traits, pace: pace.withDefaults(traits.Clock)}
	s.history = history.History{Plan: plan, Clock: traits.Clock, Silent: p.Silent, Promises: map[string]fakeprovider.Promises{}}
	finished := make(chan *history.History, 1)
	err := p.Host.Stage(ctx, Setup{Actions: actions, Identify: identify, Speed: s.pace.Speed, Ahead: s.pace.Ahead}, func(stage Stage) error {
		defer func() { finished <- &s.history }()
		if err := s.open(stage, identify); err != nil {
			return err
		}
		return s.play()
	})
	select {
	case h := <-finished:
		return h, err
	default: // the host gave up on a stage that is still in use
		return &history.History{Plan: plan, Clock: traits.Clock}, err
	}
}

// scenario is one plan being played.
type scenario struct {
	Player
	traits  Traits
	pace    Pace
	stage   Stage
	world   *fakeprovider.World
	history history.History
	// fired holds the firings that no provider sees.
	fired    []fakeprovider.Firing
	requests atomic.Int64
	current  atomic.Pointer[run]
}

func (s *scenario) open(stage Stage, identify func([]byte) string) error {
	plan := s.history.Plan
	s.stage = stage
	s.world = fakeprovider.NewWorld(fakeprovider.Config{
		Clock:              stage,
		Identify:           identify,
		Faults:             plan.Faults,
		LongestSilence:     s.pace.LongestSilence,
		LongestOutage:      s.pace.longestOutage(s.traits.Clock),
		WindowFromRunStart: s.traits.Clock != history.Virtual,
	})
	for _, name := range plan.Providers {
		profile, err := fakeprovider.Builtin(name)
		if err != nil {
			return err
		}
		s.history.Promises[profile.Name()] = profile.Promises()
		if err := stage.Serve(name, fakeprovider.NewServer(s.counted(s.world.Provider(profile)))); err != nil {
			return err
		}
	}
	if plan.HasTwins() {
		s.fired = append(s.fired, fakeprovider.Firing{Fault: plan.Faults[0]})
	}
	return nil
}

// counted stops a job that sends without end, before the record fills memory.
func (s *scenario) counted(provider http.Handler) http.Handler {
	limit := int64(10_000 + 100*len(s.history.Plan.Actions))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.requests.Add(1) > limit {
			s.current.Load().fail(&history.Problem{Message: fmt.Sprintf(
				"the job sent over %s in one scenario and was stopped; put a limit on its retries", history.Count(int(limit), "request"))})
			panic(http.ErrAbortHandler)
		}
		provider.ServeHTTP(w, r)
	})
}

func (s *scenario) play() error {
	plan := s.history.Plan
	for _, planned := range plan.Runs {
		if err := s.playRun(planned, false); err != nil {
			return err
		}
		if s.Untried && len(s.history.Requests) == 0 {
			return ErrUnreached
		}
	}
	if s.Unclosed {
		return nil
	}
	if err := s.close(ClosingGap); err != nil || !s.traits.Clock.Jumps() || !slices.ContainsFunc(plan.Actions, s.promised) {
		return err
	}
	// The job says that it will get to something, and may be backing off for longer
	// than the closing runs have lasted.
	return s.close(lastCallGap)
}

// promised reports whether an action has no effect and is claimed pending.
func (s *scenario) promised(action string) bool {
	claim, _ := s.history.LastClaim(action)
	return claim.State == history.Pending && len(s.history.EffectsOf(action)) == 0
}

// close plays fault-free runs, the first after the given gap, for as long as
// they are needed and of use.
func (s *scenario) close(gap faults.Duration) error {
	for closing := 1; closing <= len(s.history.Plan.Actions)+2; closing, gap = closing+1, ClosingGap {
		before := len(s.history.Requests)
		if err := s.playRun(faults.Run{After: gap}, true); err != nil {
			return err
		}
		sentCreate := slices.ContainsFunc(s.history.Requests[before:], func(r fakeprovider.Request) bool {
			return r.Route == fakeprovider.Create
		})
		if s.settled() || closing > 1 && !sentCreate {
			break
		}
	}
	return nil
}

// settled reports whether every action has an effect and none is claimed open.
func (s *scenario) settled() bool {
	h := &s.history
	if len(h.Effects) < len(h.Plan.Actions) {
		return false
	}
	return !slices.ContainsFunc(h.Plan.Actions, func(action string) bool {
		claim, _ := h.LastClaim(action)
		return claim.State == history.Uncertain || claim.State == history.Pending ||
			!h.Plan.HasTwins() && len(h.EffectsOf(action)) == 0
	})
}
