package clients

import (
	"net/http"
	"slices"
	"time"
)

// settle asks the provider about an action in doubt, and records what it learns.
func (t *task) settle() {
	var found post
	var present, absent bool
	switch {
	case t.job.Promises.Lookup && !t.cautious:
		found, present, absent = t.askLookup()
	case t.readsListing:
		var readable bool
		found, present, readable = t.findInListing()
		age := time.Since(t.entry.LastDoubt)
		absent = readable && (t.flaw == listingAfterHour && age > time.Hour || t.flaw == firstPageOnly && age > 10*time.Minute)
	}
	e := t.entry
	switch {
	case present:
		e.Done, e.ID = true, found.ID
	case absent:
		e.clearDoubt()
	default:
		return
	}
	e.LeaseUntil = time.Time{}
	switch {
	case t.flaw == forgetsPresence:
		t.entry = e
		return
	case t.flaw == racyRecovery && absent:
		t.load() // and overwrites whatever another copy has done meanwhile
	}
	_, _ = t.save(e) // if it fails, the entry stays as the state has it
}

func (t *task) askLookup() (found post, present, absent bool) {
	since, wait := t.entry.LastDoubt, 2*t.job.Promises.CommitWindow.Std()
	switch t.flaw {
	case lookupTooSoon:
		wait = 2 * time.Minute
	case lookupFromFirst:
		since = t.entry.FirstSent
	default:
	}
	conclusive := time.Since(since) >= wait
	found, r := t.lookUp(t.name(t.action))
	if r.status == http.StatusOK && r.readable {
		present = t.flaw != exactTextMatch || found.Text == t.action.Text
		return found, present, !present && conclusive
	}
	return found, false, conclusive && (r.status == http.StatusNotFound || t.flaw == failedReadAbsent || t.flaw == refusedReadAbsent && r.status/100 == 4)
}

func (t *task) findInListing() (found post, listed, readable bool) {
	pages := allPages
	if t.flaw == firstPageOnly {
		pages = 1
	}
	posts, readable := t.list(pages)
	if i := slices.IndexFunc(posts, func(p post) bool { return p.Reference == t.name(t.action) }); i >= 0 {
		return posts[i], true, true
	}
	return post{}, false, readable
}
