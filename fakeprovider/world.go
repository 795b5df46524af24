package fakeprovider

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/onceproof/onceproof/faults"
)

// Clock is the providers' time, which may run fast or jump between runs.
type Clock interface {
	Now() time.Time
	After(d time.Duration) <-chan time.Time
}

// Config is what stays the same throughout a scenario.
type Config struct {
	Clock Clock
	// Identify returns the action that a create's body belongs to, or "".
	Identify func(body []byte) string
	// Faults are those on the whole scenario.
	Faults []faults.Fault
	// LongestSilence is when a job that has no timeout gets a reset.
	LongestSilence time.Duration
	// LongestOutage, if not zero, is how long an every-attempt fault may last.
	LongestOutage time.Duration
	// WindowFromRunStart counts the commit window from the start of the run that
	// sent a request, which is earlier than promised. A process can stall between
	// reading its clock and sending, and that is not the mistake being looked for.
	WindowFromRunStart bool
}

// Run is the stretch of a scenario in which one run of the job is under way.
type Run struct {
	Number int
	Faults []faults.Fault
	// Crash kills the job.
	Crash func()
	// Overlap starts a second copy of the job after delay, and returns when the
	// open request may go on, at the latest after limit. It reports whether a
	// copy was started.
	Overlap func(delay, limit time.Duration) bool
}

// World holds what the providers of one scenario share: the clock, the faults
// of the current run and the record.
type World struct {
	config Config

	mu        sync.Mutex
	run       *activeRun
	providers []*provider
	record    Record
	keys      map[string]int // see Request.Key
	objects   int            // how many ids were given out
}

type activeRun struct {
	Run
	started time.Time
	aim     faults.Aim
	pairing pairing
}

// NewWorld returns a world with no providers and no run under way.
func NewWorld(config Config) *World {
	return &World{config: config, run: &activeRun{}}
}

// Provider adds an empty provider. Serve it with [NewServer].
func (w *World) Provider(profile *Profile) http.Handler {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := &provider{world: w, profile: profile}
	w.providers = append(w.providers, p)
	return p
}

// Begin arms the faults of a run. Requests belong to it from now on; those
// already open stay with the run that sent them.
func (w *World) Begin(run Run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.run = &activeRun{Run: run, started: w.config.Clock.Now(), aim: faults.NewAim(run.Faults, w.config.LongestOutage)}
}

// LandLateCommits makes every accepted create take effect now. It stands in for
// waiting when the job's clock cannot be moved.
func (w *World) LandLateCommits() {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.config.Clock.Now()
	for _, p := range w.providers {
		for _, late := range p.late {
			w.hasten(late, now)
		}
	}
}

// Record returns a copy of what has happened so far.
func (w *World) Record() Record {
	w.mu.Lock()
	defer w.mu.Unlock()
	return Record{slices.Clone(w.record.Requests), slices.Clone(w.record.Effects), slices.Clone(w.record.Fired)}
}

func (w *World) hasten(late *post, now time.Time) {
	if late.committedAt.After(now) {
		late.committedAt = now
		w.record.Effects[late.effect].CommittedAt = now
	}
}

func (w *World) keyNumber(key string) int {
	if key == "" {
		return 0
	}
	if w.keys == nil {
		w.keys = map[string]int{}
	}
	if w.keys[key] == 0 {
		w.keys[key] = len(w.keys) + 1
	}
	return w.keys[key]
}
