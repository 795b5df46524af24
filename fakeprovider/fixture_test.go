package fakeprovider_test

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
)

// fixture is a provider on a real socket, with a clock that the spec moves.
type fixture struct {
	*fakeprovider.World
	url     string
	client  *http.Client
	ahead   atomic.Int64
	crashes atomic.Int32
	runs    int
}

func (f *fixture) Now() time.Time                         { return time.Now().Add(time.Duration(f.ahead.Load())) }
func (f *fixture) After(d time.Duration) <-chan time.Time { return time.After(d) }
func (f *fixture) wait(d time.Duration)                   { f.ahead.Add(int64(d)) }

var actionInText = regexp.MustCompile(`a\d+`)

func serve(name string, wholeScenario ...faults.Fault) *fixture {
	profile, err := fakeprovider.Builtin(name)
	Expect(err).NotTo(HaveOccurred())
	f := &fixture{client: &http.Client{Transport: &http.Transport{}}}
	f.World = fakeprovider.NewWorld(fakeprovider.Config{
		Clock: f, Faults: wholeScenario, LongestSilence: 400 * time.Millisecond,
		Identify: func(body []byte) string { return string(actionInText.Find(body)) },
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	server := fakeprovider.NewServer(f.Provider(profile))
	go server.Serve(listener) //nolint:errcheck // it ends when the server is closed
	DeferCleanup(server.Close)
	f.url = "http://" + listener.Addr().String()
	f.begin()
	return f
}

func (f *fixture) begin(with ...faults.Fault) {
	f.runs++
	f.Begin(fakeprovider.Run{Number: f.runs, Faults: with, Crash: func() { f.crashes.Add(1) }})
}

type reply struct {
	err    error
	status int
	header http.Header
	text   string
	fields map[string]any
}

func (r reply) code() any { return r.fields["error"].(map[string]any)["code"] }

func (f *fixture) call(method, path, key, body string) reply {
	// A body that cannot be read twice keeps net/http from resending.
	request, err := http.NewRequest(method, f.url+path, io.MultiReader(strings.NewReader(body)))
	Expect(err).NotTo(HaveOccurred())
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	response, err := f.client.Do(request)
	if err != nil {
		return reply{err: err}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	r := reply{err: err, status: response.StatusCode, header: response.Header, text: string(text)}
	_ = json.Unmarshal(text, &r.fields) // nil for a body that is not JSON
	return r
}

func (f *fixture) post(action, key string) reply {
	return f.call("POST", "/v1/posts", key, `{"text": "`+action+`", "reference": "`+action+`"}`)
}

func (f *fixture) get(path string) reply { return f.call("GET", path, "", "") }

// listed returns the texts on one page of the listing.
func (f *fixture) listed(query string) []string {
	texts := []string{}
	for _, post := range f.get("/v1/posts" + query).fields["data"].([]any) {
		texts = append(texts, post.(map[string]any)["text"].(string))
	}
	return texts
}

func (f *fixture) effects() []fakeprovider.Effect { return f.Record().Effects }
