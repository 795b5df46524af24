package clientkit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

// Action is one thing to do once.
type Action struct {
	// Key is the action's identity, in the ledger and at the provider. Derive it
	// from what the action is, such as "invoice-1042-email", never from chance or
	// the time. At most 255 bytes.
	Key string
	// Label helps a reviewer find the thing. It is stored and shown.
	Label string
	// Payload is what Send sends. Only its fingerprint is stored.
	Payload []byte

	// lastChance makes every refusal final.
	lastChance bool
}

// ErrKeyReused means that a key came with another payload or destination than
// it first had. Nothing was sent, and calling again will not help.
var ErrKeyReused = errors.New("the key was already used with another payload or destination")

// Sender performs actions at one destination. Its methods are safe for
// concurrent use, and any number of senders may share a ledger.
type Sender struct {
	Ledger *Ledger
	// Destination names where actions go, such as "stripe/refunds". It is stored,
	// and must not change.
	Destination string
	// Send makes one request, with no retries of its own, and gives up when ctx
	// ends. It returns a [*Refusal] if the request certainly had no effect. Any
	// other error leaves the action uncertain.
	Send func(ctx context.Context, key string, payload []byte) (remoteID string, err error)
	// Lookup, which is optional, asks the provider for the effect of a key.
	Lookup   func(ctx context.Context, key string) (remoteID string, found bool, err error)
	Promises Promises
	// Timeout bounds each request. Zero means 30 s.
	Timeout time.Duration
	// Attempts bounds the requests of one call to Do. Zero means 3.
	Attempts int

	outstanding sync.WaitGroup
}

const (
	longestKey   = 255
	firstBackOff = 500 * time.Millisecond
	// longestPause is the most that Do waits between attempts. A longer
	// Retry-After is left for a later call.
	longestPause = 30 * time.Second
)

// Do takes an action as far as is safe now, and returns its record. Call it
// again, in this process or any other, until the state is [Succeeded] or [Failed].
//
// The record's state is true whether or not there is an error. An error is about
// the ledger or the call itself; what the provider did is in the record.
//
// If ctx ends while a request is open, Do returns [Uncertain] at once. The
// request goes on until the Timeout, and its answer settles the record.
func (s *Sender) Do(ctx context.Context, action Action) (Record, error) {
	if !validKey(action.Key) {
		return Record{Key: action.Key, State: Failed}, fmt.Errorf(
			"an action's Key must be 1 to %d bytes of text, with no control characters and no spaces or quotes at its ends", longestKey)
	}
	if err := s.validate(); err != nil {
		return Record{Key: action.Key, State: Uncertain}, err
	}
	fingerprint := s.fingerprint(action)
	sent, waitedAt, lookedUp := 0, 0, false
	for {
		// The ledger is asked first, and again after every pause.
		r, err := s.Ledger.Get(ctx, action.Key)
		if err != nil {
			return r, err
		}
		if len(r.Attempts) > 0 && r.fingerprint != fingerprint {
			// The record's state is that of a request which this one may or may not mean.
			return Record{Key: action.Key, State: Uncertain}, fmt.Errorf("%q: %w", action.Key, ErrKeyReused)
		}
		now := s.Ledger.now()
		switch {
		case s.maySend(r, now) && now.Before(r.last().retryAt) && waitedAt != r.Version:
			waitedAt = r.Version
			if !pause(ctx, r.last().retryAt.Sub(now)) {
				return r, nil
			}
		case s.maySend(r, now) && ctx.Err() != nil:
			return r, ctx.Err()
		case s.maySend(r, now):
			r, err = s.attempt(ctx, r, action, now)
			if errors.Is(err, errLostRace) {
				continue
			} else if errors.Is(err, errStillOpen) {
				return r, nil
			}
			sent++
			if err != nil || !s.maySend(r, s.Ledger.now()) || sent >= cmp.Or(s.Attempts, 3) || !pause(ctx, backOff(action.Key, sent)) {
				return r, err
			}
		case s.mayLookUp(r, now) && !lookedUp:
			lookedUp = true
			if r, err = s.lookUp(ctx, r); err != nil && !errors.Is(err, ErrStale) {
				return r, err
			}
		default:
			return r, nil
		}
	}
}

// Wait returns when no request is left open by a call to Do that returned
// early. Call it before the process exits, so that late answers are recorded.
func (s *Sender) Wait() { s.outstanding.Wait() }

func (s *Sender) validate() error {
	switch {
	case s.Ledger == nil || s.Ledger.Store == nil || s.Send == nil || s.Destination == "":
		return errors.New("a Sender needs a Ledger with a Store, a Destination and a Send")
	case s.Timeout < 0:
		return errors.New("a Sender's Timeout must not be negative")
	}
	return nil
}

// validKey refuses what a header would change on the way: two keys that became
// one at the provider would lose an action.
func validKey(key string) bool {
	return key != "" && len(key) <= longestKey && key == strings.Trim(strings.TrimSpace(key), `"`) &&
		utf8.ValidString(key) && !strings.ContainsFunc(key, unicode.IsControl)
}

func (s *Sender) timeout() time.Duration { return cmp.Or(s.Timeout, 30*time.Second) }

// destination drops the parts of a URL that may hold a secret.
func (s *Sender) destination() string {
	name := s.Destination
	if i := strings.IndexAny(name, "?#"); i > 0 && strings.Contains(name[:i], "/") {
		name = name[:i]
	}
	if scheme, rest, isURL := strings.Cut(name, "://"); isURL {
		host, _, _ := strings.Cut(rest, "/")
		name = scheme + "://" + rest[strings.LastIndex(host, "@")+1:]
	}
	return strings.ToValidUTF8(name, "?")
}

func (s *Sender) maySend(r Record, now time.Time) bool {
	return r.State == Pending ||
		r.State == Uncertain && !r.InFlight(now) && r.verdict != Abandoned && r.last().Result != Rejected && s.Promises.keyCovers(r, now.Add(s.timeout()))
}

func (s *Sender) mayLookUp(r Record, now time.Time) bool {
	return s.Lookup != nil && r.State == Uncertain && !r.InFlight(now)
}

// lookUp settles a doubt if it can. A lookup that fails has shown nothing.
func (s *Sender) lookUp(ctx context.Context, r Record) (Record, error) {
	conclusive := s.Promises.provesAbsence(r, s.Ledger.now())
	lookupCtx, cancel := context.WithTimeout(ctx, s.timeout())
	defer cancel()
	remoteID, found, err := s.Lookup(lookupCtx, r.Key)
	switch {
	case err == nil && found:
		return s.Ledger.found(ctx, r, remoteID)
	case err == nil && conclusive:
		// Absence is known only of the attempts in r, so this must not be added
		// to a record that has changed.
		return s.Ledger.extend(ctx, r, Event{Type: absentEvent})
	default:
		return r, nil
	}
}

// fingerprint includes the key, so that equal payloads cannot be recognised, and
// the whole destination, of which the ledger may hold only part.
func (s *Sender) fingerprint(action Action) string {
	hash := sha256.New()
	hash.Write([]byte(action.Key + "\x00" + s.Destination + "\x00"))
	hash.Write(action.Payload)
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// backOff doubles with each attempt. Its jitter comes from the key, which
// spreads actions out as well as chance would and keeps tests repeatable.
func backOff(key string, attempts int) time.Duration {
	base := min(firstBackOff<<min(attempts-1, 10), longestPause)
	return base - base*time.Duration(crc32.ChecksumIEEE([]byte(key))%512)/1024
}

// pause waits for d, unless that is too long or ctx ends, and reports whether it did.
func pause(ctx context.Context, d time.Duration) bool {
	if d > longestPause {
		return false
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
