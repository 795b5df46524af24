package clientkit

import (
	"time"
)

// Promises are what a provider documents. None is assumed: with the zero value,
// an action in doubt is never sent again.
type Promises struct {
	// KeyRetention is the least time for which the provider recognises a repeated
	// key. Declare it only if Send passes the key on.
	KeyRetention time.Duration
	// CommitWindow is the longest time from a request's arrival to its effect.
	// Declare it only if Lookup sees every effect at once.
	CommitWindow time.Duration
}

// keyUntil is the last moment at which a repeat of a request sent at start may
// arrive. The margin covers clocks that disagree.
func (p Promises) keyUntil(start time.Time) time.Time {
	if p.KeyRetention <= 0 {
		return time.Time{}
	}
	return start.Add(p.KeyRetention - p.KeyRetention/20)
}

// keyCovers reports whether a request that leaves now and arrives by deadline
// would be recognised as a repeat of every attempt in doubt. Retention counts
// from the first of them: a repeat does not extend it.
func (p Promises) keyCovers(r Record, deadline time.Time) bool {
	for _, a := range r.Attempts {
		if a.inDoubt() && (deadline.After(a.keyUntil) || deadline.After(p.keyUntil(a.Started))) {
			return false
		}
	}
	return true
}

// provesAbsence reports whether no attempt in doubt can still commit at now, so
// that a lookup which starts then and finds nothing settles them all.
func (p Promises) provesAbsence(r Record, now time.Time) bool {
	for _, a := range r.Attempts {
		if !a.inDoubt() {
			continue
		}
		if a.commitWindow <= 0 || p.CommitWindow <= 0 {
			return false
		}
		lastArrival := a.Deadline
		if a.Ended.After(lastArrival) { // its Send ignored the deadline
			lastArrival = a.Ended
		}
		window := max(a.commitWindow, p.CommitWindow)
		if now.Before(lastArrival.Add(window + max(time.Minute, window/10))) {
			return false
		}
	}
	return true
}
