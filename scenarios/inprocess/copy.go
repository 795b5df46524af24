package inprocess

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/onceproof/onceproof/scenarios/history"
)

var errEnded = errors.New("this run of the job has ended")

// jobCopy is one start of the function. A goroutine cannot be killed, so a copy
// is cut off instead: it runs on, but reaches nothing.
type jobCopy struct {
	stage      *stage
	place      int // 0, or 1 for the second copy of an overlap
	takesTurns bool
	ctx        context.Context
	cancel     context.CancelFunc
	transport  *http.Transport
	done       chan struct{}
	// callsAfterEnd stops a copy that retries without end once it is cut off.
	callsAfterEnd atomic.Int32

	mu     sync.Mutex
	ended  bool
	conns  []net.Conn
	result history.Copy
	err    error
}

func newCopy(s *stage, place int) *jobCopy {
	c := &jobCopy{stage: s, place: place, done: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.transport = &http.Transport{DialContext: c.dial, DisableCompression: true, ReadBufferSize: 1024, WriteBufferSize: 1024}
	return c
}

func (c *jobCopy) run() {
	s := c.stage
	overdue := time.AfterFunc(longestRun, func() {
		c.end(true, &history.Problem{Message: "a run of the job did not return within a day of virtual time; " +
			"it waits for something that never comes, or retries without limit"})
	})
	defer overdue.Stop()
	defer func() {
		var err error
		if panicked := recover(); panicked != nil {
			err = &history.Problem{Message: fmt.Sprintf("the job panicked: %v", panicked), Output: string(debug.Stack())}
		}
		c.end(false, err)
	}()
	s.host.Job(c.ctx, &Job{
		Client:   &http.Client{Transport: c},
		URL:      s.url,
		Promises: s.promises,
		Actions:  slices.Clone(s.actions),
		State:    &State{copy: c},
		copy:     c,
	})
}

func (c *jobCopy) Kill()                         { c.end(true, nil) }
func (c *jobCopy) Done() <-chan struct{}         { return c.done }
func (c *jobCopy) Result() (history.Copy, error) { return c.result, c.err }

// end does what the end of a process would: connections close and locks go.
func (c *jobCopy) end(killed bool, err error) {
	c.mu.Lock()
	if c.ended {
		c.mu.Unlock()
		return
	}
	c.ended, c.err = true, err
	c.result.Killed, c.result.Ended = killed, time.Now()
	c.mu.Unlock()
	for _, conn := range c.conns {
		conn.Close()
	}
	c.cancel()
	c.stage.unlockAll(c)
	close(c.done)
}

func (c *jobCopy) hasEnded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ended
}

func (c *jobCopy) claim(claim history.Claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ended:
	case claim.State.Known():
		c.result.Add(claim)
	default:
		c.result.Misworded = fmt.Sprintf("Claim(%q, %q)", claim.Action, claim.State)
	}
}

// step comes before everything that the copy does to the world outside it.
//
// Under an overlap the copies take turns, one on even microseconds and one on
// odd. That makes the order the same every time, and puts one copy's read
// between the other's read and write, where races live.
func (c *jobCopy) step() {
	if c.hasEnded() && c.callsAfterEnd.Add(1) > 1000 {
		runtime.Goexit()
	}
	if c.takesTurns {
		const round = 2 * time.Microsecond
		sinceTurn := (time.Duration(time.Now().UnixNano()) + time.Duration(c.place)*round/2) % round
		time.Sleep(round - sinceTurn)
	}
}

// RoundTrip implements [http.RoundTripper].
func (c *jobCopy) RoundTrip(r *http.Request) (*http.Response, error) {
	c.step()
	return c.transport.RoundTrip(r)
}

func (c *jobCopy) dial(_ context.Context, _, address string) (net.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return nil, errEnded
	}
	conn, err := c.stage.network.dial(address)
	if err == nil {
		c.conns = append(c.conns, conn)
	}
	return conn, err
}
