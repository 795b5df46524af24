// Package play turns one plan into one history. It is the same for every host:
// hosts differ only in how a run starts, dies and tells the time.
package play

import (
	"context"
	"net/http"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

// Host starts and kills one job. It is safe for concurrent use.
type Host interface {
	Traits() Traits
	// Stage calls play with fresh job state, and clears it away afterwards.
	Stage(ctx context.Context, setup Setup, play func(Stage) error) error
}

// Traits is what the rest of the harness needs to know about a host.
type Traits struct {
	Clock history.Clock
	// InProcess is whether the job is a Go function, so that starts are cheap and
	// writes to its state can be seen and failed.
	InProcess bool
	// Fallback, if not nil, hosts the same job less intrusively, for when it turns
	// out that this host makes the job hang or cannot move its clock.
	Fallback Host
	// Caveat is for the report: why the clock is real, or else a sentence on what
	// this host cannot do.
	Caveat string
}

// ClockError says that a host could not move the job's clock.
type ClockError struct{ Reason string }

func (e *ClockError) Error() string {
	return "the job's clock cannot be moved: " + e.Reason + "; use --clock env if it reads SIMULATE_NOW, or else --clock real"
}

// Setup is what stays the same throughout a scenario.
type Setup struct {
	Actions []Action
	// Identify returns the action whose text is in a request's body, or "".
	Identify func(body []byte) string
	// Speed is how many times faster than real time the job's clock runs.
	Speed float64
	// Ahead is how far ahead of real time the scenario starts.
	Ahead time.Duration
}

// Stage is where the runs of one scenario take place.
type Stage interface {
	fakeprovider.Clock
	// Serve makes a provider reachable. The first is the job's main one.
	Serve(provider string, server *http.Server) error
	// Begin moves the clock past the gap, and readies a run.
	Begin(run Run) error
	// Start starts one copy of the job.
	Start() (Copy, error)
	// End returns once every request of the run has been dealt with. Without
	// that, one left in a socket's buffer could arrive after the next gap.
	End() []history.Write
}

// Run is what a host needs to know about one run.
type Run struct {
	faults.Run
	// Crash kills every copy.
	Crash func()
	// Requests counts the scenario's requests so far.
	Requests func() int
}

// Copy is one start of the job.
type Copy interface {
	// Kill ends it at once, with no chance to clean up. It does not block.
	Kill()
	Done() <-chan struct{}
	// Result is valid once Done is closed. An error means that the scenario says
	// nothing about the job.
	Result() (history.Copy, error)
}

// Pace is how one scenario spends time.
type Pace struct {
	// Speed and Ahead are as in [Setup]. A Speed of zero means real speed.
	Speed float64
	Ahead time.Duration
	// LongestSilence, in the job's time, is when a job with no timeout gets a
	// reset. Zero means a span that outlasts common timeouts.
	LongestSilence time.Duration
}

const (
	// longestVirtualSilence outlasts the 301 s after which Node's fetch gives up.
	longestVirtualSilence = 330 * time.Second
	// longestRealSilence outlasts the usual 30 s, and is about what a person will wait.
	longestRealSilence = 35 * time.Second
	// longestRealOutage ends a fault on every attempt.
	longestRealOutage = 10 * time.Second
	// slowestStart is how long a second copy gets to reach the provider, before
	// it is taken to be waiting for the first copy's lock.
	slowestStart = 3 * time.Second
)

func (p Pace) withDefaults(clock history.Clock) Pace {
	p.Speed = max(p.Speed, 1)
	switch {
	case p.LongestSilence > 0:
	case clock == history.Virtual:
		p.LongestSilence = longestVirtualSilence
	default:
		p.LongestSilence = min(p.inJobTime(longestRealSilence), longestVirtualSilence)
	}
	return p
}

func (p Pace) longestOutage(clock history.Clock) time.Duration {
	if clock == history.Virtual {
		return time.Hour
	}
	return p.inJobTime(longestRealOutage)
}

func (p Pace) inJobTime(real time.Duration) time.Duration {
	return time.Duration(float64(real) * p.Speed)
}
