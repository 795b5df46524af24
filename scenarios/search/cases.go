package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

const (
	// keptExamples is how many of a cause's histories are kept, so that one which
	// was bad luck does not hide those that were not.
	keptExamples = 4
	// commandReplays is how often a command gets to show a violation again.
	commandReplays = 3
)

// cause is what the violations of one finding share.
type cause struct {
	property history.Property
	mistake  string
}

func causeOf(v history.Violation) cause { return cause{v.Property, v.Mistake.Name} }

// example is a violation with its history.
type example struct {
	history.Violation
	history *history.History
}

// openCase gathers the violations of one cause until it is examined.
type openCase struct {
	examples []example // the simplest first
	seen     int
	claimed  bool
	finding  *history.Finding
	// dismissed is whether it came to nothing alone and at real speed.
	dismissed bool
	// unsettled is why that could not be found out.
	unsettled error
}

type cases struct {
	mu      sync.Mutex
	byCause map[cause]*openCase
	// played remembers the shrinker's plans, which different causes share.
	played sync.Map
}

func newCases() *cases { return &cases{byCause: map[cause]*openCase{}} }

// add files a history under each cause that it shows, and returns those cases.
func (cs *cases) add(h *history.History, violations []history.Violation) []*openCase {
	if len(violations) == 0 {
		return nil
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	var filed []*openCase
	for _, v := range violations {
		c := cs.byCause[causeOf(v)]
		if c == nil {
			c = &openCase{}
			cs.byCause[causeOf(v)] = c
		}
		if slices.Contains(filed, c) {
			continue
		}
		filed = append(filed, c)
		c.seen++
		c.examples = append(slices.Clip(c.examples), example{v, h})
		slices.SortStableFunc(c.examples, func(a, b example) int { return simpler(a.history.Plan, b.history.Plan) })
		c.examples = c.examples[:min(len(c.examples), keptExamples)]
	}
	return filed
}

// claim reports whether the caller is the one to examine c.
func (cs *cases) claim(c *openCase) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	taken := c.claimed
	c.claimed = true
	return !taken
}

// simpler orders plans by how much a reader must take in. It never ties, so
// that the order in which scenarios finish does not matter.
func simpler(a, b faults.Plan) int {
	weigh := func(plan faults.Plan) []int {
		var count, detail, kinds int
		for _, f := range plan.All() {
			count++
			kinds += slices.Index(faults.Kinds(), f.Kind)
			if f != (faults.Fault{Kind: f.Kind, Action: f.Action, Provider: f.Provider}) {
				detail++
			}
		}
		provider := slices.Index(fakeprovider.Generic(), plan.Providers[0])
		return []int{count, len(plan.Runs), len(plan.Actions), provider, kinds, detail}
	}
	if order := slices.Compare(weigh(a), weigh(b)); order != 0 {
		return order
	}
	return bytes.Compare(a.YAML(), b.YAML())
}

// examine settles every case that is still open. It returns an error if one
// could be neither confirmed nor dismissed.
func (s *searcher) examine(ctx context.Context) error {
	open := slices.Collect(maps.Values(s.cases.byCause))
	if s.FailFast && slices.ContainsFunc(open, func(c *openCase) bool { return c.finding != nil && c.finding.Confirmed }) {
		return nil
	}
	var all sync.WaitGroup
	for _, c := range open {
		if c.finding == nil || !c.finding.Confirmed {
			all.Go(func() { s.examineCase(ctx, c) })
		}
	}
	all.Wait()
	for _, c := range open {
		if c.finding == nil && c.unsettled != nil {
			return c.unsettled
		}
	}
	return nil
}

// examineCase turns a case into a finding, and reports whether that is confirmed.
func (s *searcher) examineCase(ctx context.Context, c *openCase) bool {
	s.cases.mu.Lock()
	examples := c.examples
	s.cases.mu.Unlock()
	var finding *history.Finding
	var unsettled error
	for _, e := range examples {
		small, confirmed, err := s.confirm(ctx, e)
		if problem, ok := errors.AsType[*history.Problem](err); ok {
			problem.Plan, unsettled = &small.history.Plan, problem
			break
		}
		if confirmed {
			finding = &history.Finding{Violation: small.Violation, History: *small.history, Confirmed: true}
			break
		}
	}
	// A duplicate or a false claim that really happened stands, replay or not.
	if i := slices.IndexFunc(examples, func(e example) bool { return !e.RestsOnTiming }); finding == nil && i >= 0 {
		finding = &history.Finding{Violation: examples[i].Violation, History: *examples[i].history}
	}
	s.cases.mu.Lock()
	defer s.cases.mu.Unlock()
	c.finding, c.unsettled, c.dismissed = finding, unsettled, finding == nil && unsettled == nil && ctx.Err() == nil
	return finding != nil && finding.Confirmed
}

// confirm shrinks an example, and makes sure that the result was seen to break
// the property in a scenario other than the one that found it.
func (s *searcher) confirm(ctx context.Context, e example) (_ example, confirmed bool, _ error) {
	small, replayed := s.shrink(ctx, e)
	if small.RestsOnTiming && !s.virtual() {
		h, err := s.playAlone(ctx, small.history.Plan)
		small, confirmed = s.stillBreaks(small, h, err)
		return small, confirmed, err
	}
	for try := 0; !replayed && try < commandReplays; try++ {
		h, err := s.play(ctx, small.history.Plan)
		_, replayed = s.stillBreaks(small, h, err)
	}
	return small, replayed, nil
}

// stillBreaks returns the violation in h that is most like e's.
func (s *searcher) stillBreaks(e example, h *history.History, err error) (example, bool) {
	if err != nil {
		return e, false
	}
	violations := s.check(h)
	i := slices.IndexFunc(violations, func(v history.Violation) bool { return causeOf(v) == causeOf(e.Violation) })
	if i < 0 {
		i = slices.IndexFunc(violations, func(v history.Violation) bool { return v.Property == e.Property })
	}
	if i < 0 {
		return e, false
	}
	return example{violations[i], h}, true
}

// findings merges the cases that shrank to the same cause. It also counts those
// that were dismissed.
func (cs *cases) findings(onlyFirst bool) (findings []history.Finding, dismissed int) {
	for _, c := range cs.byCause {
		if c.finding != nil {
			c.finding.Seen = c.seen
			findings = append(findings, *c.finding)
		} else if c.dismissed {
			dismissed += c.seen
		}
	}
	rank := func(f history.Finding) int {
		place := slices.Index(history.Properties(), f.Property)
		if !f.Confirmed {
			place += len(history.Properties())
		}
		return place
	}
	slices.SortFunc(findings, func(a, b history.Finding) int {
		return cmp.Or(rank(a)-rank(b), simpler(a.History.Plan, b.History.Plan), cmp.Compare(a.Mistake.Name, b.Mistake.Name))
	})
	var merged []history.Finding
	for _, f := range findings {
		if i := slices.IndexFunc(merged, func(m history.Finding) bool { return causeOf(m.Violation) == causeOf(f.Violation) }); i >= 0 {
			merged[i].Seen += f.Seen
		} else if !onlyFirst || len(merged) == 0 {
			merged = append(merged, f)
		}
	}
	return merged, dismissed
}
