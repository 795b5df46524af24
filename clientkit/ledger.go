package clientkit

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"time"
)

// Ledger is the record of every action, kept in a [Store].
type Ledger struct {
	Store Store
	// Policy says when an uncertain action goes to a person, and what they must give.
	Policy Policy
	// Now tells the time. Nil means [time.Now].
	Now func() time.Time
	// Logger gets a line for each event. Nil means no logging.
	Logger *slog.Logger
}

// Get returns the record of a key. One that was never used is [Pending], with
// Version 0. With an error the state is [Uncertain], since nothing is known.
func (l *Ledger) Get(ctx context.Context, key string) (Record, error) {
	events, err := l.Store.Events(ctx, key)
	if err != nil {
		return Record{Key: key, State: Uncertain}, fmt.Errorf("read the ledger: %w", err)
	}
	return fold(key, events)
}

// All yields every record. It ends after yielding an error.
func (l *Ledger) All(ctx context.Context) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for events, err := range l.Store.All(ctx) {
			r := Record{State: Uncertain}
			if err == nil {
				r, err = fold(events[0].Key, events)
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// found records that a read showed the action's effect.
func (l *Ledger) found(ctx context.Context, r Record, remoteID string) (Record, error) {
	return l.tell(ctx, r, Event{Type: foundEvent, RemoteID: remoteID}, func(r Record) bool { return r.confirmed })
}

// now has no monotonic reading, which would not count a machine's sleep.
func (l *Ledger) now() time.Time {
	if l.Now == nil {
		return time.Now().UTC()
	}
	return l.Now().UTC()
}

// extend adds an event to the record as it was read. On any error, [ErrStale]
// included, it returns the record unchanged.
func (l *Ledger) extend(ctx context.Context, r Record, event Event) (Record, error) {
	event.Key, event.Seq = r.Key, r.Version+1
	if event.At.IsZero() {
		event.At = l.now()
	}
	next, err := r.after(event)
	if err != nil {
		return r, err
	}
	if err := l.Store.Append(ctx, event); err != nil {
		return r, fmt.Errorf("write the %s of %q to the ledger: %w", event.Type, r.Key, err)
	}
	l.log(ctx, next, event)
	return next, nil
}

// tell adds a fact that holds whatever else has happened to the record, unless
// known says that the ledger has it. Losing one leaves a doubt that was settled,
// so a failed write is tried again.
func (l *Ledger) tell(ctx context.Context, r Record, event Event, known func(Record) bool) (Record, error) {
	for failures := 0; !known(r); {
		next, err := l.extend(ctx, r, event)
		if err == nil {
			return next, nil
		}
		if !errors.Is(err, ErrStale) {
			failures++
		}
		fresh, readErr := l.Get(ctx, r.Key)
		if readErr != nil || failures == 3 && !known(fresh) {
			return r, err
		}
		r = fresh
	}
	return r, nil
}

func (l *Ledger) log(ctx context.Context, r Record, e Event) {
	if l.Logger == nil {
		return
	}
	level := slog.LevelInfo
	switch {
	case e.Type == intentEvent:
		level = slog.LevelDebug
	case r.State == Uncertain, r.Disputed:
		level = slog.LevelWarn
	}
	attrs := []slog.Attr{slog.String("key", r.Key), slog.String("destination", r.Destination), slog.String("state", string(r.State))}
	if e.Type == outcomeEvent {
		attrs = append(attrs, slog.String("result", string(e.Result)), slog.String("phase", e.Phase), slog.Int("status", e.Status), slog.String("error", e.Error))
	}
	l.Logger.LogAttrs(ctx, level, "ledger "+e.Type, attrs...)
}
