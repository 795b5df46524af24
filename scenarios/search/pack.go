package search

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

// longestPackedRun keeps the waits of one run's faults, which add up, short.
const longestPackedRun = 1500 * time.Millisecond

// pack is several plans played as one scenario, each on actions of its own.
// Starting a command costs far more than giving it another action.
type pack struct {
	plan    faults.Plan
	members []member
}

type member struct {
	*node
	// own maps the pack's names for this plan's actions to the plan's; nil if
	// the plan is alone.
	own map[string]string
}

func alone(n *node) *pack { return &pack{plan: n.plan, members: []member{{node: n}}} }

// packs reports whether a fault leaves the other actions of its run alone, or
// means the same to all of them.
func packs(f faults.Fault) bool {
	switch target := f.Kind.Spec().Target; target {
	case faults.OnCreate:
		return f.Reply() != faults.Kill
	case faults.OnRead:
		return f.Attempt == faults.Every || f.Action != ""
	default:
		return target == faults.OnContent || target == faults.OnGap || target == faults.OnRun && !f.Holds()
	}
}

// skeleton is what the members of a pack must share: all that is not aimed at
// an action.
func skeleton(plan faults.Plan) (shared faults.Plan, packable bool) {
	for _, f := range plan.All() {
		if !packs(f) {
			return shared, false
		}
	}
	shared = plan.Clone()
	shared.Actions = nil
	for i := range shared.Runs {
		shared.Runs[i].Faults = slices.DeleteFunc(shared.Runs[i].Faults, func(f faults.Fault) bool { return f.Action != "" })
	}
	return shared, true
}

// with returns a copy of the pack that also holds n.
func (p *pack) with(n *node) *pack {
	joined := &pack{plan: p.plan.Clone()}
	own, packed := map[string]string{}, map[string]string{}
	for _, action := range n.plan.Actions {
		name := "a" + strconv.Itoa(len(joined.plan.Actions)+1)
		joined.plan.Actions = append(joined.plan.Actions, name)
		own[name], packed[action] = action, name
	}
	for run, f := range n.plan.All() {
		if f.Action != "" {
			f.Action = packed[f.Action]
			joined.plan.Runs[run-1].Faults = append(joined.plan.Runs[run-1].Faults, f)
		}
	}
	joined.members = append(slices.Clip(p.members), member{n, own})
	return joined
}

func (s *searcher) packUp(nodes []*node, actions int) []*pack {
	var all []*pack
	bySkeleton := map[uint64][]int{}
	for _, n := range nodes {
		shared, packable := skeleton(n.plan)
		if !packable {
			all = append(all, alone(n))
			continue
		}
		key := fingerprint(shared)
		joined := slices.ContainsFunc(bySkeleton[key], func(i int) bool {
			if len(all[i].plan.Actions)+len(n.plan.Actions) > actions {
				return false
			}
			bigger := all[i].with(n)
			fits := s.habits.longestRun(bigger.plan) <= longestPackedRun
			if fits {
				all[i] = bigger
			}
			return fits
		})
		if !joined {
			bySkeleton[key] = append(bySkeleton[key], len(all))
			all = append(all, (&pack{plan: shared}).with(n))
		}
	}
	// The slowest start first, so that the others can run while they wait.
	slices.SortStableFunc(all, func(a, b *pack) int { return int(s.habits.longestRun(b.plan) - s.habits.longestRun(a.plan)) })
	return all
}

// playPacked plays every node. One that another member kept from its faults, as
// when the job stops at its first error, is played again in a smaller pack.
func (s *searcher) playPacked(ctx context.Context, nodes []*node) {
	for actions := s.habits.perRun; len(nodes) > 0 && ctx.Err() == nil; {
		var mu sync.Mutex
		crowdedOut := map[*node]bool{}
		each(ctx, s, popper(s.packUp(nodes, actions)), func(p *pack) {
			missed := s.playPack(ctx, p)
			mu.Lock()
			defer mu.Unlock()
			for _, n := range missed {
				crowdedOut[n] = true
			}
		})
		if actions /= 2; len(crowdedOut) > len(nodes)/2 {
			actions = 0
		}
		nodes = slices.DeleteFunc(nodes, func(n *node) bool { return !crowdedOut[n] })
	}
}

// playPack gives each member its open sites, and returns those that were crowded out.
func (s *searcher) playPack(ctx context.Context, p *pack) (crowdedOut []*node) {
	h, violations := s.try(ctx, p.plan)
	if h == nil {
		return nil
	}
	unfired := h.Unfired()
	for _, m := range p.members {
		ours := func(action string) bool { _, is := renamed(m.own, action); return is }
		missed := slices.ContainsFunc(unfired, func(f fakeprovider.Firing) bool { return f.Fault.Action != "" && ours(f.Fault.Action) })
		// More faults on top of a violation would only show it again.
		broken := slices.ContainsFunc(violations, func(v history.Violation) bool { return ours(v.Action) && !v.RestsOnTiming })
		switch {
		case missed && len(p.members) > 1:
			crowdedOut = append(crowdedOut, m.node)
		case missed:
			s.tally.miss()
		case broken, m.steps == nil:
		case slices.ContainsFunc(unfired, func(f fakeprovider.Firing) bool { return f.Fault.Action == "" }):
		default:
			sites := sitesOf(h, m.own)
			if i := slices.Index(sites, m.at); i >= 0 {
				m.open = slices.Clone(sites[i+1:])
			}
		}
	}
	return crowdedOut
}
