package clientkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Verdict is what a person decided about an action.
type Verdict string

const (
	// WasApplied says that the action happened. It becomes [Succeeded].
	WasApplied Verdict = "applied"
	// NotApplied says that it did not. It becomes [Pending], and this is the only
	// verdict that allows another attempt.
	NotApplied Verdict = "not-applied"
	// Abandoned gives up finding out. The action is never sent again, and stays
	// [Uncertain] if it was.
	Abandoned Verdict = "abandoned"
)

func (v Verdict) known() bool { return v == WasApplied || v == NotApplied || v == Abandoned }

// Decision is a person's word on an action.
type Decision struct {
	Verdict  Verdict   `json:"verdict"`
	Who      string    `json:"who"`
	Why      string    `json:"why"`
	Evidence string    `json:"evidence,omitempty"`
	RemoteID string    `json:"remote_id,omitempty"`
	At       time.Time `json:"at"` // set by the ledger
}

// Policy says when an uncertain action goes to a person, and what they must give.
type Policy struct {
	// Wait is the time from an action's last attempt until it needs review. Before
	// then it cannot be marked not applied, since its request may yet commit. Zero
	// means 15 minutes, and a negative value no wait.
	Wait time.Duration
	// Evidence, if set, says what a reviewer must give, such as "a link to the search
	// in the provider's dashboard". It is needed for every verdict but abandoned.
	Evidence string
	// RemoteID is whether marking an action applied needs the provider's id for it.
	RemoteID bool
}

// ErrUndecidable means that a decision was refused. The error's text says why.
var ErrUndecidable = errors.New("the decision was not recorded")

// longestNote bounds each text in a decision.
const longestNote = 4000

// due is when a person may rule the record's doubts out.
func (p Policy) due(r Record) time.Time {
	last := r.last()
	return cmp.Or(last.Ended, last.Deadline).Add(max(cmp.Or(p.Wait, 15*time.Minute), 0))
}

// NeedsReview reports whether a record is waiting for a person: it has been
// uncertain for as long as the policy says, or has a conflict that nobody has seen.
func (l *Ledger) NeedsReview(r Record) bool {
	return r.Disputed || r.State == Uncertain && r.verdict != Abandoned && !l.now().Before(l.Policy.due(r))
}

// Resolve records a decision about the record as the person saw it. If that has
// changed since, as when a late answer came, it returns [ErrStale].
func (l *Ledger) Resolve(ctx context.Context, key string, version int, d Decision) (Record, error) {
	r, err := l.Get(ctx, key)
	if err != nil {
		return r, err
	}
	if r.Version != version {
		return r, ErrStale
	}
	d.Who, d.Why, d.Evidence, d.RemoteID = strings.TrimSpace(d.Who), strings.TrimSpace(d.Why), strings.TrimSpace(d.Evidence), strings.TrimSpace(d.RemoteID)
	if objection := cmp.Or(l.objectToTiming(r, d.Verdict), l.Policy.objectToForm(d)); objection != "" {
		return r, fmt.Errorf("%w: %s", ErrUndecidable, objection)
	}
	return l.extend(ctx, r, Event{Type: decisionEvent, Verdict: d.Verdict, Who: d.Who, Why: d.Why, Evidence: d.Evidence, RemoteID: d.RemoteID})
}

// Verdicts lists what a person could decide about the record now.
func (l *Ledger) Verdicts(r Record) []Verdict {
	return slices.DeleteFunc([]Verdict{WasApplied, NotApplied, Abandoned}, func(v Verdict) bool { return l.objectToTiming(r, v) != "" })
}

func (l *Ledger) objectToTiming(r Record, verdict Verdict) string {
	now := l.now()
	switch {
	case r.Version == 0:
		return "the ledger has no such action"
	case r.InFlight(now):
		return "a request is still in flight; look again after " + r.last().Deadline.Format(time.RFC3339)
	case r.confirmed && (!r.Disputed || verdict != WasApplied):
		return "the provider has confirmed this action"
	case verdict == r.verdict && !r.Disputed, verdict == NotApplied && r.State == Pending:
		return "that would change nothing"
	case verdict == NotApplied && slices.ContainsFunc(r.Attempts, Attempt.inDoubt) && now.Before(l.Policy.due(r)):
		return "its request may yet take effect; the policy waits until " + l.Policy.due(r).Format(time.RFC3339)
	}
	return ""
}

func (p Policy) objectToForm(d Decision) string {
	switch {
	case !d.Verdict.known():
		return fmt.Sprintf("the verdict must be %s, %s or %s", WasApplied, NotApplied, Abandoned)
	case d.Who == "" || d.Why == "":
		return "say who decided, and why"
	case max(len(d.Who), len(d.Why), len(d.Evidence), len(d.RemoteID)) > longestNote:
		return fmt.Sprintf("keep each field within %d bytes", longestNote)
	case p.Evidence != "" && d.Evidence == "" && d.Verdict != Abandoned:
		return "give this evidence: " + p.Evidence
	case p.RemoteID && d.RemoteID == "" && d.Verdict == WasApplied:
		return "give the provider's id for it"
	case d.RemoteID != "" && d.Verdict != WasApplied:
		return "a provider's id goes only with the verdict applied"
	}
	return ""
}

func (r *Record) decide(e Event) {
	r.Decisions = append(slices.Clip(r.Decisions), Decision{e.Verdict, e.Who, e.Why, e.Evidence, e.RemoteID, e.At})
	r.verdict, r.Disputed = e.Verdict, false
	if !r.confirmed || r.RemoteID == "" {
		r.RemoteID = e.RemoteID
	}
	if e.Verdict == NotApplied {
		r.ruleOutAttempts("A person had marked it as not applied")
	}
}
