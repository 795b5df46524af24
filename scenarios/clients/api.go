package clients

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"time"

	"github.com/onceproof/onceproof/scenarios/inprocess"
)

const (
	requestTimeout = 30 * time.Second
	allPages       = math.MaxInt
)

// api calls a generic provider, and decides nothing.
type api struct {
	ctx context.Context
	job *inprocess.Job
}

type post struct {
	ID        string `json:"id,omitempty"`
	Text      string `json:"text"`
	Reference string `json:"reference"`
}

// response is how a request ended. The status is 0 if no answer came.
type response struct {
	status   int
	timedOut bool
	readable bool
}

func (a api) call(method, path, key string, body io.Reader, into any) response {
	ctx, cancel := context.WithTimeout(a.ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, a.job.URL+path, body)
	if err != nil {
		return response{}
	}
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	answer, err := a.job.Client.Do(request)
	if err != nil {
		return response{timedOut: errors.Is(err, context.DeadlineExceeded)}
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	return response{status: answer.StatusCode, readable: err == nil && json.Unmarshal(text, into) == nil}
}

// create lets net/http resend a keyed request by itself only if rewindable.
func (a api) create(draft post, key string, rewindable bool) (id string, r response) {
	text, _ := json.Marshal(draft)
	var body io.Reader = bytes.NewReader(text)
	if !rewindable {
		body = struct{ io.Reader }{body}
	}
	var created post
	r = a.call(http.MethodPost, "/v1/posts", key, body, &created)
	return created.ID, r
}

func (a api) lookUp(reference string) (found post, r response) {
	r = a.call(http.MethodGet, "/v1/references/"+url.PathEscape(reference), "", nil, &found)
	return found, r
}

// list reads up to the given number of pages, and reports whether all could be
// read. It sends a cache-buster, for all the good that does.
func (a api) list(pages int) (posts []post, ok bool) {
	cursor := ""
	for range pages {
		var page struct {
			Data       []post `json:"data"`
			NextCursor string `json:"next_cursor"`
		}
		path := fmt.Sprintf("/v1/posts?limit=100&cursor=%s&_=%d", url.QueryEscape(cursor), time.Now().UnixNano())
		if r := a.call(http.MethodGet, path, "", nil, &page); r.status != http.StatusOK || !r.readable {
			return posts, false
		}
		if posts, cursor = append(posts, page.Data...), page.NextCursor; cursor == "" {
			break
		}
	}
	return posts, true
}
