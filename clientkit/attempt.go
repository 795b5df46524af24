package clientkit

import (
	"bytes"
	"context"
	"errors"
	"time"
)

// overdueGrace is how long past its deadline a Send gets to return, before the
// caller is told that the action is uncertain.
const overdueGrace = time.Second

// These two end an attempt, but are no concern of the caller of Do.
var (
	errLostRace  = errors.New("the action is no longer this worker's to send")
	errStillOpen = errors.New("the request is still open")
)

// ending is what came of an attempt's goroutine.
type ending struct {
	record   Record
	err      error
	panicked any
}

// attempt records an intent and, only if that write succeeded, sends. Its
// deadline counts from now, the moment at which sending was found to be safe.
func (s *Sender) attempt(ctx context.Context, r Record, action Action, now time.Time) (Record, error) {
	intent := Event{
		Type: intentEvent, At: now, Destination: s.destination(), Label: action.Label, Fingerprint: s.fingerprint(action),
		Deadline: now.Add(s.timeout()), KeyUntil: s.Promises.keyUntil(now),
	}
	if s.Lookup != nil {
		intent.CommitWindow = s.Promises.CommitWindow
	}
	r, err := s.Ledger.extend(ctx, r, intent)
	if errors.Is(err, ErrStale) {
		return r, errLostRace
	} else if err != nil {
		return r, err
	}

	// The request outlives ctx: cutting it off would only throw its answer away.
	// So it cannot share the payload with a caller who has moved on.
	action.Payload = bytes.Clone(action.Payload)
	ended := make(chan ending, 1)
	s.outstanding.Go(func() { s.sendAndRecord(context.WithoutCancel(ctx), r, action, ended) })
	overdue := time.NewTimer(s.timeout() + overdueGrace)
	defer overdue.Stop()
	select {
	case end := <-ended:
		if end.panicked != nil {
			panic(end.panicked) // where the caller can recover it
		}
		return end.record, end.err
	case <-ctx.Done():
	case <-overdue.C:
	}
	return r, errStillOpen
}

func (s *Sender) sendAndRecord(ctx context.Context, r Record, action Action, ended chan<- ending) {
	intent := r.last()
	outcome := Event{Result: Unknown, Phase: phaseSend, Error: "panic"}
	defer func() {
		end := ending{panicked: recover()}
		if action.lastChance && outcome.Result == Refused {
			outcome.Result = Rejected
		}
		outcome.Type, outcome.Intent, outcome.At = outcomeEvent, intent.seq, s.Ledger.now()
		ctx, cancel := context.WithTimeout(ctx, max(s.timeout(), time.Minute))
		defer cancel()
		end.record, end.err = s.Ledger.tell(ctx, r, outcome, func(r Record) bool {
			a := r.attempt(intent.seq)
			return a != nil && a.Result != ""
		})
		if end.err != nil && s.Ledger.Logger != nil {
			s.Ledger.Logger.ErrorContext(ctx, "an outcome was not recorded, so the action stays uncertain",
				"key", r.Key, "result", outcome.Result, "remote_id", outcome.RemoteID, "error", end.err)
		}
		ended <- end
	}()

	// A worker that was frozen after writing its intent must not send once others
	// may have given the attempt up.
	left := intent.Deadline.Sub(s.Ledger.now())
	if left <= 0 {
		outcome = Event{Result: Refused, Phase: phaseConnect, Error: "timeout"}
		return
	}
	sendCtx, cancel := context.WithTimeout(ctx, left)
	defer cancel()
	remoteID, err := s.Send(sendCtx, r.Key, action.Payload)
	outcome = outcomeOf(remoteID, err, s.Ledger.now())
}
