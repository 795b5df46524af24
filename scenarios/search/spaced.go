package search

import (
	"slices"

	"github.com/onceproof/onceproof/faults"
)

// spaced lists pairs of faults with time between and after them: a first fault,
// a gap, a fault on whatever the job does about it, and another gap.
func (m menus) spaced() tree {
	core := m.core()
	// A job may take these for the same doubt as a 5xx, or for another.
	otherDoubts := m.allowed(menu{
		{Kind: faults.ResetAfterCommit, Attempt: faults.Every},
		{Kind: faults.TimeoutAfterCommit, Attempt: faults.Every},
		{Kind: faults.GarbledResponse, Attempt: faults.Every},
	}).where(func(f faults.Fault) bool { return m.quick(f) && !slices.Contains(core, f) })
	refusals := m.allowed(menu{{Kind: faults.RateLimit, Attempt: faults.Every}, {Kind: faults.AuthExpired, Attempt: faults.Every}})
	failedReads := m.failedReads()
	badReads := slices.Concat(m.allowed(menu{staleRead}), failedReads[:min(1, len(failedReads))])
	overlaps := m.allowed(menu{{Kind: faults.Overlap}, {Kind: faults.Overlap, Mode: faults.DuringRead}})
	// These are played with no gap of their own before them.
	variants := slices.Concat(refusals, failedReads, m.allowed(menu{
		{Kind: faults.ResetAfterCommit},
		{Kind: faults.GarbledResponse},
		{Kind: faults.ErrorBeforeCommit, Attempt: faults.Every, Status: 503},
		{Kind: faults.ResetBeforeCommit, Attempt: faults.Every},
		{Kind: faults.BusyAccount},
		{Kind: faults.RewrittenText},
		{Kind: faults.Overlap, Mode: faults.BeforeCommit},
	}))
	longGaps := m.allowed(menu{m.pastRetention(), daysGap})
	firstGaps, secondGaps := m.gaps(), m.gaps()
	if !m.virtual() {
		firstGaps = m.allowed(menu{atOnce, m.insideWindow(), m.halfRetention(), m.pastRetention(), daysGap})
		secondGaps = m.allowed(menu{atOnce, m.halfRetention()})
	}

	next := func(steps menu) menu {
		faulty := steps.where(func(f faults.Fault) bool { return !isGap(f) })
		switch {
		case len(steps) == 0:
			return slices.Concat(core, otherDoubts, longGaps)
		case len(faulty) == 0: // a job may check up on an old success
			return badReads
		case len(steps) == 1 && slices.Contains(otherDoubts, steps[0]):
			return slices.Concat(longGaps[:min(1, len(longGaps))], refusals)
		case len(steps) == 1:
			return slices.Concat(firstGaps, core, badReads, overlaps, variants)
		case !slices.Contains(core, steps[0]):
			return nil
		case len(faulty) == 1:
			return slices.Concat(core, badReads, overlaps)
		case isGap(steps[len(steps)-1]) || !slices.Contains(core, faulty[1]):
			return nil
		default:
			return secondGaps
		}
	}
	t := tree{
		stage: spacedStage,
		name:  func(int) string { return "of up to 2 core faults, with gaps between and after" },
		root:  plainPlan(m.providers, 1),
		next:  next,
	}
	if !m.virtual() {
		t.aims = func(f faults.Fault, at site) bool {
			if at.target == faults.OnRead {
				// Lookups pack, each with its own failure. A listing fails for all at once.
				return at.action != "" || slices.Contains(badReads, f) || f.Mode == faults.ByReset
			}
			return at.attempt <= 2
		}
		t.next = func(steps menu) menu {
			return next(steps).where(func(f faults.Fault) bool { return m.worthItsStarts(append(slices.Clip(steps), f), core) })
		}
	}
	return t
}

// worthItsStarts thins the spaced plans of a command. Plans that pack cost
// next to nothing; each of the others costs about four starts.
func (m menus) worthItsStarts(steps, core menu) bool {
	first, last := steps[0], steps[len(steps)-1]
	gaps := steps.where(isGap)
	crashFirst := !packs(first)
	firstCommits := first.Kind.Spec().Commit != faults.Never
	switch {
	case len(steps) == 1, !slices.Contains(core, first):
		return true
	case len(steps) == 2 && isGap(last):
		// After a crash, an effect can be duplicated at any distance. An action
		// with no effect can only be lost, and the closing runs show that.
		return !crashFirst || firstCommits || last == m.pastRetention()
	case isGap(last):
		// Two gaps add up past a key's retention, or a second request is as young
		// as the first is old.
		second := steps[len(steps)-2]
		return !crashFirst && packs(second) && (last == atOnce && len(gaps) == 1 || len(gaps) == 2 && gaps[0] == m.halfRetention())
	case last.Kind.Spec().Target == faults.OnContent, last.Kind == faults.ReadError:
		if crashFirst {
			return firstCommits && len(gaps) == 0 && last.Status == 0 && last.Mode == ""
		}
		// A slow failure is played once, where mistaking it makes a duplicate.
		return (last.Mode != faults.BySilence || first.Kind == faults.LateCommit) && (len(gaps) == 0 || gaps[0].Delay >= m.halfRetention().Delay)
	case last.Mode == faults.DuringRead:
		// Both copies find an action absent, and both send it.
		return len(gaps) == 0 && !firstCommits
	case last.Kind == faults.Overlap && !last.Holds():
		return len(gaps) == 0 && first.Kind != faults.CrashAfterCommit
	case crashFirst:
		// The repair of a crash meets the opposite of what the crash hid.
		return len(gaps) == 0 && packs(last) && slices.Contains(core, last) && last.Attempt == faults.Every &&
			(last.Kind.Spec().Commit == faults.Never) == firstCommits
	case !packs(last):
		// A crash or an overlap on the request that repairs a first fault.
		return len(gaps) == 0 && !firstCommits && last.Kind != faults.CrashBeforeCommit
	default:
		return len(gaps) == 0 || gaps[0] == m.halfRetention() || gaps[0] == m.pastRetention()
	}
}
