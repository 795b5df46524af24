package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/user"
	"strings"
	"time"

	"github.com/gorilla/mux"
	"github.com/spf13/cobra"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/clientkit/filestore"
	"github.com/onceproof/onceproof/clientkit/review"
	"github.com/onceproof/onceproof/faults"
)

func (f *ledgerFlags) resolveCommand() *cobra.Command {
	var decision clientkit.Decision
	var version int
	cmd := &cobra.Command{
		Use:   "resolve KEY applied|not-applied|abandoned --why TEXT",
		Short: "Record a person's decision about an action",
		Long: `Record a person's decision about an action.

  applied      it happened, and counts as succeeded
  not-applied  it did not happen, and may be sent again
  abandoned    stop here; it is never sent again`,
		Example: `  simulate ledger resolve --ledger ledger.jsonl invoice-7 applied --remote-id ch_42 --why "seen in the dashboard"`,
		Args:    needs(2, "a key, and then applied, not-applied or abandoned"),
		RunE: f.with(func(cmd *cobra.Command, args []string, ledger *clientkit.Ledger) error {
			r, err := find(cmd, ledger, args[0])
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("if-version") {
				version = r.Version
			}
			if me, err := user.Current(); err == nil && decision.Who == "" {
				decision.Who = me.Username
			}
			decision.Verdict = clientkit.Verdict(strings.ReplaceAll(strings.ToLower(args[1]), " ", "-"))
			if r, err = ledger.Resolve(cmd.Context(), r.Key, version, decision); err != nil {
				return fmt.Errorf("%w; see 'simulate ledger resolve --help'", err)
			}
			return f.writeRecord(cmd.OutOrStdout(), jsonRecord{r, ledger.NeedsReview(r)})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&decision.Why, "why", "", "the reason, as `TEXT` (required)")
	flags.StringVar(&decision.Who, "who", "", "the reviewer's `NAME` (default your user name)")
	flags.StringVar(&decision.Evidence, "evidence", "", "what shows it, as `TEXT`, such as a link")
	flags.StringVar(&decision.RemoteID, "remote-id", "", "the provider's `ID` for an action that was applied")
	flags.IntVar(&version, "if-version", 0, "only if the record is still at the version `N` that 'show' gave")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func (f *ledgerFlags) serveCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Open the review page on this machine",
		Example: "  simulate ledger serve --ledger ledger.jsonl",
		Args:    cobra.NoArgs,
		RunE: f.with(func(cmd *cobra.Command, _ []string, ledger *clientkit.Ledger) error {
			if host, _, _ := net.SplitHostPort(address); host != "localhost" && !net.ParseIP(host).IsLoopback() {
				return errors.New("the page has no login, so --listen must be on loopback, such as 127.0.0.1:8080; " +
					"to share it, mount review.Handler behind your own login")
			}
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return fmt.Errorf("%w; give --listen another port", err)
			}
			router := mux.NewRouter()
			router.Handle("/", review.Handler(ledger, review.Options{}))
			server := &http.Server{Handler: router, ReadHeaderTimeout: time.Minute}
			context.AfterFunc(cmd.Context(), func() { server.Close() })
			fmt.Fprintf(cmd.OutOrStdout(), "http://%s/\n", listener.Addr())
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:0", "the loopback `ADDR` to serve on; port 0 picks a free one")
	return cmd
}

func (f *ledgerFlags) compactCommand() *cobra.Command {
	var age faults.Duration
	cmd := &cobra.Command{
		Use:     "compact",
		Short:   "Shrink a ledger file to one line for each action settled long ago",
		Example: "  simulate ledger compact --ledger ledger.jsonl --older-than 90d",
		Args:    cobra.NoArgs,
		RunE: f.with(func(cmd *cobra.Command, _ []string, ledger *clientkit.Ledger) error {
			store, isFile := ledger.Store.(*filestore.Store)
			if !isFile {
				return errors.New("only a ledger in a file of events can be compacted; leave the rows of a database as they are")
			}
			before := time.Now().Add(-age.Std())
			if err := store.Compact(cmd.Context(), before); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Each action settled before %s now takes one line.\n", stamp(before))
			return nil
		}),
	}
	cmd.Flags().TextVar(&age, "older-than", 30*faults.Day, "keep the attempts of actions that changed within this `time`")
	return cmd
}
