package search

import (
	"cmp"
	"context"

	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// SampleOnly is [Gate] without the listed plans, which are the same for every seed.
func SampleOnly(ctx context.Context, host play.Host, options Options) *history.Result {
	s := newSearcher(host, options)
	searching, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	s.halt = halt
	for _, providers := range options.Providers {
		m, err := s.menusFor(providers)
		if err == nil {
			err = s.getAcquainted(searching, providers)
		}
		if err != nil {
			return s.result(ctx, err)
		}
		s.sample(searching, m)
	}
	unsettled := s.examine(ctx)
	return s.result(ctx, cmp.Or(context.Cause(searching), unsettled))
}
