package clientkit

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Record is what a ledger knows about one action.
type Record struct {
	Key         string    `json:"key"`
	Destination string    `json:"destination"`
	Label       string    `json:"label,omitempty"`
	State       State     `json:"state"`
	RemoteID    string    `json:"remote_id,omitempty"`
	Attempts    []Attempt `json:"attempts"`
	// Version counts the record's events. It is 0 for a key that was never used.
	Version int `json:"version"`

	fingerprint string
	confirmed   bool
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
	// ruledOut is set once the attempt is known, other than by its own answer,
	// to have had no effect.
	ruledOut bool
}

func (a Attempt) inDoubt() bool { return (a.Result == "" || a.Result == Unknown) && !a.ruledOut }

// fold works a record out from its events.
func fold(key string, events []Event) (Record, error) {
	r := Record{Key: key, State: Pending}
	for _, event := range events {
		if err := r.apply(event); err != nil {
			return Record{Key: key, State: Uncertain}, err
		}
	}
	return r, nil
}

func (r *Record) apply(e Event) error {
	// Records are handed out by value, and those must not change.
	r.Attempts = slices.Clone(r.Attempts)
	switch e.Type {
	case intentEvent:
		r.Destination, r.Label, r.fingerprint = e.Destination, e.Label, e.Fingerprint
		r.Attempts = append(r.Attempts, Attempt{Started: e.At, Deadline: e.Deadline, seq: e.Seq, keyUntil: e.KeyUntil, commitWindow: e.CommitWindow})
	case outcomeEvent:
		a := r.attempt(e.Intent)
		if a == nil || !slices.Contains([]Result{Applied, Refused, Rejected, Unknown}, e.Result) {
			return fmt.Errorf("event %d of %q is an outcome with no intent or no known result; the ledger is damaged", e.Seq, e.Key)
		}
		a.Ended, a.Result, a.Phase, a.Status, a.Error, a.retryAt = e.At, e.Result, e.Phase, e.Status, e.Error, e.RetryAt
		if e.Result == Applied {
			r.confirm(e.RemoteID)
		}
	case foundEvent:
		r.confirm(e.RemoteID)
	case absentEvent:
		r.ruleOutAttempts()
	default:
		return fmt.Errorf("event %d of %q has the unknown type %q; the ledger is damaged, or a newer version wrote it", e.Seq, e.Key, e.Type)
	}
	r.Version, r.State = e.Seq, r.state()
	return nil
}

func (r *Record) attempt(seq int) *Attempt {
	if i := slices.IndexFunc(r.Attempts, func(a Attempt) bool { return a.seq == seq }); i >= 0 {
		return &r.Attempts[i]
	}
	return nil
}

func (r *Record) confirm(remoteID string) {
	r.confirmed, r.RemoteID = true, cmp.Or(r.RemoteID, remoteID)
}

func (r *Record) ruleOutAttempts() {
	for i := range r.Attempts {
		r.Attempts[i].ruledOut = true
	}
}

func (r *Record) state() State {
	switch {
	case r.confirmed:
		return Succeeded
	// A refusal speaks for its own request. It never clears an earlier doubt.
	case slices.ContainsFunc(r.Attempts, Attempt.inDoubt):
		return Uncertain
	case r.last().Result == Rejected:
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
