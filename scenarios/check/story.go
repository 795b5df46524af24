package check

import (
	"slices"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

// story is the part of a history that concerns one action.
type story struct {
	*history.History
	action  string
	creates []int // indexes into Requests
	effects []fakeprovider.Effect
	last    history.Claim
	lastRun int // the run that made the last claim, or 0
}

func tell(h *history.History) []*story {
	stories := make([]*story, len(h.Plan.Actions))
	byAction := make(map[string]*story, len(stories))
	for i, action := range h.Plan.Actions {
		s := &story{History: h, action: action}
		if !h.Silent {
			s.last, s.lastRun = h.LastClaim(action)
		}
		stories[i], byAction[action] = s, s
	}
	for i := range h.Requests {
		if s := byAction[h.Requests[i].Action]; s != nil && h.Requests[i].Route == fakeprovider.Create {
			s.creates = append(s.creates, i)
		}
	}
	for _, effect := range h.Effects {
		if s := byAction[effect.Action]; s != nil {
			s.effects = append(s.effects, effect)
		}
	}
	return stories
}

type request = fakeprovider.Request

func (s *story) run(number int) *history.Run { return &s.Runs[number-1] }

// anyCreate reports whether one of the action's creates satisfies is.
func (s *story) anyCreate(is func(*request) bool) bool {
	return slices.ContainsFunc(s.creates, func(i int) bool { return is(&s.Requests[i]) })
}

// lastCreate returns the index of the last create sent by the end of a run, or -1.
func (s *story) lastCreate(run int) int {
	for _, i := range slices.Backward(s.creates) {
		if s.Requests[i].Run <= run {
			return i
		}
	}
	return -1
}

// disturbed reports whether a fault other than reject, a hold or a hang-up met r.
func disturbed(r *request) bool {
	return r.Held || r.HungUp || slices.ContainsFunc(r.Faults, func(k faults.Kind) bool { return k != faults.Reject })
}

func rejected(r *request) bool { return r.Outcome == fakeprovider.Rejected }

// touched reports whether anything happened that could keep the action from
// having its effect.
func (s *story) touched() bool {
	return s.anyCreate(disturbed) || s.anyCreate(rejected) || s.crashed() || s.writeFailed()
}

func (s *story) crashed() bool {
	return slices.ContainsFunc(s.Runs, func(run history.Run) bool { return run.Killed() })
}

func (s *story) writeFailed() bool {
	return slices.ContainsFunc(s.Runs, s.writeFailedIn)
}

func (s *story) writeFailedIn(run history.Run) bool {
	return slices.ContainsFunc(run.Writes, func(w history.Write) bool {
		return w.Fault.Kind == faults.WriteError && (w.Action == "" || w.Action == s.action)
	})
}

func (s *story) anyReadFailed() bool {
	return slices.ContainsFunc(s.Requests, func(r request) bool { return r.Route.IsRead() && readFailed(&r) })
}

func (s *story) fired(kind faults.Kind) bool {
	return slices.ContainsFunc(s.Fired, func(f fakeprovider.Firing) bool { return f.Fault.Kind == kind })
}

// leftInDoubt reports whether the job could not know what became of r. A killed
// run may not have had time to record any answer.
func (s *story) leftInDoubt(r *request) bool {
	return r.InDoubt() || s.run(r.Run).Killed()
}

// waitingOnClock reports whether the job may be waiting for a time, such as the
// end of a back-off or a lease, that a real clock never let it reach.
func (s *story) waitingOnClock() bool {
	return !s.Clock.Jumps() && s.last.State == history.Pending
}

// reads returns the reads of one run, between two requests, that could have been
// about this action.
func (s *story) reads(run, after, before int) (reads []*request) {
	for i := after + 1; i < before; i++ {
		if r := &s.Requests[i]; r.Run == run && r.Route.IsRead() && (r.Action == "" || r.Action == s.action) {
			reads = append(reads, r)
		}
	}
	return reads
}

// requestsBy counts the requests sent by the end of a run.
func (s *story) requestsBy(run int) int {
	if i := slices.IndexFunc(s.Requests, func(r request) bool { return r.Run > run }); i >= 0 {
		return i
	}
	return len(s.Requests)
}
