package search

import (
	"context"
	"fmt"
	"slices"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// Replay plays one plan as it is, with nothing else in flight. Of the options it
// uses only RequireProgress.
func Replay(ctx context.Context, host play.Host, plan faults.Plan, options Options) *history.Result {
	s := newSearcher(host, Options{Providers: [][]string{plan.Providers}, RequireProgress: options.RequireProgress})
	h, err := s.replay(ctx, plan)
	if s.fallBack(err) {
		h, err = s.replay(ctx, plan)
	}
	if err != nil {
		return s.result(ctx, err)
	}
	s.tally.add(h, nil)
	s.tally.result.Replayed = h
	for _, firing := range h.Unfired() {
		s.tally.result.NotChecked = append(s.tally.result.NotChecked, fmt.Sprintf(
			"The plan's %s%s did not fire, so it tested nothing.", firing.Fault.Kind, inRun(firing.Run)))
	}
	r := s.result(ctx, nil)
	for _, v := range s.check(h) {
		if !slices.ContainsFunc(r.Findings, func(f history.Finding) bool { return causeOf(f.Violation) == causeOf(v) }) {
			r.Findings = append(r.Findings, history.Finding{Violation: v, History: *h, Confirmed: true, Seen: 1})
		}
	}
	return r
}

func (s *searcher) replay(ctx context.Context, plan faults.Plan) (*history.History, error) {
	if err := plan.Validate(); err != nil {
		return nil, err
	}
	for _, f := range plan.All() {
		if f.Kind.Spec().Target == faults.OnWrite && !s.traits.InProcess {
			return nil, fmt.Errorf("the plan has a %s, and a command's own writes are out of the harness's reach; remove it, or play the plan against a Go function", f.Kind)
		}
	}
	// A fault-free scenario goes first, to learn whether the job makes claims.
	if _, err := s.meet(ctx, plainPlan(plan.Providers, 3)); err != nil {
		return nil, err
	}
	stalls := false
	for _, f := range plan.All() {
		stalls = stalls || f.Reply() == faults.Silence || f.Delay > 0 || f.Attempt == faults.Every
	}
	if stalls && s.traits.Clock == history.Faketime {
		if err := s.learnTimeout(ctx, plan.Providers); err != nil {
			return nil, err
		}
	}
	h, err := s.play(ctx, plan)
	restsOnTiming := func(v history.Violation) bool { return v.RestsOnTiming }
	if err == nil && s.habits.pace(plan).Speed > 1 && slices.ContainsFunc(s.check(h), restsOnTiming) {
		h, err = s.playAlone(ctx, plan)
	}
	if err != nil {
		return nil, err
	}
	return h, strayEffect(h)
}

func inRun(run int) string {
	if run == 0 {
		return ""
	}
	return fmt.Sprintf(" in run %d", run)
}
