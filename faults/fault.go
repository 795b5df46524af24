package faults

import (
	"cmp"
	"time"
)

// Fault is one thing that goes wrong, and where. Only Kind is required; a field
// left at zero takes the default in the kind's [Spec].
type Fault struct {
	Kind Kind `yaml:"fault" json:"fault"`
	// Provider limits the fault to one of the plan's providers.
	Provider string `yaml:"provider,omitempty" json:"provider,omitempty"`
	// Action limits the fault to one action's creates or lookups, or to its post in a read.
	Action string `yaml:"action,omitempty" json:"action,omitempty"`
	// Attempt picks among the run's matching requests or writes.
	Attempt Attempt `yaml:"attempt,omitempty" json:"attempt,omitempty"`
	// Connection keeps the fault from firing on the other sort of connection.
	Connection Connection `yaml:"connection,omitempty" json:"connection,omitempty"`
	Mode       Mode       `yaml:"mode,omitempty" json:"mode,omitempty"`
	Status     int        `yaml:"status,omitempty" json:"status,omitempty"`
	// Delay is how late the answer, the commit, the listing or the overlapping
	// run comes; for a rate limit it is the Retry-After.
	Delay Duration `yaml:"delay,omitempty" json:"delay,omitempty"`
	// Count is how many posts other people add, or how many of the newest posts
	// a stale listing lacks.
	Count int `yaml:"count,omitempty" json:"count,omitempty"`
}

// Attempt counts from 1 within a run. Zero also means the first.
type Attempt int

const (
	// Every aims a fault at each attempt of a run, up to [MostAttempts].
	Every Attempt = -1
	// MostAttempts ends an every-attempt fault, so that a job which rightly
	// retries without limit ends too. It outlasts the retries of common SDKs.
	MostAttempts = 12
)

// Connection tells a connection's first request from its later ones.
type Connection string

// The sorts of connection.
const (
	Fresh  Connection = "fresh"
	Reused Connection = "reused"
)

// WithDefaults fills in the mode, status and delay that f leaves open.
func (f Fault) WithDefaults() Fault {
	spec := f.Kind.Spec()
	if f.Mode == "" && len(spec.Modes) > 0 {
		f.Mode = spec.Modes[0]
	}
	if f.Status == 0 && len(spec.Status) > 0 {
		f.Status = spec.Status[0]
	}
	f.Delay = cmp.Or(f.Delay, spec.Delay)
	return f
}

// Reply is what the job gets from a request that meets f.
func (f Fault) Reply() Reply {
	switch f.Mode {
	case ByReset:
		return Reset
	case BySilence:
		return Silence
	case CutShort:
		return Garbled
	default:
		return f.Kind.Spec().Reply
	}
}

// Holds reports whether f is an overlap that keeps a request open while the
// second copy of the job runs.
func (f Fault) Holds() bool {
	return f.Kind == Overlap && (f.Mode == BeforeCommit || f.Mode == AfterCommit || f.Mode == DuringRead)
}

// Site is a place where a fault can fire: one request, or one write.
type Site struct {
	Target   Target
	Provider string
	Action   string
	Reused   bool
	Read     bool // for an overlap, which can hold either sort of request
	At       time.Time
}

// Aim matches the faults of one run to its sites as they come up. The zero Aim
// matches nothing. It is not safe for concurrent use.
type Aim struct {
	faults  []Fault
	longest time.Duration
	seen    map[aimed]sightings
}

// aimed is a fault, by its place in the run. One that lasts for every attempt
// does so for each action separately, however many actions there are.
type aimed struct {
	fault  int
	action string
}

// sightings are the sites at which one fault could have fired.
type sightings struct {
	count int
	first time.Time
}

// NewAim starts counting attempts for the given faults. If longest is not zero,
// an every-attempt fault ends that long after it began, so that a growing
// back-off cannot outlast the run's time limit.
func NewAim(faults []Fault, longest time.Duration) Aim {
	return Aim{faults: faults, longest: longest, seen: map[aimed]sightings{}}
}

// At counts one attempt at the site and returns the first fault aimed at it.
func (a *Aim) At(site Site) (fault Fault, found bool) {
	for i, f := range a.faults {
		if f.Kind.Spec().Target != site.Target || (f.Mode == DuringRead) != site.Read || !f.Covers(site.Provider, site.Action) {
			continue
		}
		key := aimed{fault: i}
		if f.Attempt == Every {
			key.action = site.Action
		}
		seen := sightings{a.seen[key].count + 1, cmp.Or(a.seen[key].first, site.At)}
		a.seen[key] = seen
		due := seen.count == max(int(f.Attempt), 1)
		if f.Attempt == Every {
			due = seen.count <= MostAttempts && (a.longest == 0 || site.At.Sub(seen.first) <= a.longest)
		}
		fits := f.Connection == "" || (f.Connection == Reused) == site.Reused
		if due && fits && !found {
			fault, found = f, true
		}
	}
	return fault, found
}

// Covers reports whether f applies to this action at this provider.
func (f Fault) Covers(provider, action string) bool {
	return (f.Provider == "" || f.Provider == provider) && (f.Action == "" || f.Action == action)
}
