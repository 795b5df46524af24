package clientkit

import (
	"context"
	"fmt"
	"slices"
)

// Listed is one object in a provider's listing.
type Listed struct {
	RemoteID string `json:"remote_id"`
	// Key is the action's key, where the object shows it.
	Key string `json:"key,omitempty"`
}

// Divergence is where a ledger and a listing differ. A listing may be stale or
// partial, so these are things to look at, and prove nothing.
type Divergence struct {
	// Settled were in doubt until the listing showed them.
	Settled []Record `json:"settled"`
	// NotListed have succeeded, yet the listing lacks them.
	NotListed []Record `json:"not_listed"`
	// NotOurs were made by no attempt in the ledger.
	NotOurs []Listed `json:"not_ours"`
	// ListedTwice holds the ids of each key that has more than one object.
	ListedTwice map[string][]string `json:"listed_twice"`
}

// Reconcile compares the destination's records with a listing. Presence settles
// a doubt. Absence settles nothing, and nothing is ever sent.
func (s *Sender) Reconcile(ctx context.Context, listing []Listed) (Divergence, error) {
	idsOf, listed := map[string][]string{}, map[string]bool{}
	for _, object := range listing {
		// Pages that shift while they are read show one object twice.
		if object.Key != "" && !slices.Contains(idsOf[object.Key], object.RemoteID) {
			idsOf[object.Key] = append(idsOf[object.Key], object.RemoteID)
		}
		listed[object.RemoteID] = true
	}

	d := Divergence{ListedTwice: map[string][]string{}}
	ours, destination := map[string]bool{}, s.destination()
	type sighting struct {
		record   Record
		remoteID string
	}
	var doubted []sighting
	for r, err := range s.Ledger.All(ctx) {
		if err != nil {
			return d, err
		}
		if r.Destination != destination || !r.mayHaveHappened() {
			continue
		}
		ids := idsOf[r.Key]
		// An id that only a person has given counts if the listing has it.
		if r.RemoteID != "" && !slices.Contains(ids, r.RemoteID) && (len(ids) > 0 && r.confirmed || listed[r.RemoteID]) {
			ids = append([]string{r.RemoteID}, ids...)
		}
		for _, id := range ids {
			ours[id] = true
		}
		if len(ids) > 1 {
			d.ListedTwice[r.Key] = ids
		}
		if len(ids) > 0 && !r.confirmed {
			doubted = append(doubted, sighting{r, ids[0]})
		} else if len(ids) == 0 && r.State == Succeeded {
			d.NotListed = append(d.NotListed, r)
		}
	}
	for _, object := range listing {
		if !ours[object.RemoteID] {
			ours[object.RemoteID] = true
			d.NotOurs = append(d.NotOurs, object)
		}
	}
	// Writes wait for the scan to end, since a store may have only one connection.
	for _, seen := range doubted {
		r, err := s.Ledger.found(ctx, seen.record, seen.remoteID)
		if err != nil {
			return d, fmt.Errorf("settle %q: %w", r.Key, err)
		}
		d.Settled = append(d.Settled, r)
	}
	return d, nil
}

// mayHaveHappened counts attempts that were ruled out, since whoever did that
// may have been wrong.
func (r *Record) mayHaveHappened() bool {
	return r.confirmed || slices.ContainsFunc(r.Attempts, func(a Attempt) bool { return a.Result == "" || a.Result == Unknown })
}
