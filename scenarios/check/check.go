// Package check judges a history against the properties, and names the likely
// mistake behind each violation. It goes by what happened, never by the plan.
package check

import (
	"github.com/onceproof/onceproof/scenarios/history"
)

// Options selects the properties that are not always checked.
type Options struct {
	RequireProgress bool
}

// rules finds the first way in which an action breaks each property.
var rules = map[history.Property]func(*story) *history.Violation{
	history.NoDuplicate:    (*story).duplicate,
	history.NoFalseSuccess: (*story).falseSuccess,
	history.NoFalseFailure: (*story).falseFailure,
	history.NoLostAction:   (*story).lost,
	history.StatesDistinct: (*story).blurred,
	history.NoStuckAction:  (*story).stuck,
}

// Properties lists the properties that [History] checks with these options.
func (o Options) Properties() []history.Property {
	all := history.Properties()
	if o.RequireProgress {
		return all
	}
	return all[:len(all)-1]
}

// History returns the violations in a finished scenario, the gravest first: at
// most one for each property and action.
func History(h *history.History, options Options) []history.Violation {
	if h.Plan.HasTwins() {
		return twins(h)
	}
	stories := tell(h)
	var violations []history.Violation
	for _, property := range options.Properties() {
		for _, s := range stories {
			if v := rules[property](s); v != nil {
				v.Property, v.Action = property, s.action
				violations = append(violations, *v)
			}
		}
	}
	return violations
}
