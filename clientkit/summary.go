package clientkit

import (
	"slices"
	"time"
)

// Summarize is for a store that compacts. It returns one event that can stand in
// for all of a key's, if the action was settled before the given time with no
// answer outstanding and no word from a person. The event has the last one's Seq,
// and keeps all that is needed never to send the action again.
func Summarize(events []Event, settledBefore time.Time) (summary Event, ok bool) {
	r, err := fold(events[0].Key, events)
	unanswered := slices.ContainsFunc(r.Attempts, func(a Attempt) bool { return a.Result == "" || a.ruledOutBy != "" })
	if err != nil || unanswered || len(r.Decisions)+len(r.Conflicts) > 0 || !r.Updated.Before(settledBefore) {
		return Event{}, false
	}
	summary = Event{
		Key: r.Key, Seq: r.Version, Type: summaryEvent, At: r.Updated, Destination: r.Destination, Label: r.Label,
		Fingerprint: r.fingerprint, Scope: r.Scope, RemoteID: r.RemoteID, Result: Applied,
	}
	if r.State == Failed {
		summary.Result, summary.Status = Rejected, r.last().Status
	}
	return summary, r.State == Succeeded || r.State == Failed
}

// IsSummary reports whether the event came from [Summarize], and so may be a
// key's first although its Seq is not 1.
func (e Event) IsSummary() bool { return e.Type == summaryEvent }
