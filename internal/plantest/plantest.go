// Package plantest lets specs write plans as users do.
package plantest

import (
	"fmt"
	"strings"

	"github.com/onceproof/onceproof/faults"
)

// Plan reads a plan for one provider from the rest of its YAML, in flow style:
// "actions: [a1], runs: [{}]". It panics if that is not a valid plan.
func Plan(provider, rest string) faults.Plan {
	text := fmt.Sprintf("{version: 1, providers: [%s], %s}", provider, strings.Join(strings.Fields(rest), " "))
	plan, err := faults.ReadPlan("plan", strings.NewReader(text))
	if err != nil {
		panic(err)
	}
	return plan
}

// Brief writes a plan on one line: its runs, with gaps in brackets.
func Brief(plan faults.Plan) string {
	var words []string
	if len(plan.Actions) > 1 {
		words = append(words, fmt.Sprint(len(plan.Actions), " actions:"))
	}
	describe := func(all []faults.Fault) {
		for _, f := range all {
			word := string(f.Kind)
			if len(plan.Actions) > 1 && f.Action != "" {
				word += "@" + f.Action
			}
			if f.Attempt == faults.Every {
				word += "*"
			} else if f.Attempt > 1 {
				word += fmt.Sprint("#", f.Attempt)
			}
			words = append(words, word)
		}
	}
	describe(plan.Faults)
	for i, run := range plan.Runs {
		if i > 0 {
			words = append(words, "["+run.After.String()+"]")
		}
		describe(run.Faults)
	}
	return strings.Join(words, " ")
}
