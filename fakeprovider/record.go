package fakeprovider

import (
	"net/http"
	"time"

	"github.com/onceproof/onceproof/faults"
)

// Record is what really happened at the providers. No fault can change it.
type Record struct {
	Requests []Request // in order of arrival
	Effects  []Effect  // in the order they were accepted
	Fired    []Firing
}

// Firing says that a planned fault changed something in a run. Run is 0 for a
// fault on the whole scenario.
type Firing struct {
	Run   int
	Fault faults.Fault
}

// Effect is an object that a provider created for the job.
type Effect struct {
	ID string
	// Action is empty if the object holds the text of no action.
	Action string
	// Request is an index into [Record.Requests].
	Request     int
	CommittedAt time.Time
}

// Route is the purpose of a request.
type Route string

// The routes.
const (
	Create  Route = "create"
	Listing Route = "listing"
	ByID    Route = "by-id"
	Lookup  Route = "lookup"
	Other   Route = "other"
)

// IsRead reports whether r shows stored objects.
func (r Route) IsRead() bool { return r == Listing || r == ByID || r == Lookup }

// Outcome is what a provider did with a create, whatever the job was told.
type Outcome int

// The outcomes.
const (
	Dropped       Outcome = iota // a fault stopped it
	Committed                    // it made an effect before any answer
	CommittedLate                // it made an effect after the answer
	Replayed                     // its key named an earlier effect
	KeyInUse                     // its key's first request was still in flight
	KeyReused                    // its key had come with another body
	Rejected                     // the reject fault refused the action
	Malformed                    // its body was not a valid create
)

// Request is one request from the job and what became of it.
type Request struct {
	Run      int
	Provider string
	Route    Route
	Method   string
	Path     string
	// Action is the action that a create or a lookup is about, where that is known.
	Action string
	// Key numbers the idempotency keys of a scenario in order of first use, so
	// that random keys leave the record the same. It is 0 when none was sent.
	Key     int
	Reused  bool // an earlier request came on the same connection
	Arrived time.Time
	Ended   time.Time     // when the job got its answer, or stopped waiting for one
	Faults  []faults.Kind // those that fired on this request

	Outcome Outcome
	// Object is the id that a create made or replayed, or that a read found.
	Object string
	// Shown and Omitted list the actions whose posts a read showed, and those
	// whose posts it left out because it was stale.
	Shown   []string
	Omitted []string

	Reply  faults.Reply
	Status int // 0 if no status line was sent
	// RetryAfter is how long a 429 asked the job to stay away.
	RetryAfter time.Duration
	// Held is whether the answer was kept waiting, for an overlap or by a fault.
	Held   bool
	HungUp bool // the job closed the connection before an answer was sent
}

// Confirmed reports whether the job was sent a whole 2xx.
func (r *Request) Confirmed() bool {
	return r.Status/100 == 2 && r.Reply != faults.Garbled
}

// Refused reports whether the job was told that this request had no effect.
func (r *Request) Refused() bool {
	return r.Status/100 == 4 && r.Status != http.StatusConflict
}

// InDoubt reports whether the answer, or the lack of one, settled nothing.
func (r *Request) InDoubt() bool { return !r.Confirmed() && !r.Refused() }
