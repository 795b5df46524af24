package fakeprovider

import (
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/gorilla/mux"

	"github.com/onceproof/onceproof/faults"
)

// largestBody is far above any post, and bounds what one request can cost.
const largestBody = 1 << 20

// provider is the state of one profile in one scenario. The world's lock guards it.
type provider struct {
	world   *World
	profile *Profile
	store
}

// route answers one exchange. It is an http.Handler only so that mux can hold
// it: the router is built once a profile, and the state comes with the exchange.
type route struct {
	http.Handler
	kind  Route
	serve func(*exchange) answer
}

func newRouter(spec *profileSpec) *mux.Router {
	// References are the user's text: slashes and dots in them are not a path.
	router := mux.NewRouter().UseEncodedPath().SkipClean(true)
	router.Handle(spec.Create.Path, route{kind: Create, serve: (*exchange).create}).Methods(http.MethodPost)
	for _, read := range spec.Reads {
		serve := func(x *exchange) answer { return x.read(read) }
		router.Handle(read.Path, route{kind: read.Kind, serve: serve}).Methods(http.MethodGet)
	}
	for _, path := range spec.Unsupported {
		router.Handle(path, refusal(http.StatusNotImplemented, "not_implemented", "This provider does not offer this route."))
	}
	router.NotFoundHandler = refusal(http.StatusNotFound, "unknown_route", "There is no such route.")
	router.MethodNotAllowedHandler = refusal(http.StatusMethodNotAllowed, "method_not_allowed", "This route takes another method.")
	return router
}

func refusal(status int, code, message string) route {
	return route{kind: Other, serve: func(*exchange) answer { return failure(status, code, message) }}
}

// exchange is one request on its way through a provider.
type exchange struct {
	*provider
	http  *http.Request
	vars  map[string]string
	body  []byte
	run   *activeRun
	index int // into the record's requests
	// fault takes the place of the answer; it is the zero Fault if none does.
	fault faults.Fault
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var match mux.RouteMatch
	p.profile.router.Match(r, &match)
	route := match.Handler.(route)
	// Reading to the end also lets net/http notice when the job hangs up.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, largestBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		route = refusal(http.StatusRequestEntityTooLarge, "too_large", "The body is over 1 MiB.")
	} else if err != nil {
		abort(r) // half a request never arrived
	}
	x := &exchange{provider: p, http: r, vars: match.Vars, body: body}
	x.reply(w, x.decide(route))
}

// decide records the request's arrival and works out the provider's own answer.
func (x *exchange) decide(route route) answer {
	world := x.world
	world.mu.Lock()
	defer world.mu.Unlock()
	x.run, x.index = world.run, len(world.record.Requests)
	world.record.Requests = append(world.record.Requests, Request{
		Run:      x.run.Number,
		Provider: x.profile.Name(),
		Route:    route.kind,
		Method:   x.http.Method,
		Path:     x.http.URL.EscapedPath(),
		Reused:   countRequest(x.http) > 1,
		Arrived:  world.config.Clock.Now(),
	})
	x.land(x.request().Arrived)
	return route.serve(x)
}

// request returns this exchange's entry in the record. The pointer is good only
// while the world's lock is held.
func (x *exchange) request() *Request { return &x.world.record.Requests[x.index] }

func (x *exchange) site(target faults.Target) faults.Site {
	request := x.request()
	return faults.Site{Target: target, Provider: request.Provider, Action: request.Action, Reused: request.Reused, At: request.Arrived}
}

// fire records that f changed what happened to this request.
func (x *exchange) fire(f faults.Fault) {
	if request := x.request(); !slices.Contains(request.Faults, f.Kind) {
		request.Faults = append(request.Faults, f.Kind)
	}
	firing := Firing{Run: x.run.Number, Fault: f}
	if f.Kind.Spec().Target == faults.OnPlan {
		firing.Run = 0
	}
	if record := &x.world.record; !slices.Contains(record.Fired, firing) {
		record.Fired = append(record.Fired, firing)
	}
}
