package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/reports"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/search"
)

type replayFlags struct {
	job
	out string
}

func replayCommand(status *int) *cobra.Command {
	f := &replayFlags{}
	cmd := &cobra.Command{
		Use:   "replay FILE [flags] [-- CMD ARG...]",
		Short: "Play one saved plan",
		Long: `Play one plan against a job, and tell what happened. The plan names its
providers and never holds a command, so give the job as you would to 'run'.`,
		Example: `  simulate replay plan.yaml --clock env -- python3 examples/python/fixed.py
  simulate replay plan.yaml --client resend-on-timeout`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			*status, err = f.run(cmd, args)
			return err
		},
	}
	cmd.Flags().SortFlags = false
	f.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&f.out, "out", "", "also write reports to `DIR`")
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, args []string) (int, error) {
	own, command, err := splitAtDash(cmd, args)
	if err != nil {
		return exitError, err
	}
	if len(own) != 1 {
		return exitError, errors.New("replay takes one plan file, and then the job's command after --, as in: simulate replay plan.yaml -- python3 job.py")
	}
	f.command = command
	result, err := f.replay(cmd, own[0])
	if err != nil {
		result = &history.Result{Problem: &history.Problem{Message: err.Error()}}
	}
	if f.out != "" {
		if err := reports.Clear(f.out, own[0]); err != nil {
			return exitError, err
		}
	}
	return conclude(cmd, reports.Report{Result: result}.In(f.out))
}

func (f *replayFlags) replay(cmd *cobra.Command, path string) (*history.Result, error) {
	plan, err := readPlan(path)
	if err != nil {
		return nil, err
	}
	if err := f.validate(plan.Providers); err != nil {
		return nil, err
	}
	host, err := f.host()
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Replaying %s against %s\n\n", path, f.name())
	return search.Replay(cmd.Context(), host, plan, search.Options{RequireProgress: f.requireProgress}), nil
}

func readPlan(path string) (faults.Plan, error) {
	plan, err := faults.ReadPlanFile(path)
	if cause, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return plan, fmt.Errorf("cannot read the plan %s: %w; give one of the files that 'simulate run' saves in simulate-report/findings", path, cause.Err)
	} else if err != nil {
		return plan, err
	}
	for _, name := range plan.Providers {
		if _, err := fakeprovider.Builtin(name); err != nil {
			return plan, fmt.Errorf("%s: %w", path, err)
		}
	}
	return plan, nil
}
