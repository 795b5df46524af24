package check

import (
	"fmt"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

// madeClaim is a claim with the run and the copy that made it.
type madeClaim struct {
	history.Claim
	run   int
	ended time.Time
}

// claims yields every claim on the action, of every copy, in order of runs. What
// a silent job prints when things go wrong is its own log, and is not judged.
func (s *story) claims() iter.Seq[madeClaim] {
	return func(yield func(madeClaim) bool) {
		for i := 0; i < len(s.Runs) && !s.Silent; i++ {
			for _, c := range s.Runs[i].Copies {
				for _, claim := range c.Claims {
					if claim.Action == s.action && !yield(madeClaim{claim, i + 1, c.Ended}) {
						return
					}
				}
			}
		}
	}
}

func (s *story) falseSuccess() *history.Violation {
	for claim := range s.claims() {
		if claim.State != history.Succeeded {
			continue
		}
		exists := func(e fakeprovider.Effect) bool {
			return s.Requests[e.Request].Run <= claim.run && !e.CommittedAt.After(claim.ended)
		}
		named := func(e fakeprovider.Effect) bool { return e.ID == claim.RemoteID }
		switch {
		case !slices.ContainsFunc(s.effects, exists):
			return &history.Violation{
				Run:     claim.run,
				Summary: fmt.Sprintf("run %d claimed that %s succeeded, but it had no effect", claim.run, s.action),
				Mistake: s.whyCalledSuccess(claim.run),
			}
		case claim.RemoteID != "" && !slices.ContainsFunc(s.effects, named):
			return &history.Violation{
				Run:     claim.run,
				Summary: fmt.Sprintf("run %d claimed that %s is %s, but it is %s", claim.run, s.action, claim.RemoteID, ids(s.effects)),
				Mistake: wrongID,
			}
		}
	}
	return nil
}

func (s *story) whyCalledSuccess(run int) history.Mistake {
	i := s.lastCreate(run)
	if reads := s.reads(run, i, s.requestsBy(run)); len(reads) > 0 {
		if read := reads[len(reads)-1]; readFailed(read) {
			return failedReadCalledDone.with(history.Met(read))
		} else if len(read.Shown) > 0 || s.fired(faults.BusyAccount) {
			return otherPostTaken
		}
	}
	if i < 0 {
		if s.crashed() || s.writeFailed() {
			return successRecordedEarly
		}
		return successWithoutRequest
	}
	switch r := &s.Requests[i]; {
	case r.Outcome == fakeprovider.KeyReused:
		return keyShared
	case r.Reply == faults.Kill || s.run(r.Run).Overlapped() && r.Held || s.writeFailed():
		return successRecordedEarly
	case r.Refused():
		return refusalCalledDone.with(history.Met(r))
	default:
		return unknownCalledDone.with(history.Met(r))
	}
}

func (s *story) falseFailure() *history.Violation {
	for claim := range s.claims() {
		// A killed run had no chance to correct itself, and a copy cannot answer
		// for what the other copy sent.
		if run := s.run(claim.run); claim.State != history.Failed || run.Killed() || run.Overlapped() {
			continue
		}
		for _, effect := range s.effects {
			if s.Requests[effect.Request].Run <= claim.run {
				return &history.Violation{
					Run:     claim.run,
					Summary: fmt.Sprintf("run %d claimed that %s failed, but it was created as %s", claim.run, s.action, effect.ID),
					Mistake: s.whyCalledFailure(claim.run),
				}
			}
		}
	}
	return nil
}

func (s *story) whyCalledFailure(run int) history.Mistake {
	i := s.lastCreate(run)
	if reads := s.reads(run, i, s.requestsBy(run)); len(reads) > 0 {
		return s.whyAbsenceTrusted(reads)
	}
	switch r := &s.Requests[i]; {
	case r.Outcome == fakeprovider.KeyInUse && r.Status == http.StatusConflict:
		return conflictCalledFailure
	case r.Outcome == fakeprovider.KeyReused:
		return payloadChanged
	case r.Refused():
		return refusalClearedDoubt.with(history.Met(r))
	case r.Confirmed() && !s.run(r.Run).Killed():
		return successNotReported
	case r.Confirmed():
		return unknownCalledFailure.with("a crash")
	default:
		return unknownCalledFailure.with(history.Met(r))
	}
}

// blurred checks states-distinct: an outcome that the job knew must not be
// reported as another.
func (s *story) blurred() *history.Violation {
	excused := func(state history.State) bool { return state == history.Uncertain && s.writeFailed() }
	succeededIn := 0
	for claim := range s.claims() {
		switch {
		case claim.State == history.Succeeded && succeededIn == 0:
			succeededIn = claim.run
		case claim.State != history.Succeeded && succeededIn != 0 && claim.run > succeededIn && !excused(claim.State):
			return &history.Violation{
				Run:     claim.run,
				Summary: fmt.Sprintf("run %d claimed that %s succeeded, and run %d took it back as %s", succeededIn, s.action, claim.run, claim.State),
				Mistake: successTakenBack,
			}
		}
	}
	if s.Silent || excused(s.last.State) {
		return nil
	}
	clean := func(r *request) bool { return r.Confirmed() && !r.Held && !s.run(r.Run).Killed() }
	onlyRejected := s.anyCreate(rejected) && !s.anyCreate(disturbed) && !s.crashed() && !s.writeFailed()
	switch {
	case s.last.State != history.Succeeded && s.anyCreate(clean):
		return &history.Violation{
			Run:           s.lastRun,
			Summary:       fmt.Sprintf("%s got a clean 2xx, but %s", s.action, s.lastWord()),
			Mistake:       successNotReported,
			RestsOnTiming: true,
		}
	case s.last.State != history.Failed && onlyRejected:
		return &history.Violation{
			Run:           s.lastRun,
			Summary:       fmt.Sprintf("%s met nothing but a 422, but %s", s.action, s.lastWord()),
			Mistake:       rejectionNotReported,
			RestsOnTiming: true,
		}
	}
	return nil
}

func (s *story) lastWord() string {
	if s.lastRun == 0 {
		return "the job never said what became of it"
	}
	return "the job's last claim was " + string(s.last.State)
}
