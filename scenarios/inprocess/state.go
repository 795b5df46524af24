package inprocess

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

// ErrWrite is the error of a write that met a write-error fault.
var ErrWrite = errors.New("the write to the job's state failed")

// State is a job's durable key-value store, as one run sees it. Each call is
// atomic. A write may fail or be the moment of a crash; reads never fail.
type State struct {
	copy *jobCopy
}

// Get returns the value at key, or nil.
func (st *State) Get(key string) []byte {
	s := st.enter(key)
	defer s.mu.Unlock()
	return bytes.Clone(s.stored[key])
}

// Keys lists the keys in order.
func (st *State) Keys() []string {
	s := st.enter("")
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.stored))
}

// Put sets the value at key. A nil value deletes the key.
func (st *State) Put(key string, value []byte) error {
	_, err := st.write(key, value, func([]byte) bool { return true })
	return err
}

// Swap sets the value at key only if it now holds old, where nil means that the
// key is absent. It reports whether it did.
func (st *State) Swap(key string, old, value []byte) (bool, error) {
	return st.write(key, value, func(current []byte) bool {
		return (current == nil) == (old == nil) && bytes.Equal(current, old)
	})
}

// enter returns the stage, locked.
func (st *State) enter(key string) *stage {
	st.copy.step(st.copy.stage.actionIn(key))
	st.copy.stage.mu.Lock()
	return st.copy.stage
}

func (st *State) write(key string, value []byte, allowed func(current []byte) bool) (bool, error) {
	s := st.enter(key)
	if st.copy.hasEnded() {
		s.mu.Unlock()
		return false, errEnded
	}
	if !allowed(s.stored[key]) {
		s.mu.Unlock()
		return false, nil
	}
	fault, _ := s.aim.At(faults.Site{Target: faults.OnWrite})
	s.writes = append(s.writes, history.Write{Action: s.actionIn(key), Fault: fault, After: s.run.Requests()})
	switch {
	case fault.Kind.Spec().Commit == faults.Never, fault.WithDefaults().Mode == faults.Lost:
	case value == nil:
		delete(s.stored, key)
	default:
		s.stored[key] = bytes.Clone(value)
	}
	crash := s.run.Crash
	s.mu.Unlock()

	switch {
	case fault.Reply() == faults.Kill:
		crash()
		return false, errEnded
	case fault.Kind == faults.WriteError:
		return false, ErrWrite
	default:
		return true, nil
	}
}

// actionIn returns the action whose id is a word of key, or "".
func (s *stage) actionIn(key string) string {
	for word := range strings.FieldsFuncSeq(key, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		for _, action := range s.Actions {
			if action.ID == word {
				return word
			}
		}
	}
	return ""
}

type heldLock struct {
	owner    *jobCopy
	released chan struct{}
}

// TryLock takes a named lock if it is free. Like a lock on a file, it is held
// until unlock is called or the run ends, whether by itself or by a crash.
func (st *State) TryLock(name string) (unlock func(), ok bool) {
	unlock, _ = st.tryLock(name)
	return unlock, unlock != nil
}

// Lock is [State.TryLock], but waits for the lock until ctx ends.
func (st *State) Lock(ctx context.Context, name string) (unlock func(), err error) {
	for {
		unlock, released := st.tryLock(name)
		if unlock != nil {
			return unlock, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-st.copy.done:
			return nil, errEnded
		}
	}
}

func (st *State) tryLock(name string) (unlock func(), released <-chan struct{}) {
	s := st.enter(name)
	defer s.mu.Unlock()
	if st.copy.hasEnded() {
		return nil, nil
	}
	if held := s.locks[name]; held != nil {
		return nil, held.released
	}
	held := &heldLock{owner: st.copy, released: make(chan struct{})}
	s.locks[name] = held
	return func() {
		defer st.enter(name).mu.Unlock()
		s.release(func(other *heldLock) bool { return other == held })
	}, nil
}

func (s *stage) unlockAll(owner *jobCopy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release(func(held *heldLock) bool { return held.owner == owner })
}

func (s *stage) release(which func(*heldLock) bool) {
	for name, held := range s.locks {
		if which(held) {
			delete(s.locks, name)
			close(held.released)
		}
	}
}
