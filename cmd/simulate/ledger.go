package main

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	"github.com/spf13/cobra"
	_ "modernc.org/sqlite" // the driver "sqlite"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/clientkit/filestore"
	"github.com/onceproof/onceproof/clientkit/sqlstore"
	"github.com/onceproof/onceproof/faults"
)

// ledgerVariable keeps a database's password off the command line.
const ledgerVariable = "SIMULATE_LEDGER"

type ledgerFlags struct {
	place    string
	wait     faults.Duration
	evidence string
	remoteID bool
	json     bool
}

func ledgerCommand() *cobra.Command {
	f := &ledgerFlags{}
	cmd := &cobra.Command{
		Use:   "ledger",
		Short: "Review the client kit's ledger",
		Example: `  simulate ledger list --ledger ledger.jsonl --review
  simulate ledger show --ledger ledger.jsonl invoice-7
  simulate ledger resolve --ledger ledger.jsonl invoice-7 applied --why "seen in the dashboard"
  simulate ledger serve --ledger postgres://localhost/app`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("ledger needs one of: list, show, resolve, serve, compact; see 'simulate ledger --help'")
		},
	}
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.place, "ledger", "", "the ledger: a `FILE` of events, a SQLite file or a postgres:// URL (default $"+ledgerVariable+")")
	flags.TextVar(&f.wait, "wait", 15*faults.Minute, "policy: the `time` for which an action stays uncertain before it needs review")
	flags.StringVar(&f.evidence, "require-evidence", "", "policy: `WHAT` a reviewer must give as evidence")
	flags.BoolVar(&f.remoteID, "require-remote-id", false, "policy: marking an action applied needs the provider's id")
	cmd.AddCommand(f.listCommand(), f.showCommand(), f.resolveCommand(), f.serveCommand(), f.compactCommand())
	return cmd
}

// with turns a function of an open ledger into the body of a command.
func (f *ledgerFlags) with(do func(*cobra.Command, []string, *clientkit.Ledger) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		store, closer, err := openStore(cmd.Context(), cmp.Or(f.place, os.Getenv(ledgerVariable)))
		if err != nil {
			return err
		}
		defer closer.Close()
		policy := clientkit.Policy{Wait: cmp.Or(f.wait.Std(), -1), Evidence: f.evidence, RemoteID: f.remoteID}
		return do(cmd, args, &clientkit.Ledger{Store: store, Policy: policy})
	}
}

func openStore(ctx context.Context, place string) (clientkit.Store, io.Closer, error) {
	switch {
	case place == "":
		return nil, nil, errors.New("no ledger was named; give --ledger a file or a postgres:// URL, or set " + ledgerVariable)
	case strings.HasPrefix(place, "postgres://"), strings.HasPrefix(place, "postgresql://"):
		return openDatabase(ctx, "pgx", place, sqlstore.PostgreSQL)
	case strings.Contains(place, "://"), strings.Contains(place, "password="):
		// Not quoted, since it may hold a password.
		return nil, nil, errors.New("the ledger must be the path of a file, or a URL that starts with postgres://")
	case isSQLite(place):
		path, err := filepath.Abs(place)
		if err != nil {
			return nil, nil, err
		}
		return openDatabase(ctx, "sqlite", (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String(), sqlstore.SQLite)
	}
	store, err := filestore.OpenExisting(place)
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("%w; check the path", err)
	}
	return store, store, err
}

func isSQLite(path string) bool {
	file, err := os.OpenFile(path, os.O_RDWR, 0) // which, unlike reading alone, does not block on a pipe
	if err != nil {
		return false
	}
	defer file.Close()
	magic := []byte("SQLite format 3\x00")
	start := make([]byte, len(magic))
	_, _ = file.ReadAt(start, 0) // a shorter file just does not match
	return bytes.Equal(start, magic)
}

func openDatabase(ctx context.Context, driver, source string, dialect sqlstore.Dialect) (clientkit.Store, io.Closer, error) {
	db, err := sql.Open(driver, source)
	if err != nil {
		return nil, nil, err
	}
	store, err := sqlstore.OpenExisting(ctx, db, dialect)
	if err != nil {
		db.Close()
		return nil, nil, err
	}
	return store, db, nil
}
