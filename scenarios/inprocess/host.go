// Package inprocess hosts a job that is a Go function. Each scenario runs in a
// testing/synctest bubble, where timeouts and gaps of days cost no real time.
package inprocess

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// Config says what to run, and how.
type Config struct {
	// T is the test that the bubbles belong to. Outside a test, use [DetachedT].
	T   *testing.T
	Job Func
	// Hosts are served in memory beside the providers, by host name, with no faults.
	Hosts map[string]http.Handler
	// RealClock runs scenarios outside a bubble, for a job that needs real I/O.
	RealClock bool
	// Reset, if set, is called before each scenario, and they run one at a time.
	Reset func() error
}

// Host plays scenarios against a Go function.
type Host struct {
	config Config
	traits play.Traits
	// inTurns is whether the job's calls are put in a fixed order; see [jobCopy.step].
	inTurns bool
	serial  *sync.Mutex
}

// New returns a host for the function.
func New(config Config) *Host {
	host := &Host{config: config, serial: &sync.Mutex{}, traits: play.Traits{Clock: history.Virtual, InProcess: true}}
	if config.RealClock {
		host.traits.Clock, host.traits.Caveat = history.Real, "the job runs with RealClock"
		return host
	}
	unordered := *host
	unordered.traits.Caveat = "The job holds a mutex while it uses its state or the network, so its calls could not be put in a fixed order. " +
		"Races were sampled, and a plan may not give the same history twice."
	host.inTurns, host.traits.Fallback = true, &unordered
	return host
}

// Traits implements [play.Host].
func (h *Host) Traits() play.Traits { return h.traits }

// Stage implements [play.Host]. The context is not passed into a bubble, where
// waiting on a channel from outside would stop the clock.
func (h *Host) Stage(ctx context.Context, setup play.Setup, playOn func(play.Stage) error) error {
	if h.config.Reset != nil {
		h.serial.Lock()
		defer h.serial.Unlock()
		if err := h.config.Reset(); err != nil {
			return fmt.Errorf("reset the job's state: %w", err)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	onStage := func(ctx context.Context) error {
		s := newStage(ctx, h, setup)
		defer s.close()
		return playOn(s)
	}
	if h.config.RealClock {
		return onStage(ctx)
	}
	done := make(chan error, 1)
	var bubble atomic.Value
	bubble.Store("")
	go h.inBubble(done, &bubble, func() error { return onStage(context.Background()) })
	return watch(done, func() string { return bubble.Load().(string) })
}

func (h *Host) inBubble(done chan<- error, bubble *atomic.Value, body func() error) {
	result := make(chan error, 1)
	defer func() {
		// synctest panics if goroutines are still blocked when the bubble ends.
		leaked := recover()
		select {
		case err := <-result:
			if err == nil && leaked != nil {
				err = leak(bubble.Load().(string))
			}
			done <- err
		default:
			done <- fmt.Errorf("the scenario did not finish: %v", leaked)
		}
	}()
	synctest.Test(h.config.T, func(*testing.T) {
		bubble.Store(ownBubble())
		result <- body()
	})
}
