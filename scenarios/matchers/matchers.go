// Package matchers holds Gomega matchers for the results and histories that the
// scenarios package returns. A failed match prints the timeline.
package matchers

import (
	"fmt"
	"slices"

	"github.com/onsi/gomega/types"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/reports"
	"github.com/onceproof/onceproof/scenarios/check"
	"github.com/onceproof/onceproof/scenarios/history"
)

// Pass matches a result in which something was tested and every check held.
func Pass() types.GomegaMatcher {
	return matcher[*history.Result]{
		expectation: "pass",
		holds:       func(r *history.Result) bool { return r.Verdict() == history.Pass },
		tell: func(r *history.Result) string {
			report := reports.Report{Result: r, FindingsOnly: true}
			return fmt.Sprintf("seed %d\n%s%s", r.Seed, report.Text(), report.ProblemText())
		},
	}
}

// BeSafe matches a history that breaks no property, no-stuck-action aside.
func BeSafe() types.GomegaMatcher {
	return onHistory("break no property", func(h *history.History) bool { return len(check.History(h, check.Options{})) == 0 })
}

// Break matches a history that breaks the property.
func Break(property history.Property) types.GomegaMatcher {
	return onHistory("break "+string(property), func(h *history.History) bool {
		return slices.ContainsFunc(violations(h), func(v history.Violation) bool { return v.Property == property })
	})
}

// HaveEffects matches a history in which the provider really created so many
// objects for the action.
func HaveEffects(action string, count int) types.GomegaMatcher {
	return onHistory(fmt.Sprintf("have %s for %s", history.Count(count, "effect"), action), func(h *history.History) bool {
		return len(h.EffectsOf(action)) == count
	})
}

// EndAs matches a history in which the job's last claim on the action is state.
func EndAs(action string, state history.State) types.GomegaMatcher {
	return onHistory(fmt.Sprintf("end with %s claimed as %s", action, state), func(h *history.History) bool {
		claim, _ := h.LastClaim(action)
		return claim.State == state
	})
}

// HaveFired matches a history in which a fault of that kind changed something.
func HaveFired(kind faults.Kind) types.GomegaMatcher {
	return onHistory("have fired "+string(kind), func(h *history.History) bool {
		return slices.ContainsFunc(h.Fired, func(f fakeprovider.Firing) bool { return f.Fault.Kind == kind })
	})
}

func violations(h *history.History) []history.Violation {
	return check.History(h, check.Options{RequireProgress: true})
}

func onHistory(expectation string, holds func(*history.History) bool) types.GomegaMatcher {
	return matcher[*history.History]{expectation, holds, func(h *history.History) string {
		text := reports.TimelineText(h)
		for _, v := range violations(h) {
			text += fmt.Sprintf("It breaks %s: %q\n", v.Property, v.Summary)
		}
		return text
	}}
}

// matcher tells its subject in words, since Gomega's dump of one would run to pages.
type matcher[T comparable] struct {
	expectation string
	holds       func(T) bool
	tell        func(T) string
}

func (m matcher[T]) Match(actual any) (bool, error) {
	var none T
	subject, ok := actual.(T)
	if !ok || subject == none {
		return false, fmt.Errorf("this matcher needs a %T that is not nil, and got a %T", none, actual)
	}
	return m.holds(subject), nil
}

func (m matcher[T]) FailureMessage(actual any) string {
	return fmt.Sprintf("Expected this to %s:\n%s", m.expectation, m.tell(actual.(T)))
}

func (m matcher[T]) NegatedFailureMessage(actual any) string {
	return fmt.Sprintf("Expected this not to %s:\n%s", m.expectation, m.tell(actual.(T)))
}
