package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// plainPlan is one fault-free run of so many actions.
func plainPlan(providers []string, actions int) faults.Plan {
	return faults.Plan{Providers: providers, Actions: actionNames(actions), Runs: []faults.Run{{}}}
}

func actionNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = "a" + strconv.Itoa(i+1)
	}
	return names
}

// getAcquainted makes sure that the job can be judged at all, and learns how to
// spend time on it.
func (s *searcher) getAcquainted(ctx context.Context, providers []string) error {
	h, err := s.meet(ctx, plainPlan(providers, 3))
	if err != nil {
		return err
	}
	if err = s.learnHabits(ctx, h); s.fallBack(err) {
		err = s.learnHabits(ctx, h)
	}
	if err != nil {
		return err
	}
	s.note(ctx, h)
	return nil
}

// meet plays a fault-free plan, alone and at real speed. If the job's clock then
// turns out not to move, it goes on with a real one.
func (s *searcher) meet(ctx context.Context, plan faults.Plan) (*history.History, error) {
	first := play.Player{Host: s.player.Host, Untried: true}
	if s.onTrial() {
		first.Host = s.traits.Fallback // as the user would start it, with nothing preloaded
	}
	h, err := first.Play(ctx, plan, play.Pace{})
	switch {
	case errors.Is(err, play.ErrUnreached):
		return nil, s.unreached(h)
	case err != nil:
		return nil, err
	case len(h.Effects) == 0:
		return nil, nothingCreated(h)
	}
	if err := strayEffect(h); err != nil {
		return nil, err
	}
	h.Silent = !slices.ContainsFunc(plan.Actions, func(action string) bool {
		_, run := h.LastClaim(action)
		return run > 0
	})
	s.player.Silent = h.Silent
	if err = s.checkForLeak(ctx, h); s.fallBack(err) {
		err = s.checkForLeak(ctx, h)
	}
	return h, err
}

// onTrial reports whether libfaketime is in use only for as long as it works.
func (s *searcher) onTrial() bool {
	return s.traits.Clock == history.Faketime && s.traits.Fallback != nil
}

// fallBack changes to the less intrusive host, if there is one and err may be
// the present one's fault. It reports whether it did.
func (s *searcher) fallBack(err error) bool {
	if problem, ok := errors.AsType[*history.Problem](err); ok && problem.Hung {
		err = errHangs
	}
	cause, ok := errors.AsType[*play.ClockError](err)
	if !ok || s.traits.Fallback == nil {
		return false
	}
	s.player.Host = s.traits.Fallback
	s.traits = s.player.Host.Traits()
	s.traits.Caveat = cmp.Or(s.traits.Caveat, cause.Reason)
	return true
}

func (s *searcher) unreached(h *history.History) error {
	first := h.Runs[0].Copies[0]
	if s.traits.InProcess {
		return &history.Problem{Message: "the job sent nothing to the provider, so nothing was tested; make it create one post for each action"}
	}
	return &history.Problem{Output: first.Output, Message: fmt.Sprintf(
		"the job exited with status %d and never reached the fake provider. It was not started again, since it may be calling the real one. "+
			"Make it send its requests to $SIMULATE_URL, and keep its state in $SIMULATE_STATE_DIR", first.ExitStatus)}
}

func nothingCreated(h *history.History) error {
	i := slices.IndexFunc(h.Requests, func(r fakeprovider.Request) bool { return r.Status >= 400 && r.Route != fakeprovider.Lookup })
	r := h.Requests[max(i, 0)]
	return &history.Problem{Output: h.Runs[0].Copies[0].Output, Message: fmt.Sprintf(
		"the job never created anything, so nothing was tested: its %s %s met %s. "+
			`Make it POST {"text": ...} to /v1/posts for each action in $SIMULATE_ACTIONS`, r.Method, r.Path, history.Met(&r))}
}

func strayEffect(h *history.History) error {
	if !slices.ContainsFunc(h.Effects, func(e fakeprovider.Effect) bool { return e.Action == "" }) {
		return nil
	}
	return &history.Problem{Message: "the job created a post that holds the text of no action, so its posts cannot be counted. " +
		"Make it read the file named by $SIMULATE_ACTIONS, and put each action's text in its post"}
}

// checkForLeak plays the first run again. A job that now does less has
// remembered something from the other scenario.
func (s *searcher) checkForLeak(ctx context.Context, first *history.History) error {
	limited := ctx
	if s.onTrial() { // it is known how long this run takes without libfaketime
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, 10*time.Second+5*first.Runs[0].Ended.Sub(first.Runs[0].Started))
		defer cancel()
	}
	second, err := s.probe(limited, first.Plan, play.Pace{})
	if limited.Err() != nil && ctx.Err() == nil {
		return errHangs
	} else if err != nil {
		return err
	}
	created := 0
	for _, effect := range first.Effects {
		if first.Requests[effect.Request].Run == 1 {
			created++
		}
	}
	if len(second.Effects) >= created {
		return nil
	}
	if s.onTrial() {
		return &play.ClockError{Reason: "it does not do its work under libfaketime"}
	}
	place := "$SIMULATE_STATE_DIR, not in the working directory or a database"
	if s.traits.InProcess {
		place = "Job.State, not in a variable that outlives the run"
	}
	return &history.Problem{Output: second.Runs[0].Copies[0].Output, Message: fmt.Sprintf(
		"the job's state leaks between scenarios: it created %s in one, and %d in the next, which started fresh. Keep its state in %s",
		history.Count(created, "post"), len(second.Effects), place)}
}
