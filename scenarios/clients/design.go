package clients

import (
	"context"
	"sync"
	"time"

	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/inprocess"
	"github.com/onceproof/onceproof/scenarios/play"
)

// design is one way to write a job without the kit. Every design is correct as
// long as it has no flaw.
type design struct {
	lock         locking
	concurrent   bool
	perRun       int // the most creates in one run; 0 for no limit
	silent       bool
	cautious     bool // uses neither keys nor lookups
	oneTry       bool
	readsListing bool
	backsOff     bool // for hours, after a refusal
	flaw         flaw
}

type locking int

const (
	noLock locking = iota
	waitForLock
	leaveIfLocked
)

// worker is one run of a design.
type worker struct {
	design
	api
	started time.Time
	sent    int // creates so far; counted only when there is a limit
}

func (d design) run(ctx context.Context, job *inprocess.Job) {
	w := &worker{design: d, api: api{ctx, job}, started: time.Now()}
	unlock, locked := w.takeLock()
	if !locked || w.flaw == sendsNothing {
		return
	}
	defer unlock()
	if w.concurrent {
		var all sync.WaitGroup
		for _, action := range job.Actions {
			all.Go(func() { w.handle(action) })
		}
		all.Wait()
		return
	}
	for i, action := range job.Actions {
		state := w.handle(action)
		if w.flaw == batchStops && state != history.Succeeded {
			return
		}
		if w.flaw == batchRestarts && state == history.Pending {
			for _, earlier := range job.Actions[:i] {
				_ = job.State.Put(w.name(earlier), nil)
			}
		}
	}
}

func (w *worker) takeLock() (unlock func(), locked bool) {
	state := w.job.State
	switch {
	case w.flaw == staleLock:
		locked, _ = state.Swap("lock", nil, []byte("held"))
		return func() { _ = state.Put("lock", nil) }, locked
	case w.lock == waitForLock:
		unlock, err := state.Lock(w.ctx, "job")
		return unlock, err == nil
	case w.lock == leaveIfLocked:
		return state.TryLock("job")
	default:
		return func() {}, true
	}
}

// name is the action's identity in the job's state and at the provider.
func (w *worker) name(action play.Action) string {
	if w.flaw == keyFromText {
		return action.Text
	}
	return action.ID
}

// handle takes one action as far as it can go, and claims the state it is in.
func (w *worker) handle(action play.Action) history.State {
	t := &task{worker: w, action: action}
	t.advance()
	state, id := t.entry.state(), t.entry.ID
	switch {
	case w.flaw == wrongID && id != "":
		id = action.ID
	case w.flaw == rejectAsUncertain && state == history.Failed:
		state = history.Uncertain
	case w.flaw == doubtsSuccess && state == history.Succeeded:
		if _, listed, readable := t.findInListing(); readable && !listed {
			state = history.Uncertain
		}
	}
	if !w.silent && !t.entry.Dropped {
		w.job.Claim(action.ID, state, id)
	}
	return state
}
