package search

import (
	"time"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/play"
)

// habits is how a job spends time, on its own clock. It steers which plans are
// played and how fast, and never a verdict.
type habits struct {
	// virtual is whether waiting is free.
	virtual bool
	// timeout is how long the job waits for an answer; zero if that was not seen.
	timeout time.Duration
	// endless is whether it outwaited every timeout in common use.
	endless bool
	// speed is how fast its clock can run before a busy machine looks like a timeout.
	speed float64
	// perAction is how long an action takes with no fault, and retrying how much
	// longer when every attempt fails.
	perAction time.Duration
	retrying  time.Duration
	// perRun is how many actions one run gets through.
	perRun int
}

const (
	// usualTimeout stands in for one that was not seen.
	usualTimeout = 35 * time.Second
	// shortestWait is the least real time that a timeout is sped up to.
	shortestWait = time.Second
	fastest      = 50
	// unhurried is the speed of a plan in which a few minutes matter.
	unhurried = 6
)

// pace picks the speed for a plan. Starting a process takes real time, which a
// fast clock turns into minutes of the job's.
func (h habits) pace(plan faults.Plan) play.Pace {
	speed := max(h.speed, 1)
	for run, f := range plan.All() {
		soon := run < len(plan.Runs) && plan.Runs[run].After < play.ClosingGap
		switch {
		case f.Kind == faults.Overlap && !f.Holds():
			speed = 1 // the files of one copy must look fresh to the other
		case f.Holds(), f.Kind == faults.LateCommit && soon && f.Reply() != faults.Silence:
			speed = min(speed, unhurried)
		}
	}
	pace := play.Pace{Speed: speed}
	if h.endless && !h.virtual {
		pace.LongestSilence = time.Duration(speed) * shortestWait
	}
	return pace
}

// patience is the job's timeout, or a usual one.
func (h habits) patience() time.Duration {
	if h.timeout == 0 {
		return usualTimeout
	}
	return h.timeout
}

// stall is the real time for which a fault keeps one request open.
func (h habits) stall(f faults.Fault, pace play.Pace) time.Duration {
	var stall time.Duration
	switch {
	case h.virtual:
	case f.Reply() == faults.Silence && h.endless:
		stall = pace.LongestSilence
	case f.Reply() == faults.Silence:
		stall = h.patience()
	case f.Reply() == faults.Delayed, f.Holds():
		stall = min(f.WithDefaults().Delay.Std(), h.patience())
	}
	return stall / time.Duration(pace.Speed)
}

// longestRun estimates the real time of the plan's slowest run.
func (h habits) longestRun(plan faults.Plan) time.Duration {
	pace := h.pace(plan)
	speed := time.Duration(pace.Speed)
	var longest time.Duration
	for _, run := range plan.Runs {
		total := h.perAction * time.Duration(len(plan.Actions)) / speed
		for _, f := range run.Faults {
			switch target := f.Kind.Spec().Target; {
			case target != faults.OnCreate && target != faults.OnRead:
			case f.Attempt == faults.Every:
				total += 3*h.stall(f, pace) + h.retrying/speed
			case f.Kind == faults.LateCommit: // its retries meet 409s
				total += h.stall(f, pace) + h.retrying/speed
			default:
				total += h.stall(f, pace) + h.retrying/speed/3
			}
		}
		longest = max(longest, total)
	}
	return longest
}
