package clientkit

import (
	"context"
	"errors"
	"iter"
	"time"
)

// Store keeps events durably. It knows nothing of their meaning, and must be
// safe for concurrent use.
type Store interface {
	// Append adds an event, durably, if its Seq is one more than that of the key's
	// last event, or 1 for a new key. Otherwise it returns [ErrStale]. This is the
	// atomic step that keeps two workers from both sending.
	Append(ctx context.Context, event Event) error
	// Events returns a key's events in order, or none for an unknown key.
	Events(ctx context.Context, key string) ([]Event, error)
	// All yields the events of each key in turn.
	All(ctx context.Context) iter.Seq2[[]Event, error]
}

// ErrStale means that a record changed after it was read.
var ErrStale = errors.New("the record has changed since it was read")

// Event is one entry in a ledger. Its JSON form is the stored format. It never
// holds a payload, a token or the text of an error.
type Event struct {
	Key  string    `json:"key"`
	Seq  int       `json:"seq"`
	Type string    `json:"event"`
	At   time.Time `json:"at"`

	// An intent.
	Destination string `json:"destination,omitempty"`
	Label       string `json:"label,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// Deadline is when the attempt's request is given up, sent or not.
	Deadline time.Time `json:"deadline,omitzero"`
	// KeyUntil and CommitWindow hold the promises as they were declared at the
	// time, since a promise declared later says nothing about this request.
	KeyUntil     time.Time     `json:"key_until,omitzero"`
	CommitWindow time.Duration `json:"commit_window_ns,omitempty"`

	// An outcome. Intent is the Seq of the intent that it answers.
	Intent  int       `json:"intent,omitempty"`
	Result  Result    `json:"result,omitempty"`
	Phase   string    `json:"phase,omitempty"`
	Status  int       `json:"status,omitempty"`
	Error   string    `json:"error,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`

	RemoteID string `json:"remote_id,omitempty"`

	// A decision.
	Verdict  Verdict `json:"verdict,omitempty"`
	Who      string  `json:"who,omitempty"`
	Why      string  `json:"why,omitempty"`
	Evidence string  `json:"evidence,omitempty"`

	// Scope is that of a guarded action, once it has ended.
	Scope string `json:"scope,omitempty"`
}

// The types of event.
const (
	intentEvent   = "intent"   // a request is about to leave
	outcomeEvent  = "outcome"  // how that request ended
	foundEvent    = "found"    // a read showed the effect
	absentEvent   = "absent"   // a lookup proved that no attempt so far had an effect
	decisionEvent = "decision" // a person's word
	endedEvent    = "ended"    // a guarded action's scope is over
	summaryEvent  = "summary"  // stands for all earlier events; see Summarize
)
