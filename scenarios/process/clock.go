package process

import (
	"context"
	"sync"
	"time"

	"github.com/onceproof/onceproof/scenarios/play"
)

// clock is the providers' time. It jumps between runs, never goes back, and
// runs at the job's speed during a run.
type clock struct {
	ctx   context.Context
	speed float64

	mu sync.Mutex
	// The time was base at the real moment anchor, and has run at rate since.
	base   time.Time
	anchor time.Time
	rate   float64
}

func newClock(ctx context.Context, setup play.Setup) *clock {
	now := time.Now()
	return &clock{ctx: ctx, speed: setup.Speed, base: now.Round(0).Add(setup.Ahead), anchor: now, rate: 1}
}

func (c *clock) Now() time.Time {
	now, _ := c.at(time.Now())
	return now
}

// at returns the time at a real moment, and whether that lies in the current run.
func (c *clock) at(real time.Time) (_ time.Time, current bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	since := real.Sub(c.anchor)
	// A file's time comes from a coarser clock, which lags by a few milliseconds.
	return c.base.Add(time.Duration(float64(max(since, 0)) * c.rate)), since > -20*time.Millisecond && !real.After(time.Now())
}

// After also fires when the search is cut short, so that no handler outlives it.
func (c *clock) After(d time.Duration) <-chan time.Time {
	fired := make(chan time.Time, 1)
	ctx, cancel := context.WithTimeout(c.ctx, time.Duration(float64(d)/c.speed))
	context.AfterFunc(ctx, func() {
		cancel()
		fired <- c.Now()
	})
	return fired
}

// jump starts a run after a gap. It lands on a whole second, which SIMULATE_NOW
// can state exactly, and adds at least one, since libfaketime is told the offset
// in whole seconds and the job's time must not go back.
func (c *clock) jump(gap time.Duration) {
	c.set(c.Now().Add(gap+2*time.Second).Truncate(time.Second), c.speed)
}

// rest ends a run. Time spent queueing for the next one is not sped up.
func (c *clock) rest() { c.set(c.Now(), 1) }

func (c *clock) set(now time.Time, rate float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.base, c.anchor, c.rate = now, time.Now(), rate
}
