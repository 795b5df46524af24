package storetest_test

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/clientkit/storetest"
)

func TestMemoryStore(t *testing.T) {
	storetest.Run(t, func(*testing.T) storetest.Open {
		store := &clientkit.MemoryStore{}
		return func() (clientkit.Store, error) { return store, nil }
	})
}

// flawed is a memory store with its Append changed.
type flawed struct {
	*clientkit.MemoryStore
	change func(*clientkit.Event)
	// hide turns ErrStale into success.
	hide bool
}

func (f flawed) Append(ctx context.Context, event clientkit.Event) error {
	if f.change != nil {
		f.change(&event)
	}
	if err := f.MemoryStore.Append(ctx, event); !f.hide {
		return err
	}
	return nil
}

var _ = DescribeTable("the conformance suite catches a store that",
	func(store flawed, broken ...string) {
		var failed []string
		for _, check := range storetest.Checks() {
			store.MemoryStore = &clientkit.MemoryStore{}
			if check.Run(context.Background(), func() (clientkit.Store, error) { return store, nil }) != nil {
				failed = append(failed, check.Name)
			}
		}
		Expect(failed).To(ConsistOf(broken))
	},
	Entry("lets every rival win", flawed{hide: true}, "an event out of turn is refused", "one of many rivals wins"),
	Entry("drops a field", flawed{change: func(e *clientkit.Event) { e.CommitWindow = 0 }}, "events come back whole and in order"),
	Entry("folds the case of keys", flawed{change: func(e *clientkit.Event) { e.Key = strings.ToLower(e.Key) }}, "keys are told apart exactly"),
	Entry("mixes up keys in bulk", flawed{change: func(e *clientkit.Event) { e.Key = strings.Replace(e.Key, "k599", "k600", 1) }},
		"All yields every key once, and allows writes meanwhile"),
)
