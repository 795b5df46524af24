// Package inprocess hosts a job that is a Go function. Each scenario runs in a
// testing/synctest bubble, where timeouts and gaps of days cost no real time.
package inprocess

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// Host plays scenarios against a Go function.
type Host struct {
	// T is the test that the bubbles belong to. Outside a test, use [DetachedT].
	T   *testing.T
	Job Func
	// Stall is how long, in real time, one scenario may take. Zero means 20 s.
	Stall time.Duration
}

// Traits implements [play.Host].
func (h *Host) Traits() play.Traits {
	return play.Traits{Clock: history.Virtual, InProcess: true}
}

// Stage implements [play.Host]. The context is not passed into the bubble, where
// waiting on a channel from outside would stop the clock.
func (h *Host) Stage(ctx context.Context, setup play.Setup, playOn func(play.Stage) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go h.inBubble(done, func() error {
		s := newStage(h, setup)
		defer s.close()
		return playOn(s)
	})
	stall := h.Stall
	if stall == 0 {
		stall = 20 * time.Second
	}
	watchdog := time.NewTimer(stall)
	defer watchdog.Stop()
	select {
	case err := <-done:
		return err
	case <-watchdog.C:
		return &history.Problem{Message: fmt.Sprintf(
			"the job made no progress for %s of real time. Virtual time stops while a goroutine spins or waits on the real network, "+
				"a process or a sync.Mutex; send requests through Job.Client, and guard long waits with a channel instead of a mutex", stall)}
	}
}

func (h *Host) inBubble(done chan<- error, body func() error) {
	result := make(chan error, 1)
	defer func() {
		// synctest panics if goroutines are still blocked when the bubble ends.
		leaked := recover()
		select {
		case err := <-result:
			if err == nil && leaked != nil {
				err = &history.Problem{Message: "the job left a goroutine blocked for good after its last run; " +
					"make each goroutine end when the run's context does"}
			}
			done <- err
		default:
			done <- fmt.Errorf("the scenario did not finish: %v", leaked)
		}
	}()
	synctest.Test(h.T, func(*testing.T) { result <- body() })
}
