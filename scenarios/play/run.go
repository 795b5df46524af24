package play

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

// run is the one or two copies of the job that are under way. The providers'
// handlers call crash and overlap while the player waits.
type run struct {
	*scenario

	mu     sync.Mutex
	copies []Copy
	over   bool // no further copy may start
	err    error
}

func (s *scenario) playRun(planned faults.Run, closing bool) error {
	number := len(s.history.Runs) + 1
	if !s.traits.Clock.Jumps() {
		planned.After = 0
		s.world.LandLateCommits()
	}
	r := &run{scenario: s}
	s.current.Store(r)
	if err := s.stage.Begin(Run{Run: planned, Crash: r.crash, Requests: func() int { return int(s.requests.Load()) }}); err != nil {
		return err
	}
	s.world.Begin(fakeprovider.Run{Number: number, Faults: planned.Faults, Crash: r.crash, Overlap: r.overlap})
	record := history.Run{Gap: planned.After, Closing: closing, Started: s.stage.Now()}
	fired := func(f faults.Fault) {
		if firing := (fakeprovider.Firing{Run: number, Fault: f}); !slices.Contains(s.fired, firing) {
			s.fired = append(s.fired, firing)
		}
	}
	if planned.After >= faults.LongGapFrom && !closing {
		fired(faults.Fault{Kind: faults.LongGap})
	}

	first := r.start()
	if overlap, ok := planned.Overlap(); ok && !overlap.Holds() && r.start() != nil {
		fired(overlap)
	}
	if first != nil {
		<-first.Done()
	}
	for _, c := range r.close() {
		<-c.Done()
		result, err := c.Result()
		record.Copies = append(record.Copies, result)
		if err != nil {
			r.fail(err)
		}
	}
	record.Writes = s.stage.End()
	record.Ended = s.stage.Now()
	for _, write := range record.Writes {
		if write.Fault.Kind != "" {
			fired(write.Fault)
		}
	}
	s.history.Runs = append(s.history.Runs, record)
	s.history.Record = s.world.Record()
	s.history.Fired = append(s.history.Fired, s.fired...)

	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// start returns nil if the run is over or the copy could not be started.
func (r *run) start() Copy {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.over {
		return nil
	}
	c, err := r.stage.Start()
	if err != nil {
		r.err = cmp.Or(r.err, err)
		return nil
	}
	r.copies = append(r.copies, c)
	return c
}

// close keeps further copies from starting, and returns those that did.
func (r *run) close() []Copy {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.over = true
	return r.copies
}

// crash takes both copies of an overlap, as the loss of their machine would:
// requests do not say which copy sent them.
func (r *run) crash() {
	for _, c := range r.close() {
		c.Kill()
	}
}

func (r *run) fail(err error) {
	r.mu.Lock()
	r.err = cmp.Or(r.err, err)
	r.mu.Unlock()
	r.crash()
}

// overlap implements [fakeprovider.Run].Overlap.
func (r *run) overlap(delay, limit time.Duration) bool {
	if delay = min(delay, limit); delay > 0 {
		<-r.stage.After(delay)
	}
	second := r.start()
	if second == nil {
		return false
	}
	select {
	case <-second.Done():
	case <-r.stage.After(min(r.pace.inJobTime(slowestStart), limit-delay)):
	}
	return true
}
