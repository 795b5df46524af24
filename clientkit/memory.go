package clientkit

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
)

// MemoryStore is a [Store] for tests. It forgets everything when the process
// ends, so it does not protect against a crash. The zero value is ready to use.
type MemoryStore struct {
	mu     sync.Mutex
	events map[string][]Event
}

// Append implements [Store].
func (m *MemoryStore) Append(_ context.Context, event Event) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if event.Seq != len(m.events[event.Key])+1 {
		return ErrStale
	}
	if m.events == nil {
		m.events = map[string][]Event{}
	}
	m.events[event.Key] = append(m.events[event.Key], event)
	return nil
}

// Events implements [Store].
func (m *MemoryStore) Events(_ context.Context, key string) ([]Event, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.events[key]), nil
}

// All implements [Store].
func (m *MemoryStore) All(ctx context.Context) iter.Seq2[[]Event, error] {
	return func(yield func([]Event, error) bool) {
		m.mu.Lock()
		keys := slices.Sorted(maps.Keys(m.events))
		m.mu.Unlock()
		for _, key := range keys {
			if !yield(m.Events(ctx, key)) {
				return
			}
		}
	}
}
