package fakeprovider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/onceproof/onceproof/faults"
)

// usualKeyHeader is recorded where a profile has no keys, so that a report can
// say that the job sent one and it was ignored.
const usualKeyHeader = "Idempotency-Key"

// create lets the promises and reject decide the effect first. A fault can only
// prevent, delay or hide that effect.
func (x *exchange) create() answer {
	request := x.request()
	request.Action = x.world.config.Identify(x.body)
	key := x.key()
	request.Key = x.world.keyNumber(key)
	draft, fields, problem := x.parse()
	if problem != "" {
		request.Outcome = Malformed
		return failure(http.StatusBadRequest, "invalid_request", problem)
	}
	if draft.reference != "" {
		put(&x.actionOf, draft.reference, request.Action)
	}

	fault, faulty := x.run.aim.At(x.site(faults.OnCreate))
	overlap := x.overlapAt()
	var entry *keyEntry
	if key != "" && x.profile.spec.Keys != nil {
		canonical, _ := json.Marshal(fields) // it was JSON a moment ago
		entry = &keyEntry{arrived: request.Arrived, body: string(canonical)}
	}

	own, decided := x.repeat(key, entry)
	if !decided {
		own, decided = x.reject()
	}
	commits := !decided && fault.Kind.Spec().Commit != faults.Never
	if commits && entry != nil {
		put(&x.keys, key, entry)
	}
	if overlap.Mode == faults.BeforeCommit {
		x.hold(overlap)
	}
	if commits {
		own = x.commit(draft, entry, fault)
	}
	if overlap.Mode == faults.AfterCommit {
		x.hold(overlap)
	}
	x.keepInStep()
	// A 2xx means committed, so only a real one can be garbled.
	if faulty && (fault.Reply() != faults.Garbled || own.status/100 == 2) {
		x.fault = fault.WithDefaults()
		x.fire(fault)
		if request := x.request(); fault.Kind.Spec().Commit == faults.Never && request.Outcome != Rejected {
			request.Outcome, request.Object = Dropped, "" // it never got as far as its key
		}
	}
	return own
}

func (x *exchange) key() string {
	header := usualKeyHeader
	if keys := x.profile.spec.Keys; keys != nil {
		header = keys.Header
	}
	// The IETF draft puts a key in quotes, and most SDKs do not.
	return strings.Trim(x.http.Header.Get(header), `"`)
}

func (x *exchange) parse() (draft *post, fields map[string]any, problem string) {
	spec := &x.profile.spec.Create
	if err := json.Unmarshal(x.body, &fields); err != nil {
		return nil, nil, "The body must be a JSON object."
	}
	draft = &post{action: x.request().Action}
	if draft.text, _ = fields[spec.Text].(string); draft.text == "" {
		return nil, nil, fmt.Sprintf("The body needs a string in %q.", spec.Text)
	}
	switch reference := fields[spec.Reference].(type) {
	case nil:
	case string:
		draft.reference = reference
	case float64:
		draft.reference = strconv.FormatFloat(reference, 'f', -1, 64)
	default:
		return nil, nil, fmt.Sprintf("%q must be a string.", spec.Reference)
	}
	return draft, fields, ""
}

// repeat answers a request whose key the provider still holds.
func (x *exchange) repeat(key string, entry *keyEntry) (own answer, isRepeat bool) {
	first, request, keys := x.keys[key], x.request(), x.profile.spec.Keys
	if entry == nil || first == nil || request.Arrived.Sub(first.arrived) >= keys.Retention.Std() {
		return answer{}, false
	}
	if first.body != entry.body {
		request.Outcome = KeyReused
		return failure(http.StatusUnprocessableEntity, "idempotency_key_reused", "This key was used with another body."), true
	}
	// A job may rightly ask again until the conflict ends. Committing early is
	// within the promise, and saves it minutes of real waiting.
	if first.post != nil && first.conflicts >= faults.MostAttempts {
		x.world.hasten(first.post, request.Arrived)
	}
	if first.post == nil || first.post.committedAt.After(request.Arrived) {
		first.conflicts++
		request.Outcome = KeyInUse
		return failure(http.StatusConflict, "idempotency_key_in_use", "The first request with this key is still in flight."), true
	}
	request.Outcome, request.Object = Replayed, first.post.id
	own = x.created(first.post)
	own.header = http.Header{keys.ReplayHeader: {"true"}}
	return own, true
}

func (x *exchange) reject() (own answer, rejected bool) {
	request := x.request()
	for _, f := range x.world.config.Faults {
		if f.Kind == faults.Reject && f.Covers(request.Provider, request.Action) {
			request.Outcome = Rejected
			x.fire(f)
			return failure(http.StatusUnprocessableEntity, "rejected", "This post will never be accepted."), true
		}
	}
	return answer{}, false
}

// commitDeadline is the last moment at which this request may take effect.
func (x *exchange) commitDeadline() time.Time {
	from := x.request().Arrived
	if x.world.config.WindowFromRunStart {
		from = x.run.started
	}
	// A second short of the promise, for jobs that keep time in whole seconds.
	return from.Add(x.profile.spec.CommitWindow.Std() - time.Second)
}

func (x *exchange) commit(draft *post, entry *keyEntry, fault faults.Fault) answer {
	request, now := x.request(), x.world.config.Clock.Now()
	request.Outcome, draft.committedAt = Committed, now
	if fault.Kind.Spec().Commit == faults.Later {
		wait := min(fault.WithDefaults().Delay.Std(), x.commitDeadline().Sub(now))
		if wait > 0 {
			request.Outcome, draft.committedAt = CommittedLate, now.Add(wait)
		}
	}
	record := &x.world.record
	draft.id, draft.effect = x.newID(), len(record.Effects)
	request.Object = draft.id
	record.Effects = append(record.Effects, Effect{ID: draft.id, Action: draft.action, Request: x.index, CommittedAt: draft.committedAt})
	x.late = append(x.late, draft)
	x.land(now)
	if entry != nil {
		entry.post = draft
	}
	return x.created(draft)
}

// newID starts past 100, so that an id made up from a position is seen to be wrong.
func (x *exchange) newID() string {
	x.world.objects++
	return x.profile.spec.Create.IDPrefix + strconv.Itoa(100+x.world.objects)
}

func (x *exchange) created(p *post) answer {
	return answer{status: x.profile.spec.Create.Status, body: x.object(p, p.text)}
}

func (x *exchange) object(p *post, text string) map[string]any {
	spec := &x.profile.spec.Create
	object := map[string]any{"id": p.id, spec.Text: text, spec.Reference: nil, "created_at": p.committedAt.UTC().Format(time.RFC3339)}
	if p.reference != "" {
		object[spec.Reference] = p.reference
	}
	return object
}
