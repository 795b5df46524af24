package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/reports"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/search"
)

// deepest bounds --depth. Each level has about fifty times the plans of the last.
const deepest = 4

type runFlags struct {
	job
	providers []string
	out       string
	seed      uint64
	depth     int
	scenarios int
	duration  faults.Duration
	failFast  bool
	without   []string
}

func runCommand(status *int) *cobra.Command {
	f := &runFlags{}
	cmd := &cobra.Command{
		Use:   "run [flags] [-- CMD ARG...]",
		Short: "Gate a job; with no command, the reference client kit",
		Long: `Play many scenarios against a job, and report each way in which it duplicates,
loses or misreports an action.

The job is started several times a scenario. It reads its actions from the JSON
file $SIMULATE_ACTIONS, POSTs each to $SIMULATE_URL/v1/posts, and keeps its state
in $SIMULATE_STATE_DIR. It may print a line for each action, such as
  {"action": "a1", "state": "succeeded", "remote_id": "post_101"}`,
		Example: `  simulate run
  simulate run --client resend-on-timeout
  simulate run --clock env -- python3 examples/python/naive.py
  simulate run --provider keys --fail-fast -- node job.js`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			*status, err = f.run(cmd, args)
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&f.providers, "provider", nil, "the provider's `NAME`: basic, keys, lookup or full; repeatable (default basic; with no command, each in turn)")
	f.addFlags(flags)
	flags.StringSliceVar(&f.without, "without", nil, "leave out the faults `A,B`, which this job's set-up rules out")
	flags.BoolVar(&f.failFast, "fail-fast", false, "stop at the first confirmed, shrunk finding")
	flags.IntVar(&f.depth, "depth", 0, "list every plan of up to `K` faults on one action (default: what takes seconds)")
	flags.IntVar(&f.scenarios, "scenarios", 0, "play `N` random plans after the listed ones")
	flags.TextVar(&f.duration, "duration", faults.Duration(0), "play random plans for this `time`")
	flags.Lookup("duration").DefValue = ""
	flags.Uint64Var(&f.seed, "seed", 0, "the seed `N` of the random plans (default random)")
	flags.StringVar(&f.out, "out", "simulate-report", "the `DIR` where reports go")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) (int, error) {
	if f.out == "" {
		return exitError, errors.New("--out needs the name of a folder")
	}
	if err := reports.Clear(f.out, ""); err != nil {
		return exitError, err
	}
	if !cmd.Flags().Changed("seed") {
		f.seed = rand.Uint64N(1_000_000_000) // short enough to read out
	}
	result, err := f.gate(cmd, args)
	if err != nil {
		result = &history.Result{Seed: f.seed, Problem: &history.Problem{Message: err.Error()}}
	}
	return conclude(cmd, reports.Report{Result: result, Replay: f.replayCommand}.In(f.out))
}

func (f *runFlags) gate(cmd *cobra.Command, args []string) (*history.Result, error) {
	own, command, err := splitAtDash(cmd, args)
	if err != nil {
		return nil, err
	}
	if len(own) > 0 {
		return nil, fmt.Errorf("%q is not a flag; put the job's command after --, as in: simulate run -- %s", own[0], strings.Join(own, " "))
	}
	f.command = command
	options, err := f.options(cmd)
	if err != nil {
		return nil, err
	}
	providers := slices.Concat(options.Providers...)
	if err := f.validate(providers); err != nil {
		return nil, err
	}
	host, err := f.host()
	if err != nil {
		return nil, err
	}
	options.RequireProgress, options.Progress = f.requireProgress, progressLines(cmd.ErrOrStderr())
	fmt.Fprintf(cmd.OutOrStdout(), "Testing %s at %s (seed %d)\n\n", f.name(), strings.Join(providers, ", "), f.seed)
	return search.Gate(cmd.Context(), host, options), nil
}

func (f *runFlags) options(cmd *cobra.Command) (search.Options, error) {
	options := search.Options{Seed: f.seed, Depth: f.depth, Duration: f.duration.Std(), FailFast: f.failFast}
	switch {
	case f.scenarios < 0:
		return options, errors.New("--scenarios must be 0 or more")
	case cmd.Flags().Changed("depth") && (f.depth < 1 || f.depth > deepest):
		return options, fmt.Errorf("--depth must be from 1 to %d", deepest)
	case cmd.Flags().Changed("scenarios"), cmd.Flags().Changed("duration") && f.duration == 0:
		options.Scenarios = &f.scenarios
	}
	for _, name := range f.without {
		kind, err := faults.ParseKind(name)
		if err != nil {
			return options, fmt.Errorf("--without: %w", err)
		}
		options.Without = append(options.Without, kind)
	}
	for i, name := range f.providers {
		if _, err := fakeprovider.Builtin(name); err != nil {
			return options, fmt.Errorf("--provider: %w", err)
		}
		if slices.Contains(f.providers[:i], name) {
			return options, fmt.Errorf("--provider %s is given twice; give it once", name)
		}
	}
	switch {
	case len(f.command) > 0 && len(f.providers) == 0:
		options.Providers = [][]string{{"basic"}}
	case len(f.command) > 0:
		options.Providers = [][]string{f.providers}
	case len(f.providers) == 0:
		options.Providers = slices.Collect(slices.Chunk(fakeprovider.Generic(), 1))
	default: // a built-in client talks to one provider at a time
		options.Providers = slices.Collect(slices.Chunk(f.providers, 1))
	}
	return options, nil
}

// splitAtDash separates simulate's own arguments from the job's command.
func splitAtDash(cmd *cobra.Command, args []string) (own, command []string, err error) {
	dash := cmd.ArgsLenAtDash()
	switch {
	case dash < 0:
		return args, nil, nil
	case dash == len(args) || args[dash] == "":
		// An empty variable in a CI script must not turn into a pass of the reference kit.
		return nil, nil, errors.New("no command follows --; put the job's command there")
	default:
		return args[:dash], args[dash:], nil
	}
}

// progressLines shows that a long search is alive.
func progressLines(w io.Writer) func(scenarios, runs int) {
	const every = 10 * time.Second
	started := time.Now()
	due := started.Add(every)
	return func(scenarios, runs int) {
		if now := time.Now(); now.After(due) {
			due = now.Add(every)
			fmt.Fprintf(w, "  ... %s, %s, %.0f s\n", history.Count(scenarios, "scenario"), history.Count(runs, "run"), now.Sub(started).Seconds())
		}
	}
}
