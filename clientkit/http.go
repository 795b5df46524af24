package clientkit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
)

// HTTP is a ready Send and Lookup for a provider that creates things by POST.
type HTTP struct {
	// Client is the client to use. Nil means [http.DefaultClient]. Redirects are
	// never followed.
	Client *http.Client
	// URL is where Send posts the payload.
	URL string
	// Header is added to every request. Content-Type defaults to JSON.
	Header http.Header
	// KeyHeader names the header that carries the key. Empty means "Idempotency-Key".
	KeyHeader string
	// LookupURL returns the address that answers 200 with a key's effect and its
	// id, or 404.
	LookupURL func(key string) string
	// RemoteID reads the effect's id from the body of a 2xx, for a provider that
	// does not put it in a JSON field "id" or that reports errors inside a 2xx.
	// Its error counts as that of a Send.
	RemoteID func(body []byte) (string, error)
}

// longestResponse bounds the memory that an answer can take.
const longestResponse = 8 << 20

// Send posts the payload once. A 2xx is success. A failure to connect, 401, 403
// and 429 are passing refusals; 400, 404, 405, 413, 415 and 422 are final ones.
// Everything else may have had an effect.
func (h HTTP) Send(ctx context.Context, key string, payload []byte) (remoteID string, err error) {
	var asked, connected atomic.Int32
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { asked.Add(1) },
		GotConn: func(httptrace.GotConnInfo) { connected.Add(1) },
	})
	// net/http quietly resends a keyed POST when a kept-alive connection breaks,
	// unless the body cannot be read twice.
	request, err := h.request(ctx, http.MethodPost, h.URL, struct{ io.Reader }{bytes.NewReader(payload)})
	if err != nil {
		return "", &sendError{phase: phaseConnect, kind: "bad-url-or-header", refusal: &Refusal{Passing: true}}
	}
	request.ContentLength = int64(len(payload))
	request.Header.Set(cmp.Or(h.KeyHeader, "Idempotency-Key"), key)
	if request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", "application/json")
	}

	response, err := h.do(request)
	switch {
	// A transport that does not report its connections proves nothing by silence.
	case response == nil && asked.Load() > 0 && connected.Load() == 0:
		return "", &sendError{phase: phaseConnect, kind: kindOf(err), refusal: &Refusal{Passing: true}}
	case response == nil:
		return "", &sendError{phase: phaseSend, kind: kindOf(err)}
	case response.status/100 == 2 && h.RemoteID != nil:
		return h.RemoteID(response.body)
	case response.status/100 == 2:
		remoteID, _ = idField(response.body) // it happened, even if its id is lost
		return remoteID, nil
	}
	failure := &sendError{phase: phaseResponse, kind: "status", status: response.status, retryAfter: retryAfter(response.header)}
	// If the client's transport retried, this answer speaks for the last try only.
	if connected.Load() <= 1 {
		failure.refusal = refusalFor(failure.status, failure.retryAfter)
	}
	return "", failure
}

// Lookup asks LookupURL. Only a 404 is absence.
func (h HTTP) Lookup(ctx context.Context, key string) (remoteID string, found bool, err error) {
	if h.LookupURL == nil {
		return "", false, errors.New("HTTP.LookupURL is not set")
	}
	request, err := h.request(ctx, http.MethodGet, h.LookupURL(key), nil)
	if err != nil {
		return "", false, &sendError{phase: phaseConnect, kind: "bad-url-or-header"}
	}
	request.Header.Set("Cache-Control", "no-cache")
	response, err := h.do(request)
	switch {
	case err != nil:
		return "", false, &sendError{phase: phaseSend, kind: kindOf(err)}
	case response.status == http.StatusNotFound:
		return "", false, nil
	case response.status != http.StatusOK:
		return "", false, &sendError{phase: phaseResponse, kind: "status", status: response.status}
	case h.RemoteID != nil:
		remoteID, err = h.RemoteID(response.body)
	default:
		remoteID, err = idField(response.body)
	}
	return remoteID, err == nil, err
}

func (h HTTP) request(ctx context.Context, method, url string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return nil, err
	}
	if request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, errors.New("not an HTTP address")
	}
	for name, values := range h.Header {
		for _, value := range values {
			// A token read from a file often ends in a newline, which net/http refuses.
			value = strings.TrimSpace(value)
			if name == "" || strings.ContainsAny(name, " :") || strings.ContainsFunc(name+value, unicode.IsControl) {
				return nil, errors.New("not a valid header")
			}
			request.Header.Add(name, value)
		}
	}
	return request, nil
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

// do returns the answer, if one began, even when its body then breaks off.
func (h HTTP) do(request *http.Request) (*answer, error) {
	client := *cmp.Or(h.Client, http.DefaultClient)
	// The answer at the end of a redirect is not the answer to this request.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, longestResponse))
	return &answer{response.StatusCode, response.Header, body}, err
}

func refusalFor(status int, retryAfter time.Duration) *Refusal {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests:
		return &Refusal{Status: status, Passing: true, RetryAfter: retryAfter}
	case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusRequestEntityTooLarge,
		http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		return &Refusal{Status: status}
	default:
		return nil
	}
}

// retryAfter reads seconds or a date. A date counts from the provider's own
// clock where it gave one.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longestRetryAfter.Seconds()) * float64(time.Second))
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if now, err := http.ParseTime(header.Get("Date")); err == nil {
		return until.Sub(now)
	}
	return time.Until(until)
}

func idField(body []byte) (string, error) {
	var object struct {
		ID json.RawMessage `json:"id"`
	}
	var id string
	var number json.Number
	switch {
	case json.Unmarshal(body, &object) != nil:
	case json.Unmarshal(object.ID, &id) == nil && id != "":
		return id, nil
	case json.Unmarshal(object.ID, &number) == nil && number != "":
		return number.String(), nil
	}
	return "", errors.New(`the answer has no JSON field "id"`)
}
