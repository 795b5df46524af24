package clients

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// entry is what a design stores about one action.
type entry struct {
	Done     bool   `json:",omitempty"`
	ID       string `json:",omitempty"`
	Rejected bool   `json:",omitempty"`
	Dropped  bool   `json:",omitempty"`
	Attempts int
	// FirstSent is the first attempt ever. FirstDoubt and LastDoubt span those
	// that may have had an effect, and are zero if none may.
	FirstSent  time.Time `json:",omitzero"`
	FirstDoubt time.Time `json:",omitzero"`
	LastDoubt  time.Time `json:",omitzero"`
	// LeaseUntil is set while a request is open, or the job backs off.
	LeaseUntil time.Time `json:",omitzero"`
}

func (e *entry) inDoubt() bool { return !e.FirstDoubt.IsZero() }
func (e *entry) clearDoubt()   { e.FirstDoubt, e.LastDoubt = time.Time{}, time.Time{} }

func (e *entry) state() history.State {
	switch {
	case e.Done:
		return history.Succeeded
	case e.inDoubt():
		return history.Uncertain
	case e.Rejected:
		return history.Failed
	default:
		return history.Pending
	}
}

// task is one action in one run.
type task struct {
	*worker
	action play.Action
	entry  entry
	stored []byte // entry, as the state last held it
}

func (t *task) load() {
	t.entry, t.stored = entry{}, t.job.State.Get(t.name(t.action))
	_ = json.Unmarshal(t.stored, &t.entry) // nothing is stored for a new action
	if t.flaw == forgetsAfterDays && time.Since(t.entry.FirstSent) > 48*time.Hour {
		t.entry = entry{}
	}
}

// save stores e unless another copy has changed the entry. If it does not, the
// task goes on from what the state holds.
func (t *task) save(e entry) (saved bool, err error) {
	next, _ := json.Marshal(e)
	switch t.flaw {
	case noMemory:
		saved = true
	case noAtomicClaim:
		err = t.job.State.Put(t.name(t.action), next)
		saved = err == nil
	default:
		saved, err = t.job.State.Swap(t.name(t.action), t.stored, next)
	}
	if saved {
		t.entry, t.stored = e, next
	} else {
		t.load()
	}
	return saved, err
}

func (t *task) advance() {
	t.load()
	if t.flaw == gatesOnListing {
		found, listed, readable := t.findInListing()
		if !readable {
			return
		}
		if t.entry = (entry{Done: listed, ID: found.ID}); listed {
			return
		}
	}
	for try := range 3 {
		if try > 0 {
			if t.oneTry {
				return
			}
			time.Sleep(time.Duration(try) * time.Second)
		}
		if !t.maySend() || !t.send() || t.entry.Done {
			return
		}
	}
}

func (t *task) maySend() bool {
	e := &t.entry
	switch {
	case e.Done, e.Dropped, time.Now().Before(e.LeaseUntil):
		return false
	case t.flaw == shortLease && !e.LeaseUntil.IsZero():
		e.clearDoubt()
	case e.inDoubt() && !t.keyCovers():
		t.settle()
	}
	return !e.Done && !e.Rejected && !time.Now().Before(e.LeaseUntil) && (!e.inDoubt() || t.keyCovers()) && (t.perRun == 0 || t.sent < t.perRun)
}

// send claims the action, makes one request and records how it ended. It
// reports whether all of that was done.
func (t *task) send() bool {
	now := time.Now()
	before := t.entry
	before.Attempts++
	before.FirstSent, before.LeaseUntil = cmp.Or(before.FirstSent, now), time.Time{}
	doubted := before
	doubted.FirstDoubt, doubted.LastDoubt = cmp.Or(before.FirstDoubt, now), now

	intent := doubted
	intent.LeaseUntil, intent.Done = now.Add(requestTimeout+time.Second), t.flaw == successEarly
	if t.flaw == shortLease {
		intent.LeaseUntil = now.Add(5 * time.Second)
	}
	if t.flaw != intentLate {
		if saved, err := t.save(intent); !saved && (err == nil || t.flaw != ignoresWriteError) {
			return false
		}
	}
	if t.perRun > 0 {
		t.sent++
	}
	draft := post{Text: t.action.Text, Reference: t.name(t.action)}
	if t.flaw == changingPayload && t.usesKeys() {
		draft.Text += now.Format(" 15:04:05")
	}
	id, r := t.create(draft, t.key(before.Attempts), t.flaw == hiddenResend)
	saved, _ := t.save(t.outcome(before, doubted, id, r))
	return saved
}

// outcome returns the entry that follows a response, given the entry as it would
// be if the request had no effect, and if it may have had one.
func (t *task) outcome(before, doubted entry, id string, r response) entry {
	switch {
	case r.status/100 == 2 && (r.readable || t.flaw != resendOnGarbled):
		before.Done, before.ID = true, id
		return before
	case r.status == http.StatusUnprocessableEntity, r.status == http.StatusBadRequest:
		if before.Rejected = true; t.flaw == changingPayload {
			before.clearDoubt()
		}
		return before
	case t.flaw == authAsFailed && r.status == http.StatusUnauthorized:
		return entry{Rejected: true}
	case r.status == http.StatusTooManyRequests, r.status == http.StatusUnauthorized:
		if t.flaw == refusalClears {
			before.clearDoubt()
		}
		if t.backsOff {
			before.LeaseUntil = time.Now().Add(3 * time.Hour)
		}
		before.Dropped = t.flaw == dropsOnRateLimit && r.status == http.StatusTooManyRequests && !before.inDoubt()
		return before
	case t.flaw == resendOnTimeout && r.timedOut,
		t.flaw == resendOnReset && r.status == 0 && !r.timedOut,
		t.flaw == resendOnProxyPage && r.status == http.StatusServiceUnavailable && !r.readable,
		t.flaw == resendOn5xx && r.status >= 500,
		t.flaw == resendOnGarbled && r.status/100 == 2:
		return before
	case t.flaw == unknownAsFailed, t.flaw == conflictAsFailed && r.status == http.StatusConflict:
		return entry{Rejected: true}
	default:
		doubted.Done = t.flaw == unknownAsDone
		return doubted
	}
}

func (t *task) usesKeys() bool {
	return t.flaw == keyWhereIgnored || !t.cautious && t.job.Promises.KeyRetention > 0
}

func (t *task) key(attempt int) string {
	name := t.name(t.action)
	switch {
	case !t.usesKeys() && t.flaw != hiddenResend:
		return ""
	case t.flaw == keyPerAttempt:
		return fmt.Sprint(name, "-", attempt)
	case t.flaw == keyPerProcess:
		return fmt.Sprint(name, "-", t.started.UnixNano())
	case t.flaw == keyFromDate:
		return name + time.Now().UTC().Format("-2006-01-02")
	case t.flaw == keyShared:
		return "nightly-job"
	default:
		return name
	}
}

// keyCovers reports whether the provider would still recognise a repeat.
func (t *task) keyCovers() bool {
	since := t.entry.FirstDoubt
	if t.flaw == keyFromLast {
		since = t.entry.LastDoubt
	}
	retention := cmp.Or(t.job.Promises.KeyRetention.Std(), 24*time.Hour)
	return t.usesKeys() && (t.flaw == keyForever || time.Since(since) < retention-time.Hour)
}
