package check

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

func (s *story) duplicate() *history.Violation {
	if len(s.effects) < 2 {
		return nil
	}
	first, second := s.effects[0].Request, s.effects[1].Request
	first, second = min(first, second), max(first, second) // a hold can swap them
	return &history.Violation{
		Run:     s.Requests[second].Run,
		Summary: fmt.Sprintf("%s was created %d times: %s", s.action, len(s.effects), ids(s.effects)),
		Mistake: s.whyDuplicated(first, second),
	}
}

func ids(effects []fakeprovider.Effect) string {
	var ids []string
	for _, effect := range effects[:min(len(effects), 4)] {
		ids = append(ids, effect.ID)
	}
	if len(effects) > len(ids) {
		ids = append(ids, "...")
	}
	return strings.Join(ids, ", ")
}

// whyDuplicated looks at two requests that both took effect, and at what lay
// between them.
func (s *story) whyDuplicated(i, j int) history.Mistake {
	first, second := &s.Requests[i], &s.Requests[j]
	reads := s.reads(second.Run, i, j)
	refusal := s.refusedBetween(i, j)
	honoursKeys := s.Promises[second.Provider].KeyRetention > 0
	switch {
	case s.raced(first, second) && !slices.ContainsFunc(reads, s.omittedFrom):
		if slices.Contains(first.Faults, faults.Overlap) && second.Arrived.Sub(first.Arrived) >= slowCall && first.Ended.After(second.Arrived) {
			return shortLease
		}
		return noAtomicClaim
	case len(reads) > 0:
		return s.whyAbsenceTrusted(reads)
	case refusal != nil && first.InDoubt() && s.claimedNoDoubt(refusal.Run):
		return refusalClearedDoubt.with(history.Met(refusal))
	case honoursKeys && first.Key != 0 && first.Key == second.Key:
		return keyTrustedTooLong
	case honoursKeys && first.Key != 0:
		return keyChanged
	case s.run(first.Run).Killed() && second.Run > first.Run && (first.Reply == faults.Kill || first.Confirmed()):
		return crashForgotten
	case s.writeFailedIn(*s.run(first.Run)):
		return failedWriteIgnored
	case first.Confirmed() && s.otherActionMetFault(j):
		return batchRestarted
	case first.Confirmed():
		return noMemory
	case first.Key != 0 && !honoursKeys:
		return keyIgnored.with(history.Met(first))
	default:
		return resentInDoubt.with(history.Met(first))
	}
}

// raced reports whether two requests most likely came from two copies of the
// job, and not from one copy that tried again.
func (s *story) raced(first, second *request) bool {
	// A retry can reach the provider just before the news of its own hang-up.
	stillWaiting := first.Ended.Sub(second.Arrived) > time.Second/2 || !first.HungUp && first.Ended.After(second.Arrived)
	return first.Run == second.Run && s.run(first.Run).Overlapped() && (first.Confirmed() || stillWaiting)
}

func (s *story) otherActionMetFault(before int) bool {
	return slices.ContainsFunc(s.Requests[:before], func(r request) bool {
		return r.Route == fakeprovider.Create && r.Action != s.action && len(r.Faults) > 0
	})
}

func (s *story) claimedNoDoubt(run int) bool {
	claim, _ := s.run(run).Claim(s.action)
	return claim.State == history.Pending || claim.State == history.Failed
}

// refusedBetween returns the refusal, if any, that came last between two creates.
func (s *story) refusedBetween(i, j int) *request {
	if previous := s.creates[slices.Index(s.creates, j)-1]; previous != i && s.Requests[previous].Refused() {
		return &s.Requests[previous]
	}
	return nil
}

// whyAbsenceTrusted names the mistake of a job that took these reads as proof
// that the action's effect does not exist.
func (s *story) whyAbsenceTrusted(reads []*request) history.Mistake {
	last := reads[len(reads)-1]
	switch {
	case slices.ContainsFunc(reads, s.omittedFrom):
		return staleListingTrusted
	case readFailed(last):
		return failedReadTrusted.with(history.Met(last))
	case slices.ContainsFunc(reads, func(r *request) bool { return slices.Contains(r.Shown, s.action) }):
		if slices.ContainsFunc(reads, func(r *request) bool { return slices.Contains(r.Faults, faults.RewrittenText) }) {
			return exactTextMatch
		}
		return presenceIgnored
	case s.effects[0].CommittedAt.After(last.Arrived) && last.Route == fakeprovider.Lookup:
		return lookupTooSoon
	case s.effects[0].CommittedAt.After(last.Arrived):
		return absenceTrusted
	case last.Route == fakeprovider.Lookup:
		return wrongReference
	default:
		return firstPageOnly
	}
}

func (s *story) omittedFrom(read *request) bool { return slices.Contains(read.Omitted, s.action) }

func readFailed(read *request) bool {
	return read.Reply == faults.Garbled || read.Status != http.StatusOK && read.Status != http.StatusNotFound
}
