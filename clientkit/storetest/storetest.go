// Package storetest checks that a store keeps the promises of [clientkit.Store].
package storetest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/onceproof/onceproof/clientkit"
)

// Open returns a new handle on one ledger, as another process would get.
type Open func() (clientkit.Store, error)

// Run runs every check as a subtest. newLedger makes an empty ledger for each.
func Run(t *testing.T, newLedger func(t *testing.T) Open) {
	for _, check := range Checks() {
		t.Run(check.Name, func(t *testing.T) {
			if err := check.Run(t.Context(), newLedger(t)); err != nil {
				t.Error(err)
			}
		})
	}
}

// Check is one promise.
type Check struct {
	Name string
	run  func(ctx context.Context, a, b clientkit.Store) error
}

// Run tries the promise on an empty ledger, through two handles.
func (c Check) Run(ctx context.Context, open Open) error {
	a, errA := open()
	b, errB := open()
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	return c.run(ctx, a, b)
}

// Checks lists the promises, for test frameworks other than the standard one.
func Checks() []Check {
	return []Check{
		{"an unknown key has no events", unknownKey},
		{"events come back whole and in order", roundTrip},
		{"keys are told apart exactly", exactKeys},
		{"an event out of turn is refused", outOfTurn},
		{"one of many rivals wins", rivals},
		{"All yields every key once, and allows writes meanwhile", all},
	}
}

func event(key string, seq int) clientkit.Event {
	return clientkit.Event{Key: key, Seq: seq, Type: "intent", At: time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)}
}

func expect(ctx context.Context, store clientkit.Store, key string, want ...clientkit.Event) error {
	got, err := store.Events(ctx, key)
	if err == nil && len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
		err = fmt.Errorf("the events of %q are %+v, and should be %+v", key, got, want)
	}
	return err
}

func unknownKey(ctx context.Context, a, _ clientkit.Store) error {
	for _, err := range a.All(ctx) {
		return errors.Join(errors.New("an empty ledger yielded something"), err)
	}
	return expect(ctx, a, "nobody")
}

func roundTrip(ctx context.Context, a, b clientkit.Store) error {
	// Every field is set, including any that a later version adds.
	full := event("k", 1)
	fields := reflect.ValueOf(&full).Elem()
	for i := range fields.NumField() {
		switch field := fields.Field(i); {
		case !field.IsZero():
		case field.Kind() == reflect.String:
			field.SetString(fmt.Sprint("<\"'\\\n\x00 é ", i))
		case field.CanInt():
			field.SetInt(int64(i))
		default:
			field.Set(reflect.ValueOf(full.At.Add(time.Duration(i))))
		}
	}
	want := []clientkit.Event{full}
	for seq := 2; seq <= 12; seq++ { // past 9, where the order of text and of numbers part
		want = append(want, event("k", seq))
	}
	for i, e := range want {
		if err := []clientkit.Store{a, b}[i%2].Append(ctx, e); err != nil {
			return err
		}
	}
	return errors.Join(expect(ctx, a, "k", want...), expect(ctx, b, "k", want...))
}

func exactKeys(ctx context.Context, a, b clientkit.Store) (err error) {
	keys := []string{"key", "KEY", "key ", "ke_", "k%", "7", "07", "é", "e\u0301", `","seq":9,"`, `\`, "'; DROP TABLE x; --"}
	for _, key := range keys {
		err = errors.Join(err, a.Append(ctx, event(key, 1)))
	}
	for _, key := range keys {
		err = errors.Join(err, expect(ctx, b, key, event(key, 1)))
	}
	return err
}

func outOfTurn(ctx context.Context, a, b clientkit.Store) error {
	if err := a.Append(ctx, event("k", 1)); err != nil {
		return err
	}
	for _, e := range []clientkit.Event{event("k", 0), event("k", 1), event("k", 3), event("new", 2)} {
		e.Label = "out of turn"
		if err := b.Append(ctx, e); !errors.Is(err, clientkit.ErrStale) {
			return errors.Join(fmt.Errorf("event %d of %q should get ErrStale", e.Seq, e.Key), err)
		}
	}
	return errors.Join(expect(ctx, a, "k", event("k", 1)), expect(ctx, a, "new"))
}

func rivals(ctx context.Context, a, b clientkit.Store) error {
	for round := range 10 {
		var wins atomic.Int32
		var all sync.WaitGroup
		errs := make([]error, 8)
		for i := range errs {
			all.Go(func() {
				if err := []clientkit.Store{a, b}[i%2].Append(ctx, event(fmt.Sprint("k", round/2), 1+round%2)); err == nil {
					wins.Add(1)
				} else if !errors.Is(err, clientkit.ErrStale) {
					errs[i] = err
				}
			})
		}
		all.Wait()
		if err := errors.Join(errs...); err != nil || wins.Load() != 1 {
			return errors.Join(fmt.Errorf("%d of %d rivals added the same event, and one should", wins.Load(), len(errs)), err)
		}
	}
	return nil
}

func all(ctx context.Context, a, b clientkit.Store) error {
	// Enough keys to need more than one page.
	want, errs := make([]string, 600), make([]error, 4)
	var writers sync.WaitGroup
	for w := range errs {
		writers.Go(func() {
			for i := w; i < len(want) && errs[w] == nil; i += len(errs) {
				want[i] = fmt.Sprintf("k%03d", i)
				errs[w] = a.Append(ctx, event(want[i], 1))
			}
		})
	}
	writers.Wait()
	if err := errors.Join(append(errs, a.Append(ctx, event("k499", 2)))...); err != nil {
		return err
	}
	for range b.All(ctx) {
		break // stopping early must hold nothing back
	}
	var got []string
	for events, err := range b.All(ctx) {
		if err != nil {
			return err
		}
		if got = append(got, events[0].Key); events[0].Key != "k499" {
			continue
		}
		if len(events) != 2 {
			return fmt.Errorf("k499 came with %d events, and has 2", len(events))
		}
		if err := b.Append(ctx, event("k499", 3)); err != nil {
			return err
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		return fmt.Errorf("%d keys were yielded, and %d were stored", len(got), len(want))
	}
	return nil
}
