// Package history holds what happened in a scenario, and what was concluded
// from it, as plain data.
package history

import (
	"slices"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
)

// Clock says how a job learns the time.
type Clock string

// The clocks.
const (
	Virtual  Clock = "virtual"  // a Go function in a synctest bubble
	Faketime Clock = "faketime" // libfaketime shifts and speeds up the job's own clock
	Env      Clock = "env"      // the job reads SIMULATE_NOW
	Real     Clock = "real"     // the job cannot see time jump
)

// Jumps reports whether the job sees the gaps between runs.
func (c Clock) Jumps() bool { return c != Real }

// State is what a job says became of an action.
type State string

// The states.
const (
	Succeeded State = "succeeded"
	Failed    State = "failed"    // it certainly has not happened
	Uncertain State = "uncertain" // it may have happened
	Pending   State = "pending"   // the job will get to it
)

// Known reports whether s is one of the four states.
func (s State) Known() bool {
	return s == Succeeded || s == Failed || s == Uncertain || s == Pending
}

// Claim is a job's word on one action.
type Claim struct {
	Action   string
	State    State
	RemoteID string
}

// History is everything that happened in one scenario.
type History struct {
	Plan     faults.Plan
	Clock    Clock
	Promises map[string]fakeprovider.Promises // by provider
	// Silent is whether the job makes no claims when nothing goes wrong.
	Silent bool
	// Runs holds the plan's runs, then the closing ones. Run n is Runs[n-1].
	Runs []Run
	fakeprovider.Record
}

// Run is one run of the job, as the plan counts them.
type Run struct {
	Gap     faults.Duration // how far the clock jumped before it
	Closing bool
	Started time.Time
	Ended   time.Time
	// Copies has one entry, or two under an overlap. Copies share a provider
	// address, so requests are told apart by run but not by copy.
	Copies []Copy
	// Writes are those to the job's own store, where the harness can see it.
	Writes []Write
}

// Copy is one start of the job.
type Copy struct {
	Ended      time.Time
	Killed     bool
	ExitStatus int
	Claims     []Claim // the last for each action, in the order first made
	// Misworded is a line that named an action with a state that does not exist.
	Misworded string
	Output    string // the end of whatever else it printed
}

// Write is one write to the job's own store.
type Write struct {
	// Action is the action that the write's key names, if it names one.
	Action string
	// Fault is the zero Fault for a write that nothing disturbed.
	Fault faults.Fault
	// After counts the scenario's requests that came before it.
	After int
}

// Add records a claim, in place of any earlier one on the same action.
func (c *Copy) Add(claim Claim) {
	if i := slices.IndexFunc(c.Claims, func(old Claim) bool { return old.Action == claim.Action }); i >= 0 {
		c.Claims[i] = claim
		return
	}
	c.Claims = append(c.Claims, claim)
}

// Killed reports whether the harness ended the run.
func (r *Run) Killed() bool {
	return slices.ContainsFunc(r.Copies, func(c Copy) bool { return c.Killed })
}

// Overlapped reports whether two copies of the job ran.
func (r *Run) Overlapped() bool { return len(r.Copies) > 1 }

// Claim returns the run's claim on an action. Where two copies disagree, the
// one that knew more speaks for both: the other could not have known it yet.
func (r *Run) Claim(action string) (claim Claim, made bool) {
	byKnowledge := []State{Pending, Uncertain, Failed, Succeeded}
	for _, c := range r.Copies {
		for _, next := range c.Claims {
			if next.Action == action && slices.Index(byKnowledge, next.State) > slices.Index(byKnowledge, claim.State) {
				claim, made = next, true
			}
		}
	}
	return claim, made
}

// LastClaim returns the job's last word on an action and the number of the run
// that gave it, or the zero Claim and 0.
func (h *History) LastClaim(action string) (Claim, int) {
	for i := len(h.Runs) - 1; i >= 0; i-- {
		if claim, made := h.Runs[i].Claim(action); made {
			return claim, i + 1
		}
	}
	return Claim{}, 0
}

// EffectsOf returns an action's effects. Those of twins all count as the first's.
func (h *History) EffectsOf(action string) []fakeprovider.Effect {
	var effects []fakeprovider.Effect
	for _, effect := range h.Effects {
		if effect.Action == action {
			effects = append(effects, effect)
		}
	}
	return effects
}

// Starts counts how often the job was started.
func (h *History) Starts() int {
	starts := 0
	for _, run := range h.Runs {
		starts += len(run.Copies)
	}
	return starts
}

// Unfired lists the plan's faults that changed nothing, and so tested nothing.
func (h *History) Unfired() []fakeprovider.Firing {
	var unfired []fakeprovider.Firing
	for run, f := range h.Plan.All() {
		if !h.DidFire(run, f) {
			unfired = append(unfired, fakeprovider.Firing{Run: run, Fault: f})
		}
	}
	return unfired
}

// DidFire reports whether one of the plan's faults changed anything.
func (h *History) DidFire(run int, f faults.Fault) bool {
	return slices.Contains(h.Fired, fakeprovider.Firing{Run: run, Fault: f})
}
