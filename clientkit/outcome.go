package clientkit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"
)

// Refusal is the error that a Send returns when its request certainly had no
// effect.
type Refusal struct {
	// Status is the HTTP status, if there was one.
	Status int
	// Passing is whether the same request may succeed later, as after a rate limit.
	Passing bool
	// RetryAfter is how long the provider asked to be left alone.
	RetryAfter time.Duration
}

func (r *Refusal) Error() string {
	if r.Status == 0 {
		return "the request was refused and had no effect"
	}
	return fmt.Sprintf("the request was refused with status %d and had no effect", r.Status)
}

// The phases of an attempt.
const (
	phaseConnect  = "connect"  // nothing had left
	phaseSend     = "send"     // the request may have left, and no answer came
	phaseResponse = "response" // an answer came
)

// longestRetryAfter keeps one wrong header from parking an action for good.
const longestRetryAfter = 24 * time.Hour

// sendError describes a failed request without quoting anything of it: the text
// of a transport's error holds the URL, and so may hold a token.
type sendError struct {
	phase      string
	kind       string
	status     int
	retryAfter time.Duration
	refusal    *Refusal // nil if the request may have had an effect
}

func (e *sendError) Error() string {
	if e.status != 0 {
		return fmt.Sprintf("the request was answered with status %d", e.status)
	}
	return fmt.Sprintf("the request failed in the %s phase: %s", e.phase, e.kind)
}

func (e *sendError) Unwrap() error {
	if e.refusal == nil {
		return nil
	}
	return e.refusal
}

// outcomeOf treats everything that is not known to be definite as indefinite.
func outcomeOf(remoteID string, err error, now time.Time) Event {
	if err == nil {
		return Event{Result: Applied, Phase: phaseResponse, RemoteID: remoteID}
	}
	outcome := Event{Result: Unknown, Phase: phaseSend, Error: kindOf(err)}
	var retryAfter time.Duration
	if refusal := refusalIn(err); refusal != nil {
		outcome = Event{Result: Rejected, Phase: phaseResponse, Status: refusal.Status, Error: "refusal"}
		if refusal.Passing {
			outcome.Result, retryAfter = Refused, refusal.RetryAfter
		}
	}
	if detail, ok := errors.AsType[*sendError](err); ok {
		outcome.Phase, outcome.Status, outcome.Error, retryAfter = detail.phase, detail.status, detail.kind, detail.retryAfter
	}
	if retryAfter > 0 {
		outcome.RetryAt = now.Add(min(retryAfter, longestRetryAfter))
	}
	return outcome
}

// refusalIn does not look inside joined errors, whose other parts may be doubts.
func refusalIn(err error) *Refusal {
	for ; err != nil; err = errors.Unwrap(err) {
		if refusal, ok := err.(*Refusal); ok { //nolint:errorlint // see above
			return refusal
		}
	}
	return nil
}

func kindOf(err error) string {
	_, isDNS := errors.AsType[*net.DNSError](err)
	netErr, isNet := errors.AsType[net.Error](err)
	switch {
	case isDNS:
		return "dns"
	case errors.Is(err, context.DeadlineExceeded), isNet && netErr.Timeout():
		return "timeout"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection-refused"
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "reset"
	default:
		return "other"
	}
}
