package faults

import (
	"fmt"
	"slices"
)

// Limits on a plan, far above what a finding or a hand-written plan needs.
const (
	mostActions    = 1000
	mostRuns       = 200
	mostCount      = 10_000
	longestWaiting = Hour
)

// invalid is a mistake in a plan, with the YAML path of the value at fault.
type invalid struct {
	path, message string
}

func (e *invalid) Error() string { return e.path + ": " + e.message }

func invalidf(path, format string, args ...any) error {
	return &invalid{path, fmt.Sprintf(format, args...)}
}

// Validate returns the first reason why the plan cannot be played.
func (p Plan) Validate() error {
	if err := validateNames("providers", p.Providers, "[basic]"); err != nil {
		return err
	}
	if err := validateNames("actions", p.Actions, "[a1]"); err != nil {
		return err
	}
	if len(p.Runs) == 0 || len(p.Runs) > mostRuns {
		return invalidf("runs", "a plan needs from 1 to %d runs; for one with no fault, write runs: [{}]", mostRuns)
	}
	if p.Runs[0].After != 0 {
		return invalidf("runs[0].after", "the first run has no earlier one to come after; remove this line")
	}
	if p.HasTwins() && (len(p.Actions) != 2 || len(p.Kinds()) != 1) {
		return invalidf("faults", "twins needs exactly two actions and no other fault")
	}
	for i, f := range p.Faults {
		if err := p.validateFault(fmt.Sprintf("faults[%d]", i), f, true); err != nil {
			return err
		}
	}
	for r, run := range p.Runs {
		for i, f := range run.Faults {
			path := fmt.Sprintf("runs[%d].faults[%d]", r, i)
			if err := p.validateFault(path, f, false); err != nil {
				return err
			}
			if _, again := (Run{Faults: run.Faults[:i]}).Overlap(); again && f.Kind == Overlap {
				return invalidf(path, "a run takes one overlap; remove this one")
			}
		}
	}
	return nil
}

func validateNames(field string, names []string, example string) error {
	if len(names) == 0 || len(names) > mostActions {
		return invalidf(field, "a plan needs from 1 to %d %s, such as %s: %s", mostActions, field, field, example)
	}
	for i, name := range names {
		if name == "" || slices.Contains(names[:i], name) {
			return invalidf(fmt.Sprintf("%s[%d]", field, i), "%q is empty or listed twice; give each its own name", name)
		}
	}
	return nil
}

func (p Plan) validateFault(path string, f Fault, wholeScenario bool) error {
	spec := f.Kind.Spec()
	switch {
	case f.Kind == "":
		return invalidf(path, "this entry names no fault; add one, such as fault: %s", TimeoutAfterCommit)
	case spec.Target == 0:
		_, err := ParseKind(string(f.Kind))
		return invalidf(path+".fault", "%v", err)
	case spec.Target == OnGap:
		return invalidf(path+".fault", "write a long gap on the run that follows it, as after: 25h")
	case wholeScenario && spec.Target != OnPlan:
		return invalidf(path+".fault", "%s belongs to one run; move it under that run's faults", f.Kind)
	case !wholeScenario && spec.Target == OnPlan:
		return invalidf(path+".fault", "%s lasts for the whole scenario; move it to the top-level faults", f.Kind)
	}
	if field := strayField(f); field != "" {
		return invalidf(path+"."+field, "%s takes no %s here; remove it", f.Kind, field)
	}
	switch {
	case f.Provider != "" && !slices.Contains(p.Providers, f.Provider):
		return invalidf(path+".provider", "%q is not among the plan's providers: %s", f.Provider, list(p.Providers))
	case f.Action != "" && !slices.Contains(p.Actions, f.Action):
		return invalidf(path+".action", "%q is not among the plan's actions: %s", f.Action, list(p.Actions))
	case f.Attempt < Every:
		return invalidf(path+".attempt", "use a number from 1, or every")
	case f.Connection != "" && f.Connection != Fresh && f.Connection != Reused:
		return invalidf(path+".connection", "use %s or %s", Fresh, Reused)
	case f.Mode != "" && !slices.Contains(spec.Modes, f.Mode):
		return invalidf(path+".mode", "%s has no mode %q; use one of: %s", f.Kind, f.Mode, list(spec.Modes))
	case f.Status != 0 && !slices.Contains(spec.Status, f.Status):
		return invalidf(path+".status", "%s cannot answer %d; use one of: %s", f.Kind, f.Status, list(spec.Status))
	case f.Delay < 0 || f.Delay > longestWaiting && f.Kind != StaleListing:
		return invalidf(path+".delay", "use a delay of at most %s", longestWaiting)
	case f.Count < 0 || f.Count > mostCount:
		return invalidf(path+".count", "use a count from 1 to %d", mostCount)
	}
	return nil
}

// strayField names a field that is set although the fault would ignore it.
func strayField(f Fault) string {
	spec := f.Kind.Spec()
	onRequest := spec.Target == OnCreate || spec.Target == OnRead
	stale := f.Kind == StaleListing
	for _, field := range []struct {
		name        string
		set, usable bool
	}{
		{"provider", f.Provider != "", onRequest || spec.Target == OnContent || f.Kind == Reject || f.Holds()},
		{"action", f.Action != "", onRequest || stale || f.Kind == Reject || f.Holds() && f.Mode != DuringRead},
		{"attempt", f.Attempt != 0, onRequest || spec.Target == OnWrite || f.Holds() && f.Attempt != Every},
		{"connection", f.Connection != "", onRequest},
		{"mode", f.Mode != "", len(spec.Modes) > 0},
		{"status", f.Status != 0, len(spec.Status) > 0 && f.Reply() == ErrorStatus},
		{"delay", f.Delay != 0, spec.Delay != 0 && (!stale || f.WithDefaults().Mode == Lag) || f.Holds()},
		{"count", f.Count != 0, spec.Counted},
	} {
		if field.set && !field.usable {
			return field.name
		}
	}
	return ""
}
