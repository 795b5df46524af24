package inprocess

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

var errEnded = errors.New("this run of the job has ended")

// jobCopy is one start of the function. A goroutine cannot be killed, so a copy
// is cut off instead: it runs on, but reaches nothing.
type jobCopy struct {
	stage     *stage
	place     int // 0, or 1 for the second copy of an overlap
	ctx       context.Context
	cancel    context.CancelFunc
	transport *http.Transport
	done      chan struct{}
	returned  chan struct{} // later than done, if it was killed
	// callsAfterEnd stops a copy that retries without end once it is cut off.
	callsAfterEnd atomic.Int32

	mu     sync.Mutex
	ended  bool
	conns  []net.Conn
	result history.Copy
	err    error
}

func newCopy(s *stage, place int) *jobCopy {
	c := &jobCopy{stage: s, place: place, done: make(chan struct{}), returned: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.transport = &http.Transport{DialContext: c.dial, DialTLSContext: c.dial, DisableCompression: true, ReadBufferSize: 1024, WriteBufferSize: 1024}
	return c
}

func (c *jobCopy) run() {
	s := c.stage
	defer close(c.returned)
	overdue := time.AfterFunc(s.longestRun(), func() {
		c.end(true, &history.Problem{Message: fmt.Sprintf("a run of the job did not return within %s on its clock; "+
			"it waits for something that never comes, or retries without limit", faults.Duration(s.longestRun()))})
	})
	defer overdue.Stop()
	defer context.AfterFunc(s.ctx, func() { c.end(true, s.ctx.Err()) })()
	var err error = &history.Problem{Message: "the job ended its goroutine without returning, as t.Fatal does; let it return instead"}
	defer func() {
		if panicked := recover(); panicked != nil {
			err = &history.Problem{Message: fmt.Sprintf("the job panicked: %v", panicked), Output: string(debug.Stack())}
		}
		c.end(false, err)
	}()
	s.host.config.Job(c.ctx, &Job{
		Client:   &http.Client{Transport: c},
		URL:      s.url,
		Promises: s.promises,
		Actions:  slices.Clone(s.Actions),
		State:    &State{copy: c},
		copy:     c,
	})
	err = nil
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
	c.ended, c.err = true, cmp.Or(c.err, err)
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
	case claim.State.Known() && slices.ContainsFunc(c.stage.Actions, func(a play.Action) bool { return a.ID == claim.Action }):
		c.result.Add(claim)
	default:
		c.err = &history.Problem{Message: fmt.Sprintf(
			"the job called Claim(%q, %q); give it an action's ID, and succeeded, failed, uncertain or pending", claim.Action, claim.State)}
	}
}

// step comes before everything that the copy does to the world outside it.
// action is the one that the step seems to be about, or "".
//
// Time is cut into rounds, with a microsecond in each for every action of every
// copy, and a step waits for its own. That fixes the order of goroutines that
// would otherwise race, and under an overlap it puts one copy's read between the
// other's read and write.
func (c *jobCopy) step(action string) {
	if c.hasEnded() && c.callsAfterEnd.Add(1) > 1000 {
		runtime.Goexit()
	}
	if !c.stage.host.inTurns {
		return
	}
	actions := c.stage.Actions
	slots := len(actions) + 1
	slot := c.place*slots + 1 + slices.IndexFunc(actions, func(a play.Action) bool { return a.ID == action })
	round := time.Duration(2*slots) * time.Microsecond
	sinceTurn := (time.Duration(time.Now().UnixNano()) - time.Duration(slot)*time.Microsecond) % round
	time.Sleep(round - sinceTurn)
}

// RoundTrip implements [http.RoundTripper].
func (c *jobCopy) RoundTrip(r *http.Request) (*http.Response, error) {
	action := c.stage.actionIn(r.URL.Path)
	if r.Body != nil && r.Body != http.NoBody && c.stage.host.inTurns {
		body, err := io.ReadAll(r.Body)
		r.Body.Close()
		if err != nil {
			return nil, err
		}
		r = r.WithContext(r.Context()) // a copy, since the request is the caller's
		r.Body, action = io.NopCloser(bytes.NewReader(body)), c.stage.Identify(body)
	}
	c.step(action)
	response, err := c.transport.RoundTrip(r)
	if err != nil && c.stage.host.config.RealClock && c.hasEnded() {
		runtime.Goexit() // its state may be real, so it must not go on to record anything
	}
	return response, err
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
