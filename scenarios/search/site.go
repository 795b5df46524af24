package search

import (
	"slices"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// site is a place in a history where a fault could have fired.
type site struct {
	run      int
	target   faults.Target
	provider string // empty unless the plan has several
	action   string
	route    fakeprovider.Route // of a read
	attempt  int
}

// anyRead is the route of a site at which an overlap can hold a read. Attempts
// are counted across all sorts of read.
const anyRead fakeprovider.Route = "read"

// sitesOf lists a history's sites in order. If rename is not nil, only the
// actions in it count, under the names that it gives them.
func sitesOf(h *history.History, rename map[string]string) []site {
	var sites []site
	for _, action := range h.Plan.Actions {
		if name, ours := renamed(rename, action); ours {
			sites = append(sites, site{target: faults.OnPlan, action: name})
		}
	}
	next := 0 // the first request not yet looked at
	for i, run := range h.Runs {
		if run.Closing && run.Gap > play.ClosingGap {
			break // a plan could not put its faults there without that gap
		}
		number, start := i+1, len(sites)
		if number > 1 {
			sites = append(sites, site{run: number, target: faults.OnGap})
		}
		sites = append(sites, site{run: number, target: faults.OnRun})
		idle := len(sites)
		attempts := map[site]int{}
		add := func(at site) {
			at.run = number
			attempts[at]++
			if at.target == faults.OnRead && at.action != "" {
				// A fault that names no action counts lookups too.
				attempts[site{run: number, target: at.target, provider: at.provider}]++
			}
			at.attempt = attempts[at]
			sites = append(sites, at)
		}
		requestsUpTo := func(end int) {
			for ; next < end && h.Requests[next].Run == number; next++ {
				requestSites(h, &h.Requests[next], rename, add)
			}
		}
		for _, write := range run.Writes {
			requestsUpTo(min(write.After, len(h.Requests)))
			add(site{target: faults.OnWrite})
		}
		requestsUpTo(len(h.Requests))
		if len(sites) == idle {
			sites = sites[:idle-1] // a second copy of a run that does nothing does nothing
		}
		if number > len(h.Plan.Runs)+1 {
			sites = slices.Delete(sites, start, start+1) // a gap goes straight after the planned runs
		}
	}
	// A job that learns an outcome from a read in its last run may read again in
	// the next, which no history shows until a fault is put there.
	for _, at := range sites {
		if at.run == len(h.Runs) && at.target == faults.OnContent {
			at.run++
			sites = append(sites, at)
		}
	}
	return sites
}

func renamed(rename map[string]string, action string) (name string, ours bool) {
	if rename == nil || action == "" {
		return action, true
	}
	name, ours = rename[action]
	return name, ours
}

func requestSites(h *history.History, r *fakeprovider.Request, rename map[string]string, add func(site)) {
	action, ours := renamed(rename, r.Action)
	if !ours {
		return
	}
	provider := ""
	if len(h.Plan.Providers) > 1 {
		provider = r.Provider
	}
	switch {
	case r.Route == fakeprovider.Create && action != "":
		add(site{target: faults.OnRun, provider: provider, action: action})
		add(site{target: faults.OnCreate, provider: provider, action: action})
	case r.Route.IsRead():
		add(site{target: faults.OnRun, provider: provider, route: anyRead})
		add(site{target: faults.OnRead, provider: provider, action: action})
		if len(r.Shown) > 0 || len(r.Omitted) > 0 {
			add(site{target: faults.OnContent, provider: provider, route: r.Route})
		}
	}
}

// add returns the plan with f aimed at the site, if f can fire there.
func (at site) add(plan faults.Plan, f faults.Fault) (_ faults.Plan, fits bool) {
	if f.Kind.Spec().Target != at.target {
		return plan, false
	}
	f.Provider = at.provider
	switch at.target {
	case faults.OnContent:
		if f.Kind == faults.StaleListing && at.route == fakeprovider.Lookup || f.Kind == faults.BusyAccount && at.route != fakeprovider.Listing {
			return plan, false
		}
	case faults.OnRun:
		if reads := f.Mode == faults.DuringRead; reads != (at.route == anyRead) || !reads && f.Holds() != (at.action != "") {
			return plan, false
		}
		fallthrough
	default:
		f.Action = at.action
		if f.Attempt != faults.Every && at.attempt > 1 {
			f.Attempt = faults.Attempt(at.attempt)
		}
	}
	if at.target == faults.OnPlan {
		plan.Faults = append(slices.Clip(plan.Faults), f)
		return plan, true
	}

	// Closing runs up to this one become planned ones.
	plan.Runs = slices.Clone(plan.Runs)
	for len(plan.Runs) < at.run {
		plan.Runs = append(plan.Runs, faults.Run{After: play.ClosingGap})
	}
	run := &plan.Runs[at.run-1]
	if at.target == faults.OnGap {
		run.After = f.Delay
		return plan, true
	}
	if slices.ContainsFunc(run.Faults, func(old faults.Fault) bool { return shadows(old, f) }) {
		return plan, false
	}
	run.Faults = append(slices.Clip(run.Faults), f)
	return plan, true
}

// shadows reports whether f could not fire, or is not allowed, beside old.
func shadows(old, f faults.Fault) bool {
	target := f.Kind.Spec().Target
	if target == faults.OnContent || target == faults.OnRun {
		return old.Kind == f.Kind
	}
	return old.Attempt == faults.Every && old.Kind.Spec().Target == target && old.Covers(f.Provider, f.Action)
}
