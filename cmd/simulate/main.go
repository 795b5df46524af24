// Command simulate plays faults against a job, and checks that nothing is
// duplicated, lost or misreported.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/onceproof/onceproof/internal/plain"
	"github.com/onceproof/onceproof/reports"
	"github.com/onceproof/onceproof/scenarios/history"
)

// The exit statuses.
const (
	exitPass  = 0
	exitFail  = 1
	exitError = 2
)

func main() {
	// A search keeps little and allocates a lot, so the default collects too often.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(800)
		debug.SetMemoryLimit(1 << 30)
	}
	// Without this, a closed pipe on standard output would end the process before
	// it had stopped the job and written its report.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	status := execute(ctx)
	stop()
	os.Exit(status)
}

func execute(ctx context.Context) int {
	status := exitPass
	root := &cobra.Command{
		Use:   "simulate",
		Short: "Check that a job acts once, whatever the provider does",
		Long: `simulate runs a job against a fake provider that loses answers, commits late,
serves stale listings and kills the job in mid-request. It checks that nothing
is duplicated or lost, and that succeeded, failed and uncertain stay distinct.

Exit status: 0 every check held, 1 a property was broken, 2 nothing can be said.`,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status = exitError // it tested nothing
			return cmd.Help()
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd.Flags().Lookup("client") != nil && strings.HasPrefix(err.Error(), "unknown") {
			return fmt.Errorf("%w; see '%s --help' for the flags, and put the job's own after --", err, cmd.CommandPath())
		}
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(runCommand(&status), replayCommand(&status), clientsCommand(), ledgerCommand())
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "simulate:", plain.Line(strings.Join(strings.Fields(err.Error()), " ")))
		return exitError
	}
	return status
}

// conclude saves and prints a report, and returns the exit status.
func conclude(cmd *cobra.Command, report reports.Report) (int, error) {
	var err error
	if report.Dir != "" {
		err = report.Save()
	}
	problem, text := report.ProblemText(), report.Text()
	switch report.Verdict() {
	case history.Pass:
		fmt.Fprint(cmd.OutOrStdout(), text)
		return exitPass, err
	case history.Fail:
		fmt.Fprint(cmd.ErrOrStderr(), problem)
		fmt.Fprint(cmd.OutOrStdout(), text)
		return exitFail, err
	default:
		fmt.Fprint(cmd.OutOrStdout(), text)
		fmt.Fprint(cmd.ErrOrStderr(), problem)
		return exitError, err
	}
}
