// Command publisher posts each action once, with the client kit and a ledger in
// a file. Gate it with:
//
//	simulate run --provider full --clock env --require-progress -- ./publisher --provider full --timeout 1s
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/clientkit/filestore"
)

// promises are what each provider documents. The kit assumes nothing else.
var promises = map[string]clientkit.Promises{
	"basic":  {},
	"keys":   {KeyRetention: 24 * time.Hour},
	"lookup": {CommitWindow: 5 * time.Minute},
	"full":   {KeyRetention: 24 * time.Hour, CommitWindow: 5 * time.Minute},
}

type action struct{ ID, Text string }

func main() {
	provider := flag.String("provider", "basic", "basic, keys, lookup or full")
	timeout := flag.Duration("timeout", 30*time.Second, "how long to wait for an answer")
	flag.Parse()
	if err := run(context.Background(), *provider, *timeout); err != nil {
		fmt.Fprintln(os.Stderr, "publisher:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, provider string, timeout time.Duration) error {
	promised, known := promises[provider]
	if !known {
		return fmt.Errorf("there is no provider named %q; use basic, keys, lookup or full", provider)
	}
	actions, now, err := readEnvironment()
	if err != nil {
		return fmt.Errorf("this job is meant to be started by 'simulate run': %w", err)
	}
	store, err := filestore.Open(filepath.Join(os.Getenv("SIMULATE_STATE_DIR"), "ledger.jsonl"))
	if err != nil {
		return err
	}
	defer store.Close()

	base := os.Getenv("SIMULATE_URL")
	api := clientkit.HTTP{
		URL:       base + "/v1/posts",
		LookupURL: func(key string) string { return base + "/v1/references/" + url.PathEscape(key) },
	}
	sender := &clientkit.Sender{
		Ledger:      &clientkit.Ledger{Store: store, Now: now, Logger: slog.Default()},
		Destination: "posts",
		Send:        api.Send,
		Promises:    promised,
		Timeout:     timeout,
	}
	if promised.CommitWindow > 0 {
		sender.Lookup = api.Lookup
	}
	defer sender.Wait()

	claims := json.NewEncoder(os.Stdout)
	for _, a := range actions {
		// The reference is the key, so that a lookup can find the post.
		payload, _ := json.Marshal(map[string]string{"text": a.Text, "reference": a.ID})
		record, sendErr := sender.Do(ctx, clientkit.Action{Key: a.ID, Label: "post " + a.ID, Payload: payload})
		// The state is true even with an error, and one action never stops the rest.
		err = errors.Join(err, sendErr, claims.Encode(map[string]any{"action": a.ID, "state": record.State, "remote_id": record.RemoteID}))
	}
	return err
}

// readEnvironment returns the actions, and a clock that starts at SIMULATE_NOW.
func readEnvironment() (actions []action, now func() time.Time, err error) {
	started := time.Now()
	at, err := time.Parse(time.RFC3339, os.Getenv("SIMULATE_NOW"))
	if err != nil {
		return nil, nil, errors.New("SIMULATE_NOW is not a time")
	}
	text, err := os.ReadFile(os.Getenv("SIMULATE_ACTIONS"))
	if err == nil {
		err = json.Unmarshal(text, &actions)
	}
	return actions, func() time.Time { return at.Add(time.Since(started)) }, err
}
