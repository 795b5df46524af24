// Package clients holds the jobs that come with the harness: the reference job
// on the client kit, correct jobs of other designs, and faulty jobs that each
// depart from a correct one in a single way.
package clients

import (
	"fmt"
	"strings"

	"github.com/onceproof/onceproof/scenarios/inprocess"
)

// Client is a built-in job.
type Client struct {
	Name  string
	About string
	Job   inprocess.Func
	// ClaimsProgress is whether it is held to no-stuck-action.
	ClaimsProgress bool
}

// ReferenceName is the name of the client that is built on the kit.
const ReferenceName = "reference"

// Correct lists the clients that no scenario may blame.
func Correct() []Client {
	client := func(name, about string, d design) Client {
		return Client{Name: name, About: about, Job: d.run, ClaimsProgress: !d.cautious && d.perRun == 0 && !d.backsOff}
	}
	return []Client{
		{Name: ReferenceName, About: "uses the client kit", Job: Reference, ClaimsProgress: true},
		client("careful", "claims each action atomically, and uses keys and lookups where promised", design{}),
		client("careful-locked", "takes one lock, and waits for it", design{lock: waitForLock}),
		client("careful-skipping", "takes one lock, and leaves if another copy has it", design{lock: leaveIfLocked}),
		client("careful-concurrent", "sends all actions at once", design{concurrent: true}),
		client("careful-throttled", "sends one request a run", design{perRun: 1}),
		client("careful-silent", "makes no claims", design{silent: true}),
		client("careful-cautious", "never sends again in doubt, whatever is promised", design{cautious: true}),
		client("careful-patient", "never retries within a run", design{oneTry: true}),
		client("careful-backing-off", "leaves a refused action alone for three hours", design{backsOff: true}),
		client("careful-listing", "also settles a doubt when the listing shows the post", design{readsListing: true}),
	}
}

// Faulty lists the clients that the search must catch.
func Faulty() []Client {
	clients := make([]Client, len(flaws))
	for i, f := range flaws {
		d := f.base
		d.flaw = f.flaw
		clients[i] = Client{Name: string(f.flaw), About: f.about, Job: d.run, ClaimsProgress: f.needsProgress}
	}
	return clients
}

// Named returns the client with the given name.
func Named(name string) (Client, error) {
	var names []string
	for _, c := range append(Faulty(), Correct()...) {
		if c.Name == name {
			return c, nil
		}
		names = append(names, c.Name)
	}
	return Client{}, fmt.Errorf("there is no client named %q; use one of: %s", name, strings.Join(names, ", "))
}
