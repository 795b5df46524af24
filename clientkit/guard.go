package clientkit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Guard lets one of an agent's tools fire at most once in a scope, such as a
// conversation, however often and in whatever words the model calls it.
type Guard struct {
	// Sender makes the request. A guard never retries, whatever is promised.
	Sender *Sender
	// Action names the tool, such as "open-ticket".
	Action string
	// FreeAfterRefusal lets the tool be called again after a refusal that certainly
	// had no effect, so that the agent can mend its arguments.
	FreeAfterRefusal bool
}

// ToolResult is the outcome of a guarded call, ready to give to the model as JSON.
type ToolResult struct {
	State    State  `json:"state"`
	RemoteID string `json:"remote_id,omitempty"`
	// Repeat is whether the call was blocked, and this is an earlier call's outcome.
	Repeat   bool   `json:"repeat"`
	TryAgain bool   `json:"try_again"`
	Message  string `json:"message"`
}

// Key is the idempotency key, and the ledger's key, of the action in a scope.
func (g *Guard) Key(scope string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(g.Action), g.Action, scope)))
}

// Call fires the action, unless it has fired in this scope. Then it sends
// nothing, waits for the first call if that is still open, and returns its
// outcome. The result is fit for the model whether or not there is an error.
func (g *Guard) Call(ctx context.Context, scope string, payload []byte) (ToolResult, error) {
	action := Action{Key: g.Key(scope), Label: g.label(scope), Payload: payload, lastChance: !g.FreeAfterRefusal}
	if err := g.validate(scope); err != nil {
		return ToolResult{State: Failed, Message: "This tool is not set up correctly, so nothing was sent. " +
			"Do not call this tool again; tell the user that it could not be done."}, err
	}
	s, waited := g.Sender, false
	for wait := time.Millisecond; ; wait = min(2*wait, time.Second/4) {
		r, err := s.Ledger.Get(ctx, action.Key)
		if err != nil {
			return ToolResult{State: Uncertain, TryAgain: true, Message: "The record of earlier calls cannot be read, so this call sent nothing. " +
				"You may call this tool again in a while; that cannot make it happen twice."}, err
		}
		now := s.Ledger.now()
		switch {
		case r.InFlight(now):
			if waited = true; !pause(ctx, wait) {
				return g.result(r, true), nil
			}
		// A call that came while another was open was not a mended one.
		case !g.free(r) || waited || now.Before(r.last().retryAt):
			return g.result(r, true), nil
		case ctx.Err() != nil:
			return g.result(r, false), ctx.Err()
		default:
			r, err = s.attempt(ctx, r, action, now)
			if errors.Is(err, errStillOpen) {
				err = nil
			}
			if !errors.Is(err, errLostRace) {
				return g.result(r, false), err
			}
		}
	}
}

// End notes that a scope is over, for [Guard.Missed].
func (g *Guard) End(ctx context.Context, scope string) error {
	if err := g.validate(scope); err != nil {
		return err
	}
	ledger := g.Sender.Ledger
	r, err := ledger.Get(ctx, g.Key(scope))
	if err == nil {
		ended := Event{Type: endedEvent, Scope: scope, Destination: g.Sender.destination(), Label: g.label(scope)}
		_, err = ledger.tell(ctx, r, ended, func(r Record) bool { return r.Scope != "" })
	}
	return err
}

// Missed lists the scopes that ended although the action certainly did not
// happen in them: the agent skipped it, or it was refused. Uncertain ones go to
// review instead.
func (g *Guard) Missed(ctx context.Context) (scopes []string, _ error) {
	for r, err := range g.Sender.Ledger.All(ctx) {
		if err != nil {
			return nil, err
		}
		if r.Scope != "" && r.Key == g.Key(r.Scope) && (r.State == Pending || r.State == Failed) {
			scopes = append(scopes, r.Scope)
		}
	}
	return scopes, nil
}

func (g *Guard) validate(scope string) error {
	// An empty scope is most often an unset variable, which would make all
	// conversations one.
	if g.Sender == nil || g.Action == "" || scope == "" || scope != strings.ToValidUTF8(scope, "") {
		return errors.New("a Guard needs a Sender, an Action, and a scope that is text and not empty")
	}
	return g.Sender.validate()
}

func (g *Guard) label(scope string) string { return g.Action + " in " + scope }

// free reports whether the action may fire.
func (g *Guard) free(r Record) bool {
	return r.State == Pending || r.State == Failed && g.FreeAfterRefusal && r.verdict != Abandoned
}

func (g *Guard) result(r Record, repeat bool) ToolResult {
	result := ToolResult{State: r.State, RemoteID: r.RemoteID, Repeat: repeat, TryAgain: g.free(r)}
	switch {
	case r.State == Succeeded:
		result.Message = "It is done. Do not call this tool again; tell the user that it is done."
	case r.State == Uncertain && r.verdict == Abandoned:
		result.Message = "It may have gone through, and that could not be confirmed. Do not call this tool again; tell the user so."
	case r.State == Uncertain:
		result.Message = "It may have gone through, and a person will check. Do not call this tool again; tell the user that it is being confirmed."
	case r.State == Pending:
		result.Message = "It did not go through this time, and nothing happened. You may call this tool again in a while."
	case result.TryAgain:
		result.Message = "It was refused, and nothing happened. You may call this tool again with corrected arguments."
	default:
		result.Message = "It was refused, and nothing happened. Do not call this tool again; tell the user that it could not be done."
	}
	if repeat {
		result.Message = "This tool was already called, so nothing new was sent. This is the earlier call's outcome. " + result.Message
	}
	return result
}
