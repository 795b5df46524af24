package search

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// How many random plans are played when no budget is given.
const (
	defaultRandomVirtual = 2000
	defaultRandomReal    = 8
)

// sample plays random plans. Plan number n of a seed is always the same one.
func (s *searcher) sample(ctx context.Context, m menus) {
	budget := math.MaxInt
	switch {
	case s.Scenarios != nil:
		budget = *s.Scenarios
	case s.Duration > 0:
	case s.virtual():
		budget = defaultRandomVirtual
	default:
		budget = defaultRandomReal
	}
	// The sets of providers share the budget.
	sets := len(s.Providers)
	turn := slices.IndexFunc(s.Providers, func(set []string) bool { return slices.Equal(set, m.providers) })
	budget = budget/sets + min(1, max(0, budget%sets-turn))
	until := time.Now().Add(s.Duration / time.Duration(sets))

	plans, drawn := m.plans(), 0
	next := func() (int, bool) {
		if drawn >= budget || s.Duration > 0 && time.Now().After(until) {
			return 0, false
		}
		drawn++
		return drawn*sets + turn, true
	}
	each(ctx, s, next, func(n int) {
		s.try(ctx, plans.Example(rand.New(rand.NewPCG(s.Seed, uint64(n))).Int()))
	})
	s.tally.stage(randomStage, history.Stage{Name: "drawn at random", Plans: drawn, Providers: m.providers})
}

// Plans generates plans for a Go function at the given providers, with every
// fault but those named.
func Plans(providers []string, without ...faults.Kind) (*rapid.Generator[faults.Plan], error) {
	s := &searcher{
		Options: Options{Without: without},
		traits:  play.Traits{Clock: history.Virtual, InProcess: true},
		habits:  habits{virtual: true},
	}
	m, err := s.menusFor(providers)
	if err != nil {
		return nil, err
	}
	return m.plans(), nil
}

func (m menus) plans() *rapid.Generator[faults.Plan] {
	inRuns := m.full().where(func(f faults.Fault) bool { return !isGap(f) && f.Kind != faults.Reject && m.quick(f) })
	if m.traits.Clock == history.Faketime {
		// Copies that start together slow the whole scenario to real speed.
		inRuns = inRuns.where(func(f faults.Fault) bool { return f.Kind != faults.Overlap || f.Holds() })
	}
	// Core faults leave work for later runs, whose faults otherwise have nothing to hit.
	choices := slices.Concat(m.core(), m.core(), inRuns)
	gaps := append(m.gaps(), gap(play.ClosingGap))
	fewestActions, mostActions := 1, 4
	if !m.virtual() {
		fewestActions, mostActions = min(4, m.habits.perRun), min(8, m.habits.perRun)
	}
	return rapid.Custom(func(t *rapid.T) faults.Plan {
		plan := plainPlan(slices.Clone(m.providers), rapid.IntRange(fewestActions, mostActions).Draw(t, "actions"))
		if m.applies(faults.Reject) && oneIn(t, 8, "reject") {
			plan.Faults = []faults.Fault{{Kind: faults.Reject, Action: evenly(t, plan.Actions, "rejected")}}
		}
		plan.Runs = make([]faults.Run, rapid.IntRange(1, 4).Draw(t, "runs"))
		for i := range plan.Runs {
			run := &plan.Runs[i]
			if i > 0 {
				run.After = evenly(t, gaps, "gap").Delay
			}
			for range rapid.IntRange(min(1, len(choices)), min(len(plan.Actions)+2, len(choices))).Draw(t, "faults") {
				f := m.aimAtRandom(t, evenly(t, choices, "fault"), plan)
				if slices.ContainsFunc(run.Faults, func(old faults.Fault) bool { return old == f || shadows(old, f) }) {
					continue
				}
				if run.Faults = append(run.Faults, f); len(run.Faults) > 1 && m.habits.longestRun(plan) > longestQuickStall {
					run.Faults = run.Faults[:len(run.Faults)-1]
				}
			}
		}
		return plan
	})
}

// aimAtRandom aims a fault, and now and then varies what the menus hold fixed.
func (m menus) aimAtRandom(t *rapid.T, f faults.Fault, plan faults.Plan) faults.Fault {
	spec := f.Kind.Spec()
	if spec.Target == faults.OnCreate || f.Holds() && f.Mode != faults.DuringRead || f.Kind == faults.StaleListing && oneIn(t, 3, "one post") {
		f.Action = evenly(t, plan.Actions, "action")
	}
	switch {
	case spec.Target == faults.OnWrite:
		f.Attempt = faults.Attempt(rapid.IntRange(1, 2*len(plan.Actions)).Draw(t, "write"))
	case spec.Target != faults.OnCreate && spec.Target != faults.OnRead:
	case f.Attempt == 0 && oneIn(t, 4, "retry"):
		f.Attempt = faults.Attempt(rapid.IntRange(2, 3).Draw(t, "attempt"))
	case f.Attempt == faults.Every && oneIn(t, 6, "one sort of connection"):
		f.Connection = evenly(t, []faults.Connection{faults.Fresh, faults.Reused}, "connection")
	}
	if f.Reply() == faults.ErrorStatus && len(spec.Status) > 1 && oneIn(t, 2, "other error") {
		f.Status, f.Mode = evenly(t, spec.Status, "status"), evenly(t, []faults.Mode{faults.JSON, faults.HTML}, "body")
	}
	switch {
	case f.Kind == faults.LateCommit && oneIn(t, 2, "sooner"):
		f.Delay = faults.Duration(rapid.IntRange(1, int(m.window/faults.Second)).Draw(t, "seconds")) * faults.Second
	case f.Kind == faults.RateLimit && m.habits.virtual && oneIn(t, 3, "longer"):
		f.Delay = faults.Duration(rapid.IntRange(2, 60).Draw(t, "seconds")) * faults.Second
	case f.Kind == faults.StaleListing && oneIn(t, 4, "only the newest"):
		f.Count = rapid.IntRange(1, 3).Draw(t, "posts")
	}
	return f
}

// evenly picks without rapid's leaning towards the first items, which would
// starve the faults at the end of a menu. It still shrinks to the first.
func evenly[T any](t *rapid.T, items []T, label string) T {
	n := 0
	for _, bit := range rapid.SliceOfN(rapid.Bool(), 10, 10).Draw(t, label) {
		if n *= 2; bit {
			n++
		}
	}
	return items[n*len(items)/1024]
}

func oneIn(t *rapid.T, n int, label string) bool {
	chances := make([]bool, n)
	chances[n-1] = true
	return evenly(t, chances, label)
}
