package clientkit

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Record is what a ledger knows about one action.
type Record struct {
	Key         string     `json:"key"`
	Destination string     `json:"destination"`
	Label       string     `json:"label,omitempty"`
	State       State      `json:"state"`
	RemoteID    string     `json:"remote_id,omitempty"`
	Attempts    []Attempt  `json:"attempts"`
	Decisions   []Decision `json:"decisions,omitempty"`
	// Conflicts says how the provider has contradicted a person, a lookup or itself.
	Conflicts []string `json:"conflicts,omitempty"`
	// Disputed is whether a conflict has come up since the last decision.
	Disputed bool `json:"disputed,omitempty"`
	// Scope is that of a guarded action, once [Guard.End] was called for it.
	Scope   string    `json:"scope,omitempty"`
	Updated time.Time `json:"updated,omitzero"`
	// Version counts the record's events. It is 0 for a key that was never used.
	Version int `json:"version"`

	fingerprint string
	// confirmed is the provider's word that the action happened, not a person's.
	confirmed bool
	// verdict is that of the last decision, until another attempt follows it.
	verdict Verdict
}

// Result is what one attempt is known to have done.
type Result string

// The results. An attempt with none is in flight, or its worker died.
const (
	Applied  Result = "applied"  // it took effect
	Refused  Result = "refused"  // it had no effect, for a reason that passes
	Rejected Result = "rejected" // it had no effect, and a repeat would have none
	Unknown  Result = "unknown"  // it may have taken effect
)

// Attempt is one request.
type Attempt struct {
	Started  time.Time `json:"started"`
	Deadline time.Time `json:"deadline"`
	Ended    time.Time `json:"ended,omitzero"`
	Result   Result    `json:"result,omitempty"`
	// Phase is how far it got: connect, send or response.
	Phase  string `json:"phase,omitempty"`
	Status int    `json:"status,omitempty"`
	// Error is the kind of error, such as timeout or reset, and never its text.
	Error string `json:"error,omitempty"`

	seq          int
	keyUntil     time.Time
	commitWindow time.Duration
	retryAt      time.Time
	// ruledOutBy says what showed, other than its own answer, that the attempt had
	// no effect.
	ruledOutBy string
}

func (a Attempt) inDoubt() bool { return (a.Result == "" || a.Result == Unknown) && a.ruledOutBy == "" }

// fold works a record out from its events.
func fold(key string, events []Event) (Record, error) {
	return Record{Key: key}.after(events...)
}

// after returns the record as further events leave it.
func (r Record) after(events ...Event) (Record, error) {
	r.Attempts = slices.Clone(r.Attempts) // a record that was handed out must not change
	for _, event := range events {
		if err := r.apply(event); err != nil {
			return Record{Key: r.Key, State: Uncertain}, err
		}
	}
	r.State = r.state()
	return r, nil
}

func (r *Record) apply(e Event) error {
	switch e.Type {
	case intentEvent:
		r.Destination, r.Label, r.fingerprint = e.Destination, e.Label, e.Fingerprint
		r.verdict = ""
		r.Attempts = append(r.Attempts, Attempt{Started: e.At, Deadline: e.Deadline, seq: e.Seq, keyUntil: e.KeyUntil, commitWindow: e.CommitWindow})
	case outcomeEvent:
		a := r.attempt(e.Intent)
		if a == nil || !slices.Contains([]Result{Applied, Refused, Rejected, Unknown}, e.Result) {
			return fmt.Errorf("event %d of %q is an outcome with no intent or no known result; the ledger is damaged", e.Seq, e.Key)
		}
		a.Ended, a.Result, a.Phase, a.Status, a.Error, a.retryAt = e.At, e.Result, e.Phase, e.Status, e.Error, e.RetryAt
		if e.Result == Applied {
			r.confirm(e.RemoteID, a.ruledOutBy)
		} else if r.verdict == WasApplied && !r.mayHaveHappened() {
			r.conflict("A person had marked it as applied, and the provider then answered that it had refused the request.")
		}
	case foundEvent:
		r.confirm(e.RemoteID, r.allRuledOutBy())
	case absentEvent:
		r.ruleOutAttempts("A lookup had shown it to be absent")
	case decisionEvent:
		if !e.Verdict.known() {
			return fmt.Errorf("event %d of %q has the unknown verdict %q; the ledger is damaged", e.Seq, e.Key, e.Verdict)
		}
		r.decide(e)
	case endedEvent:
		r.Scope, r.Destination, r.Label = e.Scope, cmp.Or(r.Destination, e.Destination), cmp.Or(r.Label, e.Label)
	case summaryEvent:
		r.Destination, r.Label, r.fingerprint, r.Scope, r.RemoteID = e.Destination, e.Label, e.Fingerprint, e.Scope, e.RemoteID
		r.Attempts, r.confirmed = []Attempt{{Started: e.At, Deadline: e.At, Ended: e.At, Result: e.Result, Status: e.Status}}, e.Result == Applied
	default:
		return fmt.Errorf("event %d of %q has the unknown type %q; the ledger is damaged, or a newer version wrote it", e.Seq, e.Key, e.Type)
	}
	r.Version, r.Updated = e.Seq, e.At
	return nil
}

func (r *Record) attempt(seq int) *Attempt {
	if i, found := slices.BinarySearchFunc(r.Attempts, seq, func(a Attempt, seq int) int { return a.seq - seq }); found {
		return &r.Attempts[i]
	}
	return nil
}

// confirm takes the provider's word. ruledOutBy is what had said otherwise, if
// anything had.
func (r *Record) confirm(remoteID, ruledOutBy string) {
	if ruledOutBy != "" {
		r.conflict(ruledOutBy + ", and the provider then confirmed it.")
	}
	if remoteID != "" && r.RemoteID != "" && remoteID != r.RemoteID {
		r.conflict(fmt.Sprintf("It was recorded as %s, and the provider then confirmed it as %s. There may be two.", r.RemoteID, remoteID))
	}
	r.confirmed, r.RemoteID = true, cmp.Or(remoteID, r.RemoteID)
}

func (r *Record) conflict(text string) {
	r.Conflicts, r.Disputed = append(slices.Clip(r.Conflicts), text), true
}

func (r *Record) ruleOutAttempts(by string) {
	for i, a := range r.Attempts {
		if a.inDoubt() {
			r.Attempts[i].ruledOutBy = by
		}
	}
}

// allRuledOutBy returns what ruled out the last doubt, unless one remains.
func (r *Record) allRuledOutBy() (by string) {
	for _, a := range r.Attempts {
		if a.inDoubt() {
			return ""
		}
		by = cmp.Or(a.ruledOutBy, by)
	}
	return by
}

func (r *Record) state() State {
	switch {
	case r.confirmed, r.verdict == WasApplied:
		return Succeeded
	// A refusal speaks for its own request. It never clears an earlier doubt.
	case slices.ContainsFunc(r.Attempts, Attempt.inDoubt):
		return Uncertain
	case r.verdict == Abandoned, r.last().Result == Rejected && r.verdict != NotApplied:
		return Failed
	default:
		return Pending
	}
}

// last returns the latest attempt, or the zero Attempt.
func (r *Record) last() Attempt {
	if len(r.Attempts) == 0 {
		return Attempt{}
	}
	return r.Attempts[len(r.Attempts)-1]
}

// InFlight reports whether a worker may still be waiting for an answer at now.
func (r Record) InFlight(now time.Time) bool {
	last := r.last()
	return last.Result == "" && now.Before(last.Deadline)
}

// String says how the attempt ended, for a reviewer.
func (a Attempt) String() string {
	how := a.Error + " in the " + a.Phase + " phase"
	if a.Status != 0 {
		how = fmt.Sprint("status ", a.Status)
	}
	var text string
	switch {
	case a.Result == "":
		text = "no answer was recorded: it is in flight, or its worker died"
	case a.Result == Applied:
		return "applied"
	case a.Result == Unknown:
		text = "outcome unknown: " + how
	case a.Phase == "": // compacted
		return "no effect"
	default:
		return "no effect: " + how
	}
	if a.ruledOutBy != "" {
		text += ". " + a.ruledOutBy
	}
	return text
}
