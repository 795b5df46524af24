package fakeprovider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/onceproof/onceproof/faults"
)

// answer is a response that has not been sent yet.
type answer struct {
	status int
	header http.Header
	body   any // encoded as JSON, unless it is an htmlPage
}

type htmlPage string

func failure(status int, code, message string) answer {
	return answer{status: status, body: map[string]any{"error": map[string]string{"code": code, "message": message}}}
}

// reply sends the provider's own answer, or what the exchange's fault makes of it.
func (x *exchange) reply(w http.ResponseWriter, own answer) {
	switch x.fault.Reply() {
	case faults.Faithful:
	case faults.Reset:
		x.drop()
	case faults.Silence:
		x.wait(x.world.config.LongestSilence)
		x.drop()
	case faults.Kill:
		x.run.Crash()
		x.drop()
	case faults.Delayed:
		x.wait(x.fault.Delay.Std())
	case faults.ErrorStatus:
		own = injectedError(x.fault)
	case faults.Garbled:
		if x.fault.Mode == faults.HTML {
			own.body = page(own.status)
		}
	}
	if x.http.Context().Err() != nil {
		x.drop()
	}
	x.finish(own.status)
	send(w, own, x.fault.Mode == faults.CutShort)
}

func injectedError(f faults.Fault) answer {
	name := http.StatusText(f.Status)
	injected := failure(f.Status, strings.ToLower(strings.ReplaceAll(name, " ", "_")), name+".")
	if f.Mode == faults.HTML {
		injected.body = page(f.Status)
	}
	if f.Status == http.StatusTooManyRequests {
		injected.header = http.Header{"Retry-After": {strconv.Itoa(int(retryAfter(f).Seconds()))}}
	}
	return injected
}

// retryAfter is in whole seconds, as the header is.
func retryAfter(f faults.Fault) time.Duration {
	return time.Duration(max(1, math.Ceil(f.Delay.Std().Seconds()))) * time.Second
}

// page is what a proxy in front of the provider would send.
func page(status int) htmlPage {
	return htmlPage(fmt.Sprintf("<html><body><h1>%d %s</h1></body></html>\n", status, http.StatusText(status)))
}

// wait returns after d, or as soon as the job hangs up.
func (x *exchange) wait(d time.Duration) {
	select {
	case <-x.http.Context().Done():
	case <-x.world.config.Clock.After(d):
	}
}

// drop ends the exchange with no answer. It does not return.
func (x *exchange) drop() {
	x.finish(0)
	abort(x.http)
}

func (x *exchange) finish(status int) {
	x.world.mu.Lock()
	defer x.world.mu.Unlock()
	request, reply := x.request(), x.fault.Reply()
	request.Ended, request.Reply, request.Status = cmp.Or(request.Ended, x.world.config.Clock.Now()), reply, status
	if status == http.StatusTooManyRequests {
		request.RetryAfter = retryAfter(x.fault)
	}
	request.Held = request.Held || reply == faults.Silence || reply == faults.Delayed
	request.HungUp = status == 0 && reply != faults.Kill && x.http.Context().Err() != nil
}

func send(w http.ResponseWriter, a answer, cutShort bool) {
	header := w.Header()
	maps.Copy(header, a.header)
	var body []byte
	if html, ok := a.body.(htmlPage); ok {
		header.Set("Content-Type", "text/html")
		body = []byte(html)
	} else {
		header.Set("Content-Type", "application/json")
		body, _ = json.Marshal(a.body) // only strings and maps of them
	}
	header.Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(a.status)
	if cutShort {
		// net/http closes a connection whose body fell short. It is an orderly
		// close, since a reset could destroy the status line on its way.
		body = body[:len(body)/2]
	}
	_, _ = w.Write(body) // a job that is gone cannot be told
}
