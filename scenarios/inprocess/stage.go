package inprocess

import (
	"net/http"
	"sync"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// longestRun is far beyond any back-off, and costs nothing in virtual time.
const longestRun = 24 * time.Hour

// stage is one scenario. All of it lives inside one bubble.
type stage struct {
	host     *Host
	actions  []play.Action
	network  network
	url      string
	promises fakeprovider.Promises

	mu     sync.Mutex
	stored map[string][]byte
	locks  map[string]*heldLock
	run    play.Run
	aim    faults.Aim
	writes []history.Write
	copies int // started in this run
}

func newStage(host *Host, setup play.Setup) *stage {
	return &stage{host: host, actions: setup.Actions, stored: map[string][]byte{}, locks: map[string]*heldLock{}}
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
	s.run, s.aim, s.writes, s.copies = run, faults.NewAim(run.Faults, 0), nil, 0
	return nil
}

func (s *stage) Start() (play.Copy, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := newCopy(s, s.copies)
	_, c.takesTurns = s.run.Overlap()
	s.copies++
	go c.run()
	return c, nil
}

func (s *stage) End() []history.Write {
	s.network.open.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writes
}

// close gives goroutines that are only asleep the time to end. The bubble's
// clock stops when this returns, and whatever is left counts as leaked.
func (s *stage) close() {
	s.network.close()
	time.Sleep(longestRun)
}
