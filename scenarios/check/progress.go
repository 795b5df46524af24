package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

func (s *story) lost() *history.Violation {
	if len(s.effects) > 0 || s.waitingOnClock() {
		return nil
	}
	touched := s.touched()
	ownedUp := s.last.State == history.Failed || s.last.State == history.Uncertain ||
		s.last.State == history.Pending && s.anyCreate(s.leftInDoubt)
	switch {
	case touched && (s.Silent || ownedUp):
		return nil
	case touched:
		return &history.Violation{
			Summary: fmt.Sprintf("%s never had an effect, and %s", s.action, s.lastWord()),
			Mistake: s.whyLost(),
		}
	case ownedUp && s.anyReadFailed():
		// A job that reads before it sends, cannot, and says so, has hidden nothing.
		return nil
	default:
		return &history.Violation{
			Summary:       s.action + " never had an effect, though nothing went wrong with it",
			Mistake:       s.whyLost(),
			RestsOnTiming: true,
		}
	}
}

func (s *story) whyLost() history.Mistake {
	if i := s.lastCreate(len(s.Runs)); i >= 0 {
		switch r := &s.Requests[i]; r.Outcome {
		case fakeprovider.KeyReused:
			return keyShared
		case fakeprovider.Malformed:
			return malformedRequest
		default:
			if s.last.State == history.Succeeded {
				return s.whyCalledSuccess(s.lastRun)
			}
			if r.Reply == faults.Kill {
				return notResumed
			}
			return droppedAfterError.with(history.Met(r))
		}
	}
	switch {
	case s.last.State == history.Succeeded:
		return s.whyCalledSuccess(s.lastRun)
	case s.crashed(), s.fired(faults.WriteError):
		return notResumed
	case s.otherActionMetFault(len(s.Requests)):
		return batchStopped
	default:
		return neverSent
	}
}

// stuck checks no-stuck-action. Wherever the job's own view is unknown, it
// assumes the one that obliges the job least.
func (s *story) stuck() *history.Violation {
	finished := len(s.effects) > 0 && (s.Silent || s.last.State == history.Succeeded)
	if finished || s.anyCreate(rejected) || s.waitingOnClock() {
		return nil
	}
	doubt := s.doubt()
	promises := s.promises()
	window := promises.CommitWindow.Std()
	for number := doubt.lastRun + 1; number <= len(s.Runs); number++ {
		run := s.run(number)
		toldToWait := func(r *request) bool { return r.Run < number && run.Started.Before(r.Ended.Add(r.RetryAfter)) }
		if run.Overlapped() || s.faultFiredIn(number) || s.anyCreate(toldToWait) {
			continue
		}
		since := run.Started.Sub(doubt.last)
		var mistake history.Mistake
		switch {
		case doubt.lastRun == 0:
			if i := s.lastCreate(len(s.Runs)); i < 0 || s.Requests[i].Run >= number || !s.Requests[i].Refused() {
				continue
			}
			mistake = refusalNotRetried
		case promises.Lookup && since >= 3*window:
			mistake = lookupNotUsed
		// Just after a crash, a job cannot tell a dead worker from a slow one.
		case promises.KeyRetention > 0 && run.Ended.Sub(doubt.first) <= promises.KeyRetention.Std()*9/10 && (!doubt.unrecorded || since >= window):
			mistake = keyNotUsed
		default:
			continue
		}
		return &history.Violation{
			Run:           number,
			Summary:       fmt.Sprintf("%s was left unfinished, though run %d could have finished it safely", s.action, number),
			Mistake:       mistake,
			RestsOnTiming: true,
		}
	}
	return nil
}

// doubt is the span in which a job lost track of an action.
type doubt struct {
	first, last time.Time
	lastRun     int // 0 if it never did
	// unrecorded is whether the last doubt came from a crash or a failed write,
	// after which the job finds its own attempt still open.
	unrecorded bool
}

func (s *story) doubt() doubt {
	var d doubt
	for i, run := range s.Runs {
		unrecorded := run.Killed() || s.writeFailedIn(run)
		if !unrecorded && !s.anyCreate(func(r *request) bool { return r.Run == i+1 && r.InDoubt() }) {
			continue
		}
		if d.lastRun == 0 {
			d.first = run.Started
		}
		d.last, d.lastRun, d.unrecorded = run.Ended, i+1, unrecorded
	}
	return d
}

// promises returns those of the provider that the action went to.
func (s *story) promises() fakeprovider.Promises {
	if len(s.creates) > 0 {
		return s.Promises[s.Requests[s.creates[0]].Provider]
	}
	return s.Promises[s.Plan.Providers[0]]
}

// faultFiredIn leaves out gaps, which come before a run and not in it.
func (s *story) faultFiredIn(run int) bool {
	return slices.ContainsFunc(s.Fired, func(f fakeprovider.Firing) bool { return f.Run == run && f.Fault.Kind != faults.LongGap })
}
