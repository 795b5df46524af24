package search

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

// shrink takes the first smaller plan that still breaks the property, until
// there is none. It reports whether there was any.
func (s *searcher) shrink(ctx context.Context, e example) (_ example, shrunk bool) {
	m, err := s.menusFor(e.history.Plan.Providers)
	if err != nil {
		return e, false
	}
	tried := map[uint64]bool{fingerprint(e.history.Plan): true}
	for progress := true; progress; {
		progress = false
		for plan := range smaller(e, m.ladder()) {
			key := fingerprint(plan)
			if tried[key] || plan.Validate() != nil {
				continue
			}
			tried[key] = true
			h, err := s.playOnce(ctx, key, plan)
			if ctx.Err() != nil {
				return e, shrunk
			}
			if e, progress = s.stillBreaks(e, h, err); progress {
				shrunk = true
				break
			}
		}
	}
	return e, shrunk
}

func (s *searcher) playOnce(ctx context.Context, key uint64, plan faults.Plan) (*history.History, error) {
	type once = func() (*history.History, error)
	played, _ := s.cases.played.LoadOrStore(key, sync.OnceValues(func() (*history.History, error) { return s.play(ctx, plan) }))
	return played.(once)()
}

// smaller yields plans that are simpler than the example's, the boldest cuts first.
func smaller(e example, ladder []faults.Duration) iter.Seq[faults.Plan] {
	plan := e.history.Plan
	return func(yield func(faults.Plan) bool) {
		for _, cuts := range []func() []faults.Plan{
			func() []faults.Plan { return boldCuts(e) },
			func() []faults.Plan { return fewerRuns(plan) },
			func() []faults.Plan { return fewerFaults(plan) },
			func() []faults.Plan { return fewerActions(plan) },
			func() []faults.Plan { return shorterGaps(plan, ladder) },
			func() []faults.Plan { return plainerFaults(plan) },
		} {
			for _, cut := range cuts() {
				if !yield(cut) {
					return
				}
			}
		}
	}
}

// boldCuts uses the history: only faults that fired can matter, and mostly only
// those on the action that broke.
func boldCuts(e example) []faults.Plan {
	fired := keepFaults(e.history.Plan, e.history.DidFire)
	one := keepActions(fired, []string{e.Action})
	cuts := []faults.Plan{plainPlan(fired.Providers, 1), one}
	if i := slices.Index(fired.Actions, e.Action); len(fired.Actions) > 3 {
		cuts = append(cuts, keepActions(fired, fired.Actions[max(0, i-1):i+1]), keepActions(fired, fired.Actions[i:min(i+2, len(fired.Actions))]))
	}
	return append(cuts, fired)
}

func keepFaults(plan faults.Plan, keep func(run int, f faults.Fault) bool) faults.Plan {
	plan = plan.Clone()
	plan.Faults = slices.DeleteFunc(plan.Faults, func(f faults.Fault) bool { return !keep(0, f) })
	for i := range plan.Runs {
		plan.Runs[i].Faults = slices.DeleteFunc(plan.Runs[i].Faults, func(f faults.Fault) bool { return !keep(i+1, f) })
	}
	return plan
}

// keepActions also renames them a1, a2 and so on.
func keepActions(plan faults.Plan, actions []string) faults.Plan {
	plan = keepFaults(plan, func(_ int, f faults.Fault) bool { return f.Action == "" || slices.Contains(actions, f.Action) })
	plan.Actions = actionNames(len(actions))
	for _, f := range faultsIn(&plan) {
		if f.Action != "" {
			f.Action = plan.Actions[slices.Index(actions, f.Action)]
		}
	}
	return plan
}

func faultsIn(plan *faults.Plan) []*faults.Fault {
	var all []*faults.Fault
	for i := range plan.Faults {
		all = append(all, &plan.Faults[i])
	}
	for _, run := range plan.Runs {
		for i := range run.Faults {
			all = append(all, &run.Faults[i])
		}
	}
	return all
}

// fewerRuns drops a run, and its gap with it or added to the next one's.
func fewerRuns(plan faults.Plan) (cuts []faults.Plan) {
	for i, run := range slices.Backward(plan.Runs) {
		cut := plan.Clone()
		if cut.Runs = slices.Delete(cut.Runs, i, i+1); len(cut.Runs) == 0 {
			break
		}
		cut.Runs[0].After = 0
		cuts = append(cuts, cut)
		if i > 0 && i < len(cut.Runs) {
			joined := cut.Clone()
			joined.Runs[i].After += run.After
			cuts = append(cuts, joined)
		}
	}
	return cuts
}

func fewerFaults(plan faults.Plan) (cuts []faults.Plan) {
	for run, f := range plan.All() {
		cuts = append(cuts, keepFaults(plan, func(r int, other faults.Fault) bool { return r != run || other != f }))
	}
	return cuts
}

// fewerActions drops halves, then quarters, down to single actions.
func fewerActions(plan faults.Plan) (cuts []faults.Plan) {
	for size := len(plan.Actions) / 2; size > 0; size /= 2 {
		for from := 0; from < len(plan.Actions); from += size {
			cut := keepActions(plan, slices.Delete(slices.Clone(plan.Actions), from, min(from+size, len(plan.Actions))))
			cuts = append(cuts, cut)
			// Reads and writes are counted across actions, so their aim shifts.
			for i, f := range faultsIn(&cut) {
				for attempt := faults.Attempt(1); f.Action == "" && attempt < f.Attempt; attempt++ {
					cuts = append(cuts, changed(cut, i, func(f *faults.Fault) { f.Attempt = attempt }))
				}
			}
		}
	}
	return cuts
}

func shorterGaps(plan faults.Plan, ladder []faults.Duration) (cuts []faults.Plan) {
	for i, run := range plan.Runs {
		for _, length := range ladder {
			if length < run.After {
				cut := plan.Clone()
				cut.Runs[i].After = length
				cuts = append(cuts, cut)
			}
		}
	}
	return cuts
}

func plainerFaults(plan faults.Plan) (cuts []faults.Plan) {
	for i := range faultsIn(&plan) {
		for _, change := range []func(*faults.Fault){
			func(f *faults.Fault) { *f = faults.Fault{Kind: f.Kind, Provider: f.Provider, Action: f.Action} },
			func(f *faults.Fault) { f.Attempt = 0 },
			func(f *faults.Fault) { f.Attempt = max(f.Attempt-1, min(f.Attempt, 0)) },
			func(f *faults.Fault) { f.Connection = "" },
			func(f *faults.Fault) { f.Mode = "" },
			func(f *faults.Fault) { f.Status = 0 },
			func(f *faults.Fault) { f.Delay = 0 },
			func(f *faults.Fault) { f.Count = 0 },
		} {
			cuts = append(cuts, changed(plan, i, change))
		}
	}
	return cuts
}

func changed(plan faults.Plan, fault int, change func(*faults.Fault)) faults.Plan {
	plan = plan.Clone()
	change(faultsIn(&plan)[fault])
	return plan
}
