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
	rare := m.rare()
	full := append(m.full().where(func(f faults.Fault) bool { return !isGap(f) }), rare...)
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
			return at.action == "" || at.action == "a2" || !slices.Contains(rare, f) && packs(f) && m.quick(f) && m.habits.perRun >= mostActions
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
