// Package reports tells a result to people and to programs.
package reports

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

// Chapter is one run in a timeline.
type Chapter struct {
	Title string `json:"title"`
	Steps []Step `json:"steps"`
}

// Step is one line of a timeline.
type Step struct {
	// Who is one of: sent, provider, saw, stored, claimed.
	Who  string `json:"who"`
	What string `json:"what"`
	// Faults are those that fired at this step.
	Faults []faults.Kind `json:"faults,omitempty"`
}

// mostSteps keeps a run of endless retries readable.
const mostSteps = 36

// Timeline tells a history run by run: what the job sent, what the provider did,
// what the job saw and what it claimed. With a violation, it stops at the run
// where that showed, and in a long batch keeps to the action concerned.
func Timeline(h *history.History, v *history.Violation) []Chapter {
	t := teller{History: h, created: map[string]int{}, claimed: map[string]history.Claim{}}
	last := len(h.Runs)
	if v != nil {
		if v.Run > 0 && !v.RestsOnTiming {
			last = v.Run
		}
		if len(h.Plan.Actions) > 3 {
			t.only = v.Action
		}
	}
	var chapters []Chapter
	for number := 1; number <= last; number++ {
		steps := t.steps(number)
		if extra := len(steps) - mostSteps; extra > 0 {
			steps = slices.Replace(steps, mostSteps/2, mostSteps/2+extra, Step{What: fmt.Sprintf("(%d steps left out)", extra)})
		}
		chapters = append(chapters, Chapter{Title: title(number, &h.Runs[number-1]), Steps: steps})
	}
	return chapters
}

// teller remembers what earlier runs have already told.
type teller struct {
	*history.History
	only    string
	next    int // the first request not yet told
	created map[string]int
	claimed map[string]history.Claim
}

func title(number int, run *history.Run) string {
	text := fmt.Sprintf("Run %d", number)
	if run.Gap > 0 {
		text += ", " + run.Gap.String() + " later"
	}
	if run.Overlapped() {
		text += ", as two copies at once"
	}
	return text
}

func (t *teller) concerns(action string) bool {
	return t.only == "" || action == "" || action == t.only
}

func (t *teller) steps(number int) []Step {
	run := &t.Runs[number-1]
	var steps []Step
	first := t.next
	requestsUpTo := func(end int) {
		for ; t.next < min(end, len(t.Requests)) && t.Requests[t.next].Run == number; t.next++ {
			if r := &t.Requests[t.next]; t.concerns(r.Action) {
				steps = append(steps, Step{Who: "sent", What: t.sent(r)}, Step{"provider", t.did(r), r.Faults}, Step{Who: "saw", What: saw(r)})
			}
		}
	}
	for i, write := range run.Writes {
		if write.Fault.Kind != "" {
			requestsUpTo(write.After)
			steps = append(steps, Step{"stored", fmt.Sprintf("write %d %s", i+1, writeFate(write.Fault)), []faults.Kind{write.Fault.Kind}})
		}
	}
	requestsUpTo(len(t.Requests))
	if t.next == first {
		steps = append(steps, Step{Who: "sent", What: "nothing"})
	}
	for _, c := range run.Copies {
		for _, claim := range c.Claims {
			if t.concerns(claim.Action) && (claim != t.claimed[claim.Action] || run.Overlapped() || t.next > first || number == len(t.Runs)) {
				t.claimed[claim.Action] = claim
				steps = append(steps, Step{Who: "claimed", What: claimText(claim)})
			}
		}
	}
	return steps
}

func writeFate(f faults.Fault) string {
	switch {
	case f.Kind == faults.CrashBeforeWrite:
		return "never happened: the job was killed"
	case f.Kind == faults.CrashAfterWrite:
		return "was kept, and the job was killed"
	case f.Mode == faults.Applied:
		return "was kept, but reported an error"
	default:
		return "failed"
	}
}

func claimText(claim history.Claim) string {
	if claim.RemoteID != "" {
		return fmt.Sprintf("%s %s as %.80s", claim.Action, claim.State, claim.RemoteID)
	}
	return claim.Action + " " + string(claim.State)
}

func (t *teller) sent(r *fakeprovider.Request) string {
	text := fmt.Sprintf("%s %.80s", r.Method, r.Path)
	if len(t.Plan.Providers) > 1 {
		text += " to " + r.Provider
	}
	if r.Route != fakeprovider.Create {
		return text
	}
	if !t.Plan.HasTwins() && r.Action != "" {
		text += " for " + r.Action
	}
	if r.Key == 0 {
		text += ", no key"
	} else {
		text += fmt.Sprintf(", key #%d", r.Key)
	}
	if r.Reused && r.Reply == faults.Reset {
		text += ", on a reused connection"
	}
	return text
}

func (t *teller) did(r *fakeprovider.Request) string {
	if r.Route != fakeprovider.Create {
		return shown(r)
	}
	switch r.Outcome {
	case fakeprovider.Committed, fakeprovider.CommittedLate:
		return t.effect(r)
	case fakeprovider.Replayed:
		return "knew the key, and replayed " + r.Object
	case fakeprovider.KeyInUse:
		return "still had the key's first request in flight"
	case fakeprovider.KeyReused:
		return "knew the key with another body"
	case fakeprovider.Malformed:
		return "could not read the body"
	case fakeprovider.Rejected:
		return "refused it for good"
	default:
		return "created nothing"
	}
}

func (t *teller) effect(r *fakeprovider.Request) string {
	text := "created " + r.Object
	i := slices.IndexFunc(t.Effects, func(e fakeprovider.Effect) bool { return e.ID == r.Object })
	if wait := span(t.Effects[i].CommittedAt.Sub(r.Arrived)); r.Outcome == fakeprovider.CommittedLate {
		text += fmt.Sprintf(" %s later", wait)
	}
	allowed := 1
	if t.Plan.HasTwins() {
		allowed = 2
	}
	if t.created[r.Action]++; t.created[r.Action] > allowed {
		text += ": A DUPLICATE"
	}
	return text
}

func shown(r *fakeprovider.Request) string {
	switch {
	case slices.Contains(r.Faults, faults.ReadError):
		return "failed the read"
	case r.Route == fakeprovider.Other:
		return "does not offer that"
	case len(r.Omitted) > 0:
		return "left out the post of " + strings.Join(r.Omitted[:min(len(r.Omitted), 5)], ", ")
	case r.Route == fakeprovider.Listing:
		return fmt.Sprintf("listed %d of the job's posts", len(r.Shown))
	case r.Object != "":
		return "showed " + r.Object
	default:
		return "had no such post"
	}
}

func saw(r *fakeprovider.Request) string {
	if r.Reply == faults.Kill {
		return "nothing: it was killed"
	}
	if waited := r.Ended.Sub(r.Arrived); r.HungUp {
		return fmt.Sprintf("no answer, and gave up after %s", span(waited))
	} else if r.Held {
		return fmt.Sprintf("%s after %s", history.Met(r), span(waited))
	}
	return history.Met(r)
}

// span rounds to what a reader cares about.
func span(d time.Duration) faults.Duration {
	if d < 3*time.Second {
		return faults.Duration(d.Round(100 * time.Millisecond))
	}
	return faults.Duration(d.Round(time.Second))
}
