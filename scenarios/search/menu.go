package search

import (
	"slices"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/play"
)

// menu holds faults that are not yet aimed. A gap of any length is on it as a
// long-gap whose Delay is the length.
type menu []faults.Fault

func gap(length faults.Duration) faults.Fault {
	return faults.Fault{Kind: faults.LongGap, Delay: length}
}

func isGap(f faults.Fault) bool { return f.Kind == faults.LongGap }

func (m menu) where(keep func(faults.Fault) bool) menu {
	return slices.DeleteFunc(slices.Clone(m), func(f faults.Fault) bool { return !keep(f) })
}

// menus makes the menus for one job at one set of providers.
type menus struct {
	*searcher
	providers []string
	// window and retention are the providers' promises, which gaps straddle.
	window, retention faults.Duration
}

func (s *searcher) menusFor(providers []string) (menus, error) {
	m := menus{searcher: s, providers: providers}
	for _, name := range providers {
		profile, err := fakeprovider.Builtin(name)
		if err != nil {
			return m, err
		}
		promises := profile.Promises()
		m.window, m.retention = max(m.window, promises.CommitWindow), max(m.retention, promises.KeyRetention)
	}
	if m.retention == 0 {
		m.retention = faults.Day // a job may still act on the age of a doubt
	}
	return m, nil
}

// allowed drops what the user left out, and what this host cannot do.
func (m menus) allowed(all menu) menu {
	return all.where(func(f faults.Fault) bool {
		if isGap(f) && f.Delay < faults.LongGapFrom {
			return m.traits.Clock.Jumps()
		}
		return m.applies(f.Kind)
	})
}

// Gaps, by what they are for.
func (m menus) insideWindow() faults.Fault  { return gap(m.window * 4 / 5) }
func (m menus) outsideWindow() faults.Fault { return gap(m.window * 6 / 5) }
func (m menus) pastRetention() faults.Fault { return gap(m.retention + faults.Minute) }

// halfRetention is a little over half, so that two of them add up past it.
func (m menus) halfRetention() faults.Fault { return gap(m.retention * 13 / 24) }

var (
	atOnce    = gap(0)
	hoursGap  = gap(2 * faults.Hour)
	daysGap   = gap(8 * faults.Day)
	staleRead = faults.Fault{Kind: faults.StaleListing}
)

func (m menus) gaps() menu {
	return m.allowed(menu{atOnce, m.insideWindow(), m.outsideWindow(), hoursGap, m.halfRetention(), m.pastRetention(), daysGap})
}

// full is every fault in each variant that a job might treat differently.
// Simpler ones come first.
func (m menus) full() menu {
	patience := m.habits.patience()
	span := func(fraction float64) faults.Duration {
		return faults.Duration(max(time.Duration(fraction*float64(patience)).Round(100*time.Millisecond), 100*time.Millisecond))
	}
	all := menu{
		{Kind: faults.ResetAfterCommit},
		{Kind: faults.ResetBeforeCommit},
		{Kind: faults.TimeoutAfterCommit},
		{Kind: faults.TimeoutBeforeCommit},
	}
	for _, kind := range []faults.Kind{faults.ErrorAfterCommit, faults.ErrorBeforeCommit} {
		all = append(all, menu{{Kind: kind}, {Kind: kind, Status: 502, Mode: faults.HTML}, {Kind: kind, Status: 503}, {Kind: kind, Status: 504}}...)
	}
	all = append(all, menu{
		{Kind: faults.GarbledResponse},
		{Kind: faults.GarbledResponse, Mode: faults.HTML},
		{Kind: faults.DelayedResponse, Delay: min(span(0.4), 2*faults.Second)},
		{Kind: faults.DelayedResponse, Delay: span(1.5)},
		{Kind: faults.LateCommit},
		{Kind: faults.LateCommit, Mode: faults.ByReset},
		{Kind: faults.LateCommit, Mode: faults.BySilence},
		{Kind: faults.RateLimit},
		{Kind: faults.AuthExpired},
		{Kind: faults.ResetAfterCommit, Attempt: faults.Every},
		{Kind: faults.ErrorAfterCommit, Attempt: faults.Every},
		{Kind: faults.ErrorBeforeCommit, Attempt: faults.Every},
		{Kind: faults.TimeoutAfterCommit, Attempt: faults.Every},
		{Kind: faults.RateLimit, Attempt: faults.Every},
		{Kind: faults.AuthExpired, Attempt: faults.Every},
		{Kind: faults.CrashAfterCommit},
		{Kind: faults.CrashBeforeCommit},
		{Kind: faults.Reject},
		{Kind: faults.Overlap},
		{Kind: faults.Overlap, Mode: faults.BeforeCommit},
		{Kind: faults.Overlap, Mode: faults.AfterCommit},
		{Kind: faults.Overlap, Mode: faults.DuringRead},
		// Late in the call, when a lease that is too short has run out.
		{Kind: faults.Overlap, Mode: faults.BeforeCommit, Delay: span(0.7)},
		staleRead,
		{Kind: faults.StaleListing, Mode: faults.Frozen},
		{Kind: faults.StaleListing, Mode: faults.Flap},
		{Kind: faults.BusyAccount},
		{Kind: faults.RewrittenText},
		{Kind: faults.ReadError},
		{Kind: faults.ReadError, Attempt: faults.Every, Status: 503},
		{Kind: faults.ReadError, Attempt: faults.Every, Status: 429},
		{Kind: faults.ReadError, Attempt: faults.Every, Mode: faults.ByReset},
		{Kind: faults.ReadError, Mode: faults.BySilence},
		{Kind: faults.ReadError, Mode: faults.CutShort},
		{Kind: faults.WriteError},
		{Kind: faults.WriteError, Mode: faults.Applied},
		{Kind: faults.CrashBeforeWrite},
		{Kind: faults.CrashAfterWrite},
	}...)
	return append(m.allowed(all).where(func(f faults.Fault) bool {
		// Several long waits in a row would outlast a run's time limit.
		return f.Attempt != faults.Every || f.Reply() != faults.Silence || m.quick(f)
	}), m.gaps()...)
}

// rare holds the pairings of status and body that full leaves out, to keep the
// deeper levels small.
func (m menus) rare() (rare menu) {
	for _, kind := range []faults.Kind{faults.ErrorAfterCommit, faults.ErrorBeforeCommit} {
		rare = append(rare, menu{
			{Kind: kind, Mode: faults.HTML}, {Kind: kind, Status: 502}, {Kind: kind, Status: 503, Mode: faults.HTML}, {Kind: kind, Status: 504, Mode: faults.HTML},
		}...)
	}
	return m.allowed(rare)
}

// failedReads has each way in which reads can go on failing, the plainest first.
func (m menus) failedReads() (all menu) {
	for _, f := range (menu{
		{}, {Status: 502, Mode: faults.HTML}, {Status: 503}, {Status: 504}, {Status: 429}, {Status: 401},
		{Mode: faults.ByReset}, {Mode: faults.CutShort}, {Mode: faults.BySilence},
	}) {
		f.Kind, f.Attempt = faults.ReadError, faults.Every
		all = append(all, f)
	}
	return m.allowed(all).where(m.quick)
}

const longestQuickStall = 3 * time.Second

// quick reports whether a fault costs little enough real time to be combined
// with others.
func (m menus) quick(f faults.Fault) bool {
	plan := faults.Plan{Runs: []faults.Run{{Faults: []faults.Fault{f}}}}
	return m.habits.stall(f, m.habits.pace(plan)) <= longestQuickStall
}

// core has one fault for each thing that can be true of an action when a run
// ends. They last for every attempt, or the job's own retries would absorb them.
// Where the user has left one out, the next that does the same stands in.
func (m menus) core() menu {
	every := func(kinds ...faults.Kind) (options menu) {
		for _, kind := range kinds {
			options = append(options, faults.Fault{Kind: kind, Attempt: faults.Every})
		}
		return options
	}
	var core menu
	for _, options := range []menu{
		every(faults.ErrorAfterCommit, faults.ResetAfterCommit, faults.TimeoutAfterCommit),
		every(faults.ErrorBeforeCommit, faults.ResetBeforeCommit, faults.TimeoutBeforeCommit),
		{{Kind: faults.LateCommit}},
		every(faults.RateLimit, faults.AuthExpired),
		{{Kind: faults.CrashAfterCommit}},
		{{Kind: faults.CrashBeforeCommit}},
	} {
		options = m.allowed(options).where(m.quick)
		core = append(core, options[:min(1, len(options))]...)
	}
	return core
}

// ladder lists the gaps that a shrinker may put in place of a longer one.
func (m menus) ladder() []faults.Duration {
	lengths := []faults.Duration{0, play.ClosingGap}
	for _, g := range m.gaps() {
		lengths = append(lengths, g.Delay)
	}
	slices.Sort(lengths)
	return slices.Compact(lengths)
}
