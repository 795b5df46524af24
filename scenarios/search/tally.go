package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/check"
	"github.com/onceproof/onceproof/scenarios/history"
)

// tally counts what the search has covered.
type tally struct {
	mu        sync.Mutex
	result    history.Result
	stages    [randomStage + 1][]history.Stage
	misworded string
	// missed counts listed plans whose request did not come as it had before.
	missed int
}

func newTally() *tally { return &tally{result: history.Result{Fired: map[faults.Kind]int{}}} }

func (t *tally) add(h *history.History, progress func(scenarios, runs int)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := &t.result
	r.Scenarios, r.Runs, r.Actions = r.Scenarios+1, r.Runs+h.Starts(), r.Actions+len(h.Plan.Actions)
	for _, firing := range h.Fired {
		r.Fired[firing.Fault.Kind]++
	}
	for _, action := range h.Plan.Actions {
		if claim, _ := h.LastClaim(action); claim.State == history.Uncertain {
			r.Uncertain++
		}
	}
	for _, run := range h.Runs {
		for _, c := range run.Copies {
			t.misworded = cmp.Or(t.misworded, c.Misworded)
		}
	}
	if progress != nil {
		progress(r.Scenarios, r.Runs)
	}
}

func (t *tally) miss() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.missed++
}

// stage adds to the stage of the same name, which other providers may have begun.
func (t *tally) stage(place int, stage history.Stage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.stages[place], func(s history.Stage) bool { return s.Name == stage.Name }); i >= 0 {
		old := &t.stages[place][i]
		old.Plans, old.Complete = old.Plans+stage.Plans, old.Complete && stage.Complete
		old.Providers = slices.Concat(old.Providers, stage.Providers)
	} else if stage.Plans > 0 {
		t.stages[place] = append(t.stages[place], stage)
	}
}

// result sums the search up. reason is why it stopped early, if it did.
func (s *searcher) result(ctx context.Context, reason error) *history.Result {
	r := &s.tally.result
	r.Seed, r.Clock, r.Without, r.Elapsed = s.Seed, s.traits.Clock, s.Without, time.Since(s.started)
	r.Providers = slices.Concat(s.Providers...)
	r.Checked = check.Options{RequireProgress: s.RequireProgress}.Properties()
	r.Stages = slices.Concat(s.tally.stages[:]...)
	var dismissed int
	r.Findings, dismissed = s.cases.findings(s.FailFast)

	problem, isProblem := errors.AsType[*history.Problem](reason)
	switch {
	case ctx.Err() != nil:
		r.Problem = &history.Problem{Message: "interrupted before the end; the report holds what had been played"}
	case isProblem:
		r.Problem = problem
	case errors.Is(reason, errEnough):
		r.NotChecked = append(r.NotChecked, "The search stopped at its first finding (--fail-fast), so there may be others.")
	case reason != nil:
		r.Problem = &history.Problem{Message: reason.Error()}
	}
	if r.Scenarios == 0 {
		return r
	}
	if r.Replayed == nil {
		r.NotChecked = append(r.NotChecked, s.gapsInCoverage(reason == nil)...)
	}
	r.NotChecked = append(r.NotChecked, s.limits()...)
	if dismissed > 0 {
		r.NotChecked = append(r.NotChecked, fmt.Sprintf(
			"%s seemed to lose or misreport an action, but not when played alone and at real speed; the machine was probably busy.",
			history.Count(dismissed, "scenario")))
	}
	return r
}

// gapsInCoverage names the faults that tested nothing, and lists them in Fired.
func (s *searcher) gapsInCoverage(finished bool) (notes []string) {
	if len(s.Without) > 0 {
		notes = append(notes, "Left out with --without: "+history.List(s.Without)+".")
	}
	var idle []faults.Kind
	for _, kind := range faults.Kinds() {
		if s.applies(kind) && s.tally.result.Fired[kind] == 0 {
			s.tally.result.Fired[kind] = 0
			idle = append(idle, kind)
		}
	}
	if len(idle) > 0 && finished {
		notes = append(notes, "Never fired, since the job did nothing that they act on: "+history.List(idle)+".")
	}
	// A few are expected: a fault can only garble an answer that is a 2xx.
	if missed := s.tally.missed; missed > 5 && missed > s.tally.result.Scenarios/10 {
		notes = append(notes, fmt.Sprintf("In %s the job did not make the request that the fault was aimed at, though it had before. "+
			"Its runs may be keeping each other out, through a lock outside the state folder.", history.Count(missed, "listed plan")))
	}
	if !s.virtual() && s.Depth < 2 {
		notes = append(notes, "Only a selection of the pairs of faults was played; --depth 2 plays them all.")
	}
	if !s.traits.InProcess {
		notes = append(notes, "The job was killed only while a request was open, and writes to its own state never failed.")
	}
	if !s.RequireProgress {
		notes = append(notes, "no-stuck-action is checked only with --require-progress.")
	}
	return notes
}

// limits names what could not be seen of this job.
func (s *searcher) limits() (notes []string) {
	if s.player.Silent {
		notes = append(notes, "The job prints no claims, so no-false-success, no-false-failure and states-distinct were not checked, "+
			"nor whether it owns up to an action that a fault kept from happening.")
	}
	if s.tally.misworded != "" {
		notes = append(notes, fmt.Sprintf("A line named an action with a state other than succeeded, failed, uncertain or pending, and was not taken as a claim: %.200s", s.tally.misworded))
	}
	if s.traits.Clock.Jumps() && s.traits.Caveat != "" {
		notes = append(notes, s.traits.Caveat)
	}
	if !s.traits.Clock.Jumps() {
		notes = append(notes, "The job's clock was not moved, because "+cmp.Or(s.traits.Caveat, "--clock is real")+". So keys never expired, "+
			"late commits landed before the next run, and an action left pending was not counted as lost.")
		if !s.traits.InProcess {
			notes[len(notes)-1] += " If the job reads SIMULATE_NOW, use --clock env."
		}
	}
	return notes
}
