package inprocess

import (
	"context"
	"net/http"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// Func is one run of a job. Its context ends when the run is killed; from then
// on nothing that it sends, writes or claims has any effect.
type Func func(ctx context.Context, job *Job)

// Job is what one run of a [Func] has to work with.
type Job struct {
	// Client is real net/http over in-memory connections. It has no timeout.
	Client *http.Client
	// URL is the base URL of the first provider. Each provider is at
	// http://NAME.test.
	URL string
	// Promises are those of the first provider.
	Promises fakeprovider.Promises
	// Actions are the same in every run of a scenario.
	Actions []play.Action
	// State outlives runs and crashes within a scenario.
	State *State

	copy *jobCopy
}

// Claim says what became of an action. The last call about an action is the
// run's claim. remoteID may be empty.
func (j *Job) Claim(action string, state history.State, remoteID string) {
	j.copy.claim(history.Claim{Action: action, State: state, RemoteID: remoteID})
}
