package faults

import (
	"iter"
	"slices"
)

// LongGapFrom is the shortest time between runs that counts as a [LongGap].
const LongGapFrom = Hour

// Plan lists the runs of a job, the time between them and their faults. It
// never holds a command. The fault-free runs that close a scenario are not part
// of it.
type Plan struct {
	Providers []string `yaml:"providers,flow" json:"providers"`
	Actions   []string `yaml:"actions,flow" json:"actions"`
	// Faults last for the whole scenario, closing runs included.
	Faults []Fault `yaml:"faults,omitempty" json:"faults,omitempty"`
	Runs   []Run   `yaml:"runs" json:"runs"`
}

// Run is one planned start of the job.
type Run struct {
	// After is the time since the previous run ended.
	After  Duration `yaml:"after,omitempty" json:"after,omitempty"`
	Faults []Fault  `yaml:"faults,omitempty" json:"faults,omitempty"`
}

// Clone returns a plan that shares no memory with p.
func (p Plan) Clone() Plan {
	p.Providers, p.Actions = slices.Clone(p.Providers), slices.Clone(p.Actions)
	p.Faults, p.Runs = slices.Clone(p.Faults), slices.Clone(p.Runs)
	for i := range p.Runs {
		p.Runs[i].Faults = slices.Clone(p.Runs[i].Faults)
	}
	return p
}

// All yields each fault with the number of its run, which is 0 for a fault on
// the whole scenario. A long gap counts as a fault of the run that follows it.
func (p Plan) All() iter.Seq2[int, Fault] {
	return func(yield func(int, Fault) bool) {
		for _, f := range p.Faults {
			if !yield(0, f) {
				return
			}
		}
		for i, run := range p.Runs {
			if run.After >= LongGapFrom && !yield(i+1, Fault{Kind: LongGap}) {
				return
			}
			for _, f := range run.Faults {
				if !yield(i+1, f) {
					return
				}
			}
		}
	}
}

// Kinds lists the kind of each of the plan's faults, in order.
func (p Plan) Kinds() []Kind {
	kinds := []Kind{}
	for _, f := range p.All() {
		kinds = append(kinds, f.Kind)
	}
	return kinds
}

// HasTwins reports whether the plan's two actions share one text.
func (p Plan) HasTwins() bool {
	return slices.ContainsFunc(p.Faults, func(f Fault) bool { return f.Kind == Twins })
}

// Overlap returns the run's overlap, if it has one.
func (r Run) Overlap() (Fault, bool) {
	for _, f := range r.Faults {
		if f.Kind == Overlap {
			return f, true
		}
	}
	return Fault{}, false
}
