package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/internal/plain"
)

// jsonRecord is a record as --json prints it.
type jsonRecord struct {
	clientkit.Record
	NeedsReview bool `json:"needs_review"`
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func (f *ledgerFlags) listCommand() *cobra.Command {
	var states []string
	var onlyReview bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the actions, oldest change first",
		Example: "  simulate ledger list --ledger ledger.jsonl --review\n  simulate ledger list --ledger app.db --state uncertain,pending --json",
		Args:    cobra.NoArgs,
		RunE: f.with(func(cmd *cobra.Command, _ []string, ledger *clientkit.Ledger) error {
			for _, state := range states {
				if !slices.Contains([]clientkit.State{clientkit.Succeeded, clientkit.Failed, clientkit.Uncertain, clientkit.Pending}, clientkit.State(state)) {
					return fmt.Errorf("there is no state %q; use succeeded, failed, uncertain or pending", state)
				}
			}
			records := []jsonRecord{}
			for r, err := range ledger.All(cmd.Context()) {
				if err != nil {
					return err
				}
				if due := ledger.NeedsReview(r); (due || !onlyReview) && (len(states) == 0 || slices.Contains(states, string(r.State))) {
					records = append(records, jsonRecord{r, due})
				}
			}
			slices.SortStableFunc(records, func(a, b jsonRecord) int { return a.Updated.Compare(b.Updated) })
			if f.json {
				return writeJSON(cmd.OutOrStdout(), records)
			}
			return writeTable(cmd.OutOrStdout(), records)
		}),
	}
	cmd.Flags().BoolVar(&onlyReview, "review", false, "only those that need review")
	cmd.Flags().StringSliceVar(&states, "state", nil, "only those in the `STATES` given")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

// table writes rows whose cells may hold anything.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = plain.Line(strings.NewReplacer("\r\n", " ", "\n", " ").Replace(cell))
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (r jsonRecord) standing() string {
	switch {
	case r.Disputed:
		return string(r.State) + " (conflict)"
	case r.NeedsReview:
		return string(r.State) + " (review)"
	case len(r.Decisions) > 0 && r.Decisions[len(r.Decisions)-1].Verdict == clientkit.Abandoned && r.State == clientkit.Uncertain:
		return string(r.State) + " (abandoned)"
	default:
		return string(r.State)
	}
}

func writeTable(w io.Writer, records []jsonRecord) error {
	t := newTable(w)
	t.row("KEY", "STATE", "UPDATED", "DESTINATION", "LABEL")
	for _, r := range records {
		t.row(r.Key, r.standing(), stamp(r.Updated), r.Destination, r.Label)
	}
	return t.Flush()
}

func (f *ledgerFlags) showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show KEY",
		Short:   "Show one action's attempts and decisions",
		Example: "  simulate ledger show --ledger ledger.jsonl invoice-7",
		Args:    needs(1, "the key of one action; 'simulate ledger list' shows the keys"),
		RunE: f.with(func(cmd *cobra.Command, args []string, ledger *clientkit.Ledger) error {
			r, err := find(cmd, ledger, args[0])
			if err != nil {
				return err
			}
			return f.writeRecord(cmd.OutOrStdout(), jsonRecord{r, ledger.NeedsReview(r)})
		}),
	}
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func needs(count int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != count {
			return fmt.Errorf("%s takes %s", cmd.Name(), what)
		}
		return nil
	}
}

func find(cmd *cobra.Command, ledger *clientkit.Ledger, key string) (clientkit.Record, error) {
	r, err := ledger.Get(cmd.Context(), key)
	if err == nil && r.Version == 0 {
		err = fmt.Errorf("the ledger has no action with the key %q; 'simulate ledger list' shows the keys", key)
	}
	return r, err
}

func (f *ledgerFlags) writeRecord(w io.Writer, r jsonRecord) error {
	if f.json {
		return writeJSON(w, r)
	}
	t := newTable(w)
	t.row("Key", r.Key)
	t.row("Label", cmp.Or(r.Label, "-"))
	t.row("Destination", r.Destination)
	t.row("State", r.standing())
	t.row("Remote id", cmp.Or(r.RemoteID, "-"))
	t.row("Version", fmt.Sprint(r.Version))
	for i, a := range r.Attempts {
		t.row(fmt.Sprint("Attempt ", i+1), stamp(a.Started)+"  "+a.String())
	}
	for _, d := range r.Decisions {
		t.row("Decision", fmt.Sprintf("%s  %s, by %s: %s", stamp(d.At), d.Verdict, d.Who, d.Why))
		if d.Evidence != "" {
			t.row("", "evidence: "+d.Evidence)
		}
	}
	for _, conflict := range r.Conflicts {
		t.row("Conflict", conflict)
	}
	return t.Flush()
}
