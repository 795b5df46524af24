package search

import (
	"context"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

// tree is a list of plans that grows from what the job really does: each plan's
// children add one fault, at a site that its own history showed.
type tree struct {
	stage int
	name  func(depth int) string
	root  faults.Plan
	fair  func(f faults.Fault, run int) bool
	// next returns what may be added to a plan made of these steps.
	next func(steps menu) menu
	// aims, if set, limits the sites that a fault is put at.
	aims func(f faults.Fault, at site) bool
	// widest, if set, ends the tree at a level with more plans than this, once it
	// has fewestLevels.
	widest, fewestLevels int
}

// node is one plan in a tree.
type node struct {
	plan  faults.Plan
	steps menu
	// at is where the last step went, and open holds the sites after it. Faults
	// are added in the order of their sites, so an added one never changes
	// whether an earlier one fires.
	at   site
	open []site
}

// list plays a tree level by level. Only nodes that can have children are kept.
func (s *searcher) list(ctx context.Context, t tree) {
	if t.next == nil {
		return
	}
	t.fair = s.fair
	root := &node{plan: t.root}
	h, _ := s.try(ctx, t.root)
	if h != nil {
		root.open = sitesOf(h, nil)
	}
	parents, plans, depth := []*node{root}, 0, 0
	for len(parents) > 0 && ctx.Err() == nil {
		if t.widest > 0 && depth >= t.fewestLevels && longerThan(t.children(parents), t.widest) {
			break
		}
		var played int
		if parents, played = s.playLevel(ctx, t, t.children(parents)); played > 0 {
			plans, depth = plans+played, depth+1
		}
	}
	s.tally.stage(t.stage, history.Stage{Name: t.name(depth), Plans: plans, Providers: t.root.Providers, Listed: true, Complete: ctx.Err() == nil})
}

func longerThan[T any](items iter.Seq[T], limit int) bool {
	for range items {
		if limit--; limit < 0 {
			return true
		}
	}
	return false
}

// playLevel returns the nodes that can have children, in the order they came.
func (s *searcher) playLevel(ctx context.Context, t tree, level iter.Seq[*node]) (parents []*node, played int) {
	counted := func(yield func(*node) bool) {
		for n := range level {
			played++
			if len(t.next(n.steps)) > 0 {
				parents = append(parents, n)
			} else {
				n.steps = nil
			}
			if !yield(n) {
				return
			}
		}
	}
	if s.virtual() {
		next, stop := iter.Pull(counted)
		each(ctx, s, next, func(n *node) { s.playPack(ctx, alone(n)) })
		stop()
	} else {
		s.playPacked(ctx, slices.Collect(counted))
	}
	return slices.DeleteFunc(parents, func(n *node) bool { return len(n.open) == 0 }), played
}

func (t tree) children(parents []*node) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		// A fault on a whole run can be reached from more than one of its sites.
		seen := map[uint64]bool{}
		for _, parent := range parents {
			options := t.next(parent.steps)
			for _, at := range parent.open {
				for _, f := range options {
					if t.aims != nil && !t.aims(f, at) || !t.fair(f, at.run) {
						continue
					}
					plan, fits := at.add(parent.plan, f)
					if !fits {
						continue
					}
					if key := fingerprint(plan); !seen[key] {
						seen[key] = true
						if !yield(&node{plan: plan, steps: append(slices.Clip(parent.steps), f), at: at}) {
							return
						}
					}
				}
			}
		}
	}
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint is the same for plans that differ only in the order of a run's faults.
func fingerprint(plan faults.Plan) uint64 {
	type part struct {
		place int
		name  string
		fault faults.Fault
	}
	var sum uint64
	add := func(p part) { sum += maphash.Comparable(fingerprintSeed, p) }
	for i, name := range slices.Concat(plan.Providers, plan.Actions) {
		add(part{place: i, name: name})
	}
	for i, run := range plan.Runs {
		add(part{place: -i, fault: faults.Fault{Delay: run.After, Count: 1}})
	}
	for run, f := range plan.All() {
		add(part{place: run, fault: f})
	}
	return sum
}
