package history

import (
	"time"

	"github.com/onceproof/onceproof/faults"
)

// Property is something that must hold in every scenario.
type Property string

// The properties.
const (
	NoDuplicate    Property = "no-duplicate"
	NoFalseSuccess Property = "no-false-success"
	NoFalseFailure Property = "no-false-failure"
	NoLostAction   Property = "no-lost-action"
	StatesDistinct Property = "states-distinct"
	NoStuckAction  Property = "no-stuck-action"
)

// Properties lists every property, the gravest first.
func Properties() []Property {
	return []Property{NoDuplicate, NoFalseSuccess, NoFalseFailure, NoLostAction, StatesDistinct, NoStuckAction}
}

// Violation is one property broken for one action in one history.
type Violation struct {
	Property Property
	Action   string
	// Run is the run in which it showed, or 0 if it is about how things ended.
	Run     int
	Summary string
	Mistake Mistake
	// RestsOnTiming is whether a busy machine could have caused it: it assumes
	// that an answer which the harness sent at once also arrived at once.
	RestsOnTiming bool
}

// Mistake is the likely reason for a violation.
type Mistake struct {
	// Name is short and fixed. Violations that share it share a cause.
	Name string
	// What and Fix are a sentence each.
	What string
	Fix  string
}

// Finding is one cause of violations, with the smallest history that shows it.
type Finding struct {
	Violation
	History History
	// Confirmed is whether playing the plan again broke the same property.
	Confirmed bool
	// Seen counts the scenarios of the search that showed this cause.
	Seen int
}

// Verdict is the outcome of a gate.
type Verdict string

// The verdicts.
const (
	Pass  Verdict = "pass"
	Fail  Verdict = "fail"
	Error Verdict = "error" // nothing can be said
)

// Stage says how much of one part of the search was played.
type Stage struct {
	// Name completes "N plans ...", as in "of up to 2 faults".
	Name  string
	Plans int
	// Providers are those that it was played against.
	Providers []string
	// Listed is whether the stage is a fixed list, not a sample; Complete is
	// whether the whole list was played.
	Listed   bool
	Complete bool
}

// Problem is the reason why nothing can be said.
type Problem struct {
	Message string // the cause and the fix
	Output  string // the end of what the job printed
	// Plan brings the problem about, where a fault was needed for it.
	Plan *faults.Plan
	// Hung is whether the problem is a run that did not end.
	Hung bool
}

func (p *Problem) Error() string { return p.Message }

// Result is what a gate or a replay found. Its size does not grow with the
// number of scenarios.
type Result struct {
	Seed      uint64
	Providers []string
	Clock     Clock
	Checked   []Property
	Without   []faults.Kind
	Elapsed   time.Duration

	Scenarios int
	Runs      int
	Stages    []Stage
	// Fired counts, for each kind of fault that applies, the times it fired.
	Fired map[faults.Kind]int
	// Actions counts those of all scenarios; Uncertain, those left for a person.
	Actions   int
	Uncertain int

	Findings   []Finding
	NotChecked []string
	Problem    *Problem
	// Replayed is the history of a replay.
	Replayed *History
}

// Verdict is Fail if any property was broken, even in a search that was cut short.
func (r *Result) Verdict() Verdict {
	switch {
	case len(r.Findings) > 0:
		return Fail
	case r.Problem != nil || r.Scenarios == 0:
		return Error
	default:
		return Pass
	}
}
