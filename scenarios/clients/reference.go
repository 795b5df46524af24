package clients

import (
	"context"
	"encoding/json"
	"net/url"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/inprocess"
)

// Reference is the job that the client kit makes: send what can be sent, and
// look in the listing for whatever is still in doubt.
func Reference(ctx context.Context, job *inprocess.Job) {
	provider := clientkit.HTTP{
		Client:    job.Client,
		URL:       job.URL + "/v1/posts",
		LookupURL: func(key string) string { return job.URL + "/v1/references/" + url.PathEscape(key) },
	}
	sender := &clientkit.Sender{
		Ledger:      &clientkit.Ledger{Store: LedgerStore(job)},
		Destination: "posts",
		Send:        provider.Send,
		Promises:    clientkit.Promises{KeyRetention: job.Promises.KeyRetention.Std()},
	}
	if job.Promises.Lookup {
		sender.Lookup, sender.Promises.CommitWindow = provider.Lookup, job.Promises.CommitWindow.Std()
	}
	defer sender.Wait()

	claim := func(r clientkit.Record) { job.Claim(r.Key, history.State(r.State), r.RemoteID) }
	inDoubt := false
	for _, action := range job.Actions {
		payload, _ := json.Marshal(post{Text: action.Text, Reference: action.ID})
		record, _ := sender.Do(ctx, clientkit.Action{Key: action.ID, Payload: payload}) // its state holds either way
		claim(record)
		inDoubt = inDoubt || record.State == clientkit.Uncertain
	}
	if !inDoubt {
		return
	}
	posts, _ := api{ctx, job}.list(allPages) // part of a listing is as good as any
	listing := make([]clientkit.Listed, len(posts))
	for i, p := range posts {
		listing[i] = clientkit.Listed{Key: p.Reference, RemoteID: p.ID}
	}
	divergence, _ := sender.Reconcile(ctx, listing)
	for _, record := range divergence.Settled {
		claim(record)
	}
}
