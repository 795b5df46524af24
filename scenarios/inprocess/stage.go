package inprocess

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

const (
	// longestVirtualRun is far beyond any back-off, and costs nothing.
	longestVirtualRun = 24 * time.Hour
	longestRealRun    = 2 * time.Minute
)

// stage is one scenario. Unless the clock is real, all of it lives in one bubble.
type stage struct {
	play.Setup
	ctx      context.Context
	host     *Host
	network  network
	url      string
	promises fakeprovider.Promises

	mu     sync.Mutex
	stored map[string][]byte
	locks  map[string]*heldLock
	run    play.Run
	aim    faults.Aim
	writes []history.Write
	copies []*jobCopy // of this run
}

func newStage(ctx context.Context, host *Host, setup play.Setup) *stage {
	s := &stage{Setup: setup, ctx: ctx, host: host, stored: map[string][]byte{}, locks: map[string]*heldLock{}}
	for name, handler := range host.config.Hosts {
		s.network.serve(name, fakeprovider.NewServer(handler))
	}
	return s
}

func (s *stage) longestRun() time.Duration {
	if s.host.config.RealClock {
		return longestRealRun
	}
	return longestVirtualRun
}

func (*stage) Now() time.Time                         { return time.Now() }
func (*stage) After(d time.Duration) <-chan time.Time { return time.After(d) }

func (s *stage) Serve(provider string, server *http.Server) error {
	host := provider + ".test"
	if s.url == "" {
		profile, err := fakeprovider.Builtin(provider)
		if err != nil {
			return err
		}
		s.url, s.promises = "http://"+host, profile.Promises()
	}
	s.network.serve(host, server)
	return nil
}

func (s *stage) Begin(run play.Run) error {
	time.Sleep(run.After.Std())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.run, s.aim, s.writes, s.copies = run, faults.NewAim(run.Faults, 0), nil, nil
	return nil
}

func (s *stage) Start() (play.Copy, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := newCopy(s, len(s.copies))
	s.copies = append(s.copies, c)
	go c.run()
	return c, nil
}

func (s *stage) End() []history.Write {
	s.network.open.Wait()
	// A killed copy can still reach a real database, so it gets a moment to unwind.
	for i := 0; s.host.config.RealClock && i < len(s.copies); i++ {
		select {
		case <-s.copies[i].returned:
		case <-time.After(time.Second):
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writes
}

// close gives goroutines that are only asleep the time to end. The bubble's
// clock stops when this returns, and whatever is left counts as leaked.
func (s *stage) close() {
	s.network.close()
	if !s.host.config.RealClock {
		time.Sleep(longestVirtualRun)
	}
}
