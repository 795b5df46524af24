// Package agents generates the ways in which a model calls its tools: it repeats
// itself, retries, rewords its arguments, skips a step, and is served by another
// replica from one call to the next. Use it to drive a tool layer of your own.
package agents

import (
	"fmt"
	"slices"
	"sync"

	"pgregory.net/rapid"
)

// Call is one call of a tool.
type Call struct {
	// Scope is the conversation. One user may have several.
	Scope string
	User  string
	Tool  string
	// Arguments is a JSON object with the string field "summary".
	Arguments string
	// Replica, from 0, is the instance of the service that gets the call.
	Replica int
	Habit   Habit
}

// Habit is why a call was made.
type Habit string

// The habits.
const (
	First    Habit = "first"    // the tool's first call in its scope
	Retry    Habit = "retry"    // the same call again, straight away
	Repeat   Habit = "repeat"   // the same call again, in a later turn
	Reworded Habit = "reworded" // the same wish in other words
	Parallel Habit = "parallel" // at the same instant as another call
)

// Step is calls that are made at the same instant, or else the end of a scope.
type Step struct {
	Calls []Call
	Ends  string
}

// Script is what agents do in several conversations that take turns.
type Script []Step

// Scripts generates scripts that use the given tools, at so many replicas. In
// each conversation a tool is skipped, or called once or more.
func Scripts(replicas int, tools ...string) *rapid.Generator[Script] {
	return rapid.Custom(func(t *rapid.T) (script Script) {
		conversations := make([]Script, rapid.IntRange(1, 4).Draw(t, "conversations"))
		for i := range conversations {
			call := Call{Scope: fmt.Sprint("conversation-", i+1), User: rapid.SampledFrom([]string{"user-1", "user-2"}).Draw(t, "user")}
			var uses []Script
			for _, call.Tool = range tools {
				uses = append(uses, use(t, call, max(replicas, 1)))
			}
			conversations[i] = append(interleave(t, uses), Step{Ends: call.Scope})
		}
		return interleave(t, conversations)
	})
}

var wordings = []string{"The printer is broken", "the printer is broken.", "Printer not working", "User cannot print (urgent)"}

// use draws all the calls of one tool in one conversation.
func use(t *rapid.T, call Call, replicas int) (steps Script) {
	wording := 0
	for i := range rapid.IntRange(0, 5).Draw(t, "calls") {
		if call.Habit = First; i > 0 {
			call.Habit = rapid.SampledFrom([]Habit{Repeat, Retry, Reworded, Parallel}).Draw(t, "habit")
		}
		if call.Habit == Reworded {
			wording = (wording + 1) % len(wordings)
		}
		call.Arguments = fmt.Sprintf(`{"summary": %q}`, wordings[wording])
		call.Replica = rapid.IntRange(0, replicas-1).Draw(t, "replica")
		if call.Habit == Parallel {
			steps[len(steps)-1].Calls = append(steps[len(steps)-1].Calls, call)
		} else {
			steps = append(steps, Step{Calls: []Call{call}})
		}
	}
	return steps
}

// interleave merges scripts in a drawn order. A retry stays with its call.
func interleave(t *rapid.T, scripts []Script) (merged Script) {
	for {
		if scripts = slices.DeleteFunc(scripts, func(s Script) bool { return len(s) == 0 }); len(scripts) == 0 {
			return merged
		}
		next := &scripts[rapid.IntRange(0, len(scripts)-1).Draw(t, "turn")]
		n := 1
		for n < len(*next) && len((*next)[n].Calls) > 0 && (*next)[n].Calls[0].Habit == Retry {
			n++
		}
		merged, *next = append(merged, (*next)[:n]...), (*next)[n:]
	}
}

// Play goes through the script. The calls of one step are made from goroutines
// of their own, and have all returned before the next step.
func (s Script) Play(call func(Call), end func(scope string)) {
	for _, step := range s {
		var all sync.WaitGroup
		for _, c := range step.Calls {
			all.Go(func() { call(c) })
		}
		if all.Wait(); step.Ends != "" {
			end(step.Ends)
		}
	}
}

// Calls counts a tool's calls in each scope. A scope that skipped it has 0.
func (s Script) Calls(tool string) map[string]int {
	counts := map[string]int{}
	for _, step := range s {
		for _, c := range step.Calls {
			if c.Tool == tool {
				counts[c.Scope]++
			}
		}
		if _, called := counts[step.Ends]; step.Ends != "" && !called {
			counts[step.Ends] = 0
		}
	}
	return counts
}
