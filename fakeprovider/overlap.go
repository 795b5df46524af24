package fakeprovider

import (
	"context"
	"time"

	"github.com/onceproof/onceproof/faults"
)

// These are called with the world's lock held, and give it up while they wait.

// overlapAt returns the overlap, if any, that holds this request open.
func (x *exchange) overlapAt() faults.Fault {
	site := x.site(faults.OnRun)
	site.Read = x.request().Route.IsRead()
	overlap, _ := x.run.aim.At(site)
	return overlap
}

// hold keeps the request open while a second copy of the job runs.
func (x *exchange) hold(overlap faults.Fault) {
	clock := x.world.config.Clock
	limit := x.commitDeadline().Sub(clock.Now())
	x.world.mu.Unlock()
	// The request outlives a hang-up, but the job's wait for it does not.
	stop := context.AfterFunc(x.http.Context(), func() {
		x.world.mu.Lock()
		defer x.world.mu.Unlock()
		x.request().Ended = clock.Now()
	})
	started := x.run.Overlap(overlap.Delay.Std(), limit)
	stop()
	x.world.mu.Lock()
	x.request().Held = true
	if started {
		x.fire(overlap)
	}
}

// pairing is the state of an overlap whose copies are kept in step.
type pairing struct {
	waiting chan struct{}
	pairs   int
	over    bool // one copy has ended, or waits for the other's lock
}

// keepInStep answers the creates of two copies in pairs. Both then reach for
// their next action at the same instant, which finds a race of microseconds far
// more often than two copies that drift apart.
func (x *exchange) keepInStep() {
	p := &x.run.pairing
	if overlap, _ := (faults.Run{Faults: x.run.Faults}).Overlap(); overlap.Mode != faults.InStep || p.over {
		return
	}
	if p.waiting != nil {
		close(p.waiting)
		p.waiting, p.pairs = nil, p.pairs+1
		return
	}
	patience := 100 * time.Millisecond
	if p.pairs == 0 {
		patience = 600 * time.Millisecond // the other copy may still be loading
	}
	partner := make(chan struct{})
	p.waiting = partner
	x.world.mu.Unlock()
	select {
	case <-partner:
	case <-x.world.config.Clock.After(patience):
	}
	x.world.mu.Lock()
	x.request().Held = true
	if p.waiting == partner {
		p.waiting, p.over = nil, true
	}
}
