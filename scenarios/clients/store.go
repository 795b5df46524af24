package clients

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/scenarios/inprocess"
)

// LedgerStore keeps a ledger in the job's state, where the harness can fail each
// write or crash at it. Use it to gate a function of your own that is built on
// the kit.
func LedgerStore(job *inprocess.Job) clientkit.Store { return &stateStore{state: job.State} }

// stateStore has one key of the state for each event.
type stateStore struct {
	state *inprocess.State
	// known holds the events that this run has read or written. They never change.
	known sync.Map
}

func slot(key string, seq int) string { return strconv.Itoa(seq) + "/" + key }

func (s *stateStore) Append(_ context.Context, event clientkit.Event) error {
	if event.Seq > 1 && s.state.Get(slot(event.Key, event.Seq-1)) == nil {
		return clientkit.ErrStale
	}
	stored, err := json.Marshal(event)
	if err != nil {
		return err
	}
	swapped, err := s.state.Swap(slot(event.Key, event.Seq), nil, stored)
	if swapped {
		s.known.Store(slot(event.Key, event.Seq), &event)
	} else if err == nil {
		return clientkit.ErrStale
	}
	return err
}

func (s *stateStore) Events(_ context.Context, key string) (events []clientkit.Event, _ error) {
	for {
		at := slot(key, len(events)+1)
		if event, known := s.known.Load(at); known {
			events = append(slices.Grow(events, 4), *event.(*clientkit.Event))
			continue
		}
		stored := s.state.Get(at)
		if stored == nil {
			return events, nil
		}
		event := &clientkit.Event{}
		if err := json.Unmarshal(stored, event); err != nil {
			return nil, err
		}
		s.known.Store(at, event)
	}
}

func (s *stateStore) All(ctx context.Context) iter.Seq2[[]clientkit.Event, error] {
	return func(yield func([]clientkit.Event, error) bool) {
		for _, at := range s.state.Keys() {
			if key, first := strings.CutPrefix(at, slot("", 1)); first && !yield(s.Events(ctx, key)) {
				return
			}
		}
	}
}
