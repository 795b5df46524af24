package search

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

// The stages, in the order that reports give them.
const (
	savedStage = iota
	faultFreeStage
	raceStage
	singlesStage
	depthStage
	spacedStage
	randomStage
)

func (s *searcher) playSaved(ctx context.Context, providers []string) {
	if slices.Equal(providers, s.Providers[0]) {
		each(ctx, s, popper(s.Saved), func(plan faults.Plan) { s.try(ctx, plan) })
		s.tally.stage(savedStage, history.Stage{Name: "saved earlier", Plans: len(s.Saved), Providers: providers, Listed: true, Complete: ctx.Err() == nil})
	}
}

func (s *searcher) playFaultFree(ctx context.Context, m menus) {
	var plans []faults.Plan
	for _, g := range m.allowed(menu{atOnce, m.pastRetention(), daysGap}) {
		rerun := plainPlan(m.providers, 3)
		rerun.Runs = append(rerun.Runs, faults.Run{After: g.Delay})
		plans = append(plans, rerun)
	}
	if s.applies(faults.Twins) {
		twins := plainPlan(m.providers, 2)
		twins.Faults = []faults.Fault{{Kind: faults.Twins}}
		plans = append(plans, twins)
	}
	each(ctx, s, popper(plans), func(plan faults.Plan) { s.try(ctx, plan) })
	s.tally.stage(faultFreeStage, history.Stage{Name: "of plain reruns and twins", Plans: len(plans), Providers: m.providers, Listed: true, Complete: ctx.Err() == nil})
}

// race plays two copies in step over a long batch, with the cores to themselves.
// In virtual time every overlap is in step already.
func (s *searcher) race(ctx context.Context, providers []string) {
	if s.virtual() || !s.applies(faults.Overlap) {
		return
	}
	const rounds = 2
	plan := plainPlan(providers, s.habits.perRun)
	if s.habits.perRun == mostActions && s.habits.perAction < 10*time.Millisecond {
		plan = plainPlan(providers, 4*mostActions)
	}
	plan.Runs[0].Faults = []faults.Fault{{Kind: faults.Overlap, Mode: faults.InStep}}
	for range rounds {
		h, err := s.playAlone(ctx, plan)
		s.judge(ctx, plan, h, err)
	}
	s.tally.stage(raceStage, history.Stage{Name: "of two copies racing through a long batch", Plans: rounds, Providers: providers})
}

// singles puts each fault on the first, the middle and the last of three
// actions, and so on fresh and reused connections.
func (m menus) singles() tree {
	full := m.full().where(func(f faults.Fault) bool { return !isGap(f) })
	t := tree{
		stage: singlesStage,
		name:  func(int) string { return "of 1 fault, at every request of 3 actions" },
		root:  plainPlan(m.providers, 3),
		next: func(steps menu) menu {
			if len(steps) > 0 {
				return nil
			}
			return full
		},
	}
	if !m.virtual() {
		// Starts are dear. Packing moves each plan to some place in a long batch;
		// what cannot be packed goes where a mistake can reach both neighbours.
		t.name = func(int) string { return "of 1 fault" }
		t.aims = func(f faults.Fault, at site) bool {
			return at.action == "" || at.action == "a2" || packs(f) && m.quick(f) && m.habits.perRun >= mostActions
		}
	}
	return t
}

// byDepth lists every plan of up to depth faults on one action. A gap counts as
// a fault.
func (m menus) byDepth(depth int) tree {
	t := tree{
		stage: depthStage,
		name:  func(depth int) string { return fmt.Sprintf("of up to %s on one action", history.Count(depth, "fault")) },
		root:  plainPlan(m.providers, 1),
	}
	if depth == 0 && !m.virtual() {
		return tree{}
	}
	if depth == 0 {
		// A count, not a time, so that every machine plays the same plans.
		t.widest, t.fewestLevels, depth = 8000, 2, 4
	}
	full := m.full()
	combinable := full.where(m.quick)
	t.next = func(steps menu) menu {
		switch {
		case len(steps) >= depth:
			return nil
		case len(steps) == 0:
			return full
		case !m.quick(steps[0]):
			return nil
		default:
			return combinable
		}
	}
	return t
}

// spaced lists pairs of faults with time between and after them: a first fault,
// a gap, a fault on whatever the job does about it, and another gap.
func (m menus) spaced() tree {
	core := m.core()
	recovery := m.allowed(menu{
		staleRead,
		{Kind: faults.ReadError, Attempt: faults.Every},
		{Kind: faults.Overlap},
		{Kind: faults.Overlap, Mode: faults.DuringRead},
	})
	// With no gap before them, these add little to what the single faults show.
	nearby := m.allowed(menu{
		{Kind: faults.ResetAfterCommit},
		{Kind: faults.AuthExpired, Attempt: faults.Every},
		{Kind: faults.ReadError, Attempt: faults.Every, Mode: faults.ByReset},
		{Kind: faults.BusyAccount},
		{Kind: faults.RewrittenText},
		{Kind: faults.Overlap, Mode: faults.BeforeCommit},
	})
	firstGaps, secondGaps := m.gaps(), m.gaps()
	if !m.virtual() {
		firstGaps = m.allowed(menu{atOnce, m.insideWindow(), m.halfRetention(), m.pastRetention(), daysGap})
		secondGaps = m.allowed(menu{atOnce, m.halfRetention()})
	}
	next := func(steps menu) menu {
		faulty := steps.where(func(f faults.Fault) bool { return !isGap(f) })
		switch {
		case len(steps) == 0:
			return slices.Concat(core, m.allowed(menu{m.pastRetention(), daysGap}))
		case isGap(steps[0]) && len(steps) == 1: // a job may check up on an old success
			return recovery.where(func(f faults.Fault) bool { return f.Kind != faults.Overlap })
		case isGap(steps[0]):
			return nil
		case len(steps) == 1:
			return slices.Concat(firstGaps, core, recovery, nearby)
		case len(faulty) == 1:
			return slices.Concat(core, recovery)
		case isGap(steps[len(steps)-1]) || faulty[1].Kind.Spec().Target != faults.OnCreate:
			return nil
		default:
			return secondGaps
		}
	}
	t := tree{
		stage: spacedStage,
		name:  func(int) string { return "of up to 2 core faults, with gaps between and after" },
		root:  plainPlan(m.providers, 1),
		next:  next,
	}
	if !m.virtual() {
		t.aims = func(_ faults.Fault, at site) bool { return at.target == faults.OnRead || at.attempt <= 2 }
		t.next = func(steps menu) menu {
			return next(steps).where(func(f faults.Fault) bool { return m.worthItsStarts(append(slices.Clip(steps), f)) })
		}
	}
	return t
}

// worthItsStarts thins the spaced plans of a command. Plans that pack cost
// next to nothing; each of the others costs about four starts.
func (m menus) worthItsStarts(steps menu) bool {
	first, last := steps[0], steps[len(steps)-1]
	gaps := steps.where(isGap)
	crashFirst := !packs(first)
	switch {
	case len(steps) == 1, isGap(first):
		return true
	case last.Mode == faults.DuringRead:
		// Both copies find an action absent, and both send it.
		return len(gaps) == 0 && first.Kind.Spec().Commit == faults.Never
	case len(steps) == 2 && isGap(last):
		// After a crash, an effect can be duplicated at any distance. An action
		// with no effect can only be lost, and the closing runs show that.
		return first.Kind != faults.CrashBeforeCommit || last == m.pastRetention()
	case isGap(last):
		// Two gaps add up past a key's retention, or a second request is as young
		// as the first is old.
		second := steps[len(steps)-2]
		return !crashFirst && packs(second) && (last == atOnce && len(gaps) == 1 || len(gaps) == 2 && gaps[0] == m.halfRetention())
	case last.Kind.Spec().Target == faults.OnContent, last.Kind == faults.ReadError:
		return first.Kind != faults.CrashBeforeCommit && (len(gaps) == 0 || gaps[0].Delay >= m.halfRetention().Delay)
	case last.Kind == faults.Overlap && !last.Holds():
		return len(gaps) == 0 && first.Kind != faults.CrashAfterCommit
	case crashFirst:
		return len(gaps) == 0 && packs(last) && last.Attempt == faults.Every && (last.Kind.Spec().Commit == faults.Never) == (first.Kind == faults.CrashAfterCommit)
	case !packs(last):
		// A crash or an overlap on the request that repairs a first fault.
		return len(gaps) == 0 && first.Kind.Spec().Commit == faults.Never && last.Kind != faults.CrashBeforeCommit
	default:
		return len(gaps) == 0 || gaps[0] == m.halfRetention() || gaps[0] == m.pastRetention()
	}
}
