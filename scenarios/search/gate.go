// Package search decides which plans to play against a job, and boils the
// violations down to findings: one for each cause, confirmed and shrunk.
package search

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/check"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// Options steers a search.
type Options struct {
	// Providers holds the sets of providers to play against, in turn.
	Providers [][]string
	Seed      uint64
	// Saved plans are played first, against the providers that they name.
	Saved []faults.Plan
	// Depth is the most faults in a listed plan. Zero picks one that takes seconds.
	Depth int
	// Scenarios and Duration each bound the random part of the search. With
	// neither, it gets a small fixed number of plans.
	Scenarios *int
	Duration  time.Duration
	FailFast  bool
	// Without lists the faults to leave out.
	Without         []faults.Kind
	RequireProgress bool
	// Progress, if set, is told the counts after each scenario.
	Progress func(scenarios, runs int)
}

// errEnough ends a search that has found what it was asked for.
var errEnough = errors.New("a finding was confirmed")

// searcher is one gate or one replay.
type searcher struct {
	Options
	player  play.Player
	traits  play.Traits
	habits  habits
	started time.Time
	// slots limits the scenarios in flight; alone keeps all others out.
	slots chan struct{}
	alone sync.RWMutex
	// halt ends the search for new violations. Those in hand are still examined.
	halt      context.CancelCauseFunc
	tally     *tally
	cases     *cases
	examining sync.Mutex
}

func newSearcher(host play.Host, options Options) *searcher {
	s := &searcher{Options: options, player: play.Player{Host: host}, traits: host.Traits(), started: time.Now()}
	inFlight := runtime.GOMAXPROCS(0)
	if !s.virtual() {
		inFlight = min(12*inFlight, 64) // a process mostly waits
	}
	s.slots, s.tally, s.cases = make(chan struct{}, inFlight), newTally(), newCases()
	return s
}

// Gate searches for ways to break the job. If ctx ends, it returns what it has.
func Gate(ctx context.Context, host play.Host, options Options) *history.Result {
	s := newSearcher(host, options)
	reason := s.search(ctx)
	if s.fallBack(reason) {
		s.tally, s.cases = newTally(), newCases()
		reason = s.search(ctx)
	}
	unsettled := s.examine(ctx)
	return s.result(ctx, cmp.Or(reason, unsettled))
}

// search returns why it stopped early, if it did.
func (s *searcher) search(ctx context.Context) error {
	ctx, s.halt = context.WithCancelCause(ctx)
	defer s.halt(nil)
	for _, providers := range s.Providers {
		if err := s.explore(ctx, providers); err != nil {
			return err
		}
	}
	return nil
}

// explore plays the stages against one set of providers, the cheapest and most
// telling first.
func (s *searcher) explore(ctx context.Context, providers []string) error {
	if err := s.getAcquainted(ctx, providers); err != nil {
		return err
	}
	menus, err := s.menusFor(providers)
	if err != nil {
		return err
	}
	stages := []func(){
		func() { s.playSaved(ctx, providers) },
		func() { s.playFaultFree(ctx, menus) },
		func() { s.list(ctx, menus.singles()) },
		func() { s.list(ctx, menus.byDepth(s.Depth)) },
		func() { s.list(ctx, menus.spaced()) },
		func() { s.sample(ctx, menus) },
	}
	var side sync.WaitGroup
	for i, stage := range stages {
		// Where waits are real, stages run side by side, so that one slow timeout
		// leaves no core idle. A long sample would crowd the listed plans out.
		if s.virtual() || i == len(stages)-1 && (s.Scenarios != nil || s.Duration > 0) {
			side.Wait()
			stage()
		} else {
			side.Go(stage)
		}
	}
	side.Wait()
	s.race(ctx, providers)
	return context.Cause(ctx)
}

// play plays one plan, as soon as there is room.
func (s *searcher) play(ctx context.Context, plan faults.Plan) (*history.History, error) {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s.alone.RLock()
	defer s.alone.RUnlock()
	return s.player.Play(ctx, plan, s.habits.pace(plan))
}

// playAlone plays one plan at real speed, with nothing else in flight.
func (s *searcher) playAlone(ctx context.Context, plan faults.Plan) (*history.History, error) {
	s.alone.Lock()
	defer s.alone.Unlock()
	return s.player.Play(ctx, plan, play.Pace{})
}

func (s *searcher) check(h *history.History) []history.Violation {
	return check.History(h, check.Options{RequireProgress: s.RequireProgress})
}

// try plays a plan as part of the search, and takes note of all that comes of
// it. It returns nil if the search is over.
func (s *searcher) try(ctx context.Context, plan faults.Plan) (*history.History, []history.Violation) {
	h, err := s.play(ctx, plan)
	return s.judge(ctx, plan, h, err)
}

func (s *searcher) judge(ctx context.Context, plan faults.Plan, h *history.History, err error) (*history.History, []history.Violation) {
	if err == nil {
		err = strayEffect(h)
	}
	if err != nil {
		if problem, ok := errors.AsType[*history.Problem](err); ok {
			problem.Plan = &plan
		}
		s.halt(err)
		return nil, nil
	}
	return h, s.note(ctx, h)
}

func (s *searcher) note(ctx context.Context, h *history.History) []history.Violation {
	s.tally.add(h, s.Progress)
	violations := s.check(h)
	for _, c := range s.cases.add(h, violations) {
		if s.FailFast && s.cases.claim(c) {
			s.examineAtOnce(ctx, c)
		}
	}
	return violations
}

// examineAtOnce takes one case at a time, so that the one which ends the search
// is fully shrunk and leaves no other half done.
func (s *searcher) examineAtOnce(ctx context.Context, c *openCase) {
	s.examining.Lock()
	defer s.examining.Unlock()
	if ctx.Err() == nil && s.examineCase(ctx, c) {
		s.halt(errEnough)
	}
}

// each calls do for the items that next returns, with as many at once as there
// are slots, until there are no more or ctx ends. next need not be safe for
// concurrent use.
func each[T any](ctx context.Context, s *searcher, next func() (T, bool), do func(T)) {
	var mu sync.Mutex
	var workers sync.WaitGroup
	for range cap(s.slots) {
		workers.Go(func() {
			for ctx.Err() == nil {
				mu.Lock()
				item, more := next()
				mu.Unlock()
				if !more {
					return
				}
				do(item)
			}
		})
	}
	workers.Wait()
}

// popper hands out a slice's items for [each].
func popper[T any](items []T) func() (T, bool) {
	return func() (item T, more bool) {
		if more = len(items) > 0; more {
			item, items = items[0], items[1:]
		}
		return item, more
	}
}

// virtual reports whether runs and waits cost next to nothing.
func (s *searcher) virtual() bool { return s.traits.Clock == history.Virtual }

// applies reports whether a kind of fault is part of this search.
func (s *searcher) applies(kind faults.Kind) bool {
	switch {
	case slices.Contains(s.Without, kind):
		return false
	case kind == faults.LongGap:
		return s.traits.Clock.Jumps()
	default:
		return s.traits.InProcess || kind.Spec().Target != faults.OnWrite
	}
}

// fair reports whether a fault in a run could break only a faulty job. Under a
// shifted clock, a file that one copy has just written looks old to another that
// started at the same instant, and a lock that goes by age would fail.
func (s *searcher) fair(f faults.Fault, run int) bool {
	return run == 1 || s.traits.Clock != history.Faketime || f.Kind != faults.Overlap || f.Holds()
}
