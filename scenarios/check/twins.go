package check

import (
	"fmt"
	"slices"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/scenarios/history"
)

// twins judges two actions with one text as a pair, since their requests cannot
// be told apart: they need two effects, and two different ids.
func twins(h *history.History) []history.Violation {
	stories := tell(h)
	a, b := stories[0], stories[1]
	effects := a.effects
	var violations []history.Violation
	broke := func(property history.Property, mistake history.Mistake, format string, args ...any) {
		violations = append(violations, history.Violation{
			Property: property,
			Action:   a.action,
			Summary:  fmt.Sprintf("%s and %s have the same text, and ", a.action, b.action) + fmt.Sprintf(format, args...),
			Mistake:  mistake,
			// Twins meet no other fault, so a shortfall rests on untouched actions.
			RestsOnTiming: property == history.NoLostAction,
		})
	}
	if len(effects) > 2 {
		broke(history.NoDuplicate, a.whyDuplicated(effects[0].Request, effects[2].Request), "were created %d times: %s", len(effects), ids(effects))
	}
	isEffect := func(id string) bool {
		return id == "" || slices.ContainsFunc(effects, func(e fakeprovider.Effect) bool { return e.ID == id })
	}
	bothSucceeded := a.last.State == history.Succeeded && b.last.State == history.Succeeded
	switch {
	case bothSucceeded && len(effects) < 2:
		broke(history.NoFalseSuccess, twinsMerged, "both were claimed to have succeeded, with %s", history.Count(len(effects), "effect"))
	case bothSucceeded && a.last.RemoteID != "" && a.last.RemoteID == b.last.RemoteID:
		broke(history.NoFalseSuccess, twinsMerged, "both were claimed to be %s", a.last.RemoteID)
	case bothSucceeded && (!isEffect(a.last.RemoteID) || !isEffect(b.last.RemoteID)):
		broke(history.NoFalseSuccess, wrongID, "were claimed to be %s and %s, but are %s", a.last.RemoteID, b.last.RemoteID, ids(effects))
	}
	if len(effects) < 2 && !a.anyCreate(disturbed) && !a.waitingOnClock() && !b.waitingOnClock() {
		broke(history.NoLostAction, twinsMerged, "had %s between them", history.Count(len(effects), "effect"))
	}
	return violations
}
