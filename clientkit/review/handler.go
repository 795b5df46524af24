// Package review is the page on which a person settles uncertain actions.
package review

import (
	"bytes"
	_ "embed"
	"errors"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/onceproof/onceproof/clientkit"
)

// Options says who may use the page, and where. The page has no login of its
// own: mount it behind yours.
type Options struct {
	// Hosts are the names, without a port, under which the page is served. Loopback
	// is always allowed. Any other Host header is refused, since a foreign site
	// can point its own name at your server.
	Hosts []string
	// Reviewer returns who is logged in. If it is nil, the form asks for a name.
	Reviewer func(*http.Request) string
}

const largestForm = 64 << 10

var (
	//go:embed page.html
	pageSource string
	page       = template.Must(template.New("page").Funcs(wording).Parse(pageSource))
)

type handler struct {
	ledger  *clientkit.Ledger
	options Options
}

// Handler serves the page at whatever path it is mounted on; its links are
// relative. It refuses posts from other sites.
func Handler(ledger *clientkit.Ledger, options Options) http.Handler {
	return http.NewCrossOriginProtection().Handler(&handler{ledger, options})
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'")
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	key := r.URL.Query().Get("key")
	reading := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case !h.servesHost(r.Host):
		http.Error(w, "This page is not served under that host name. If the name is yours, add it to review.Options.Hosts.", http.StatusForbidden)
	case reading && key == "":
		h.list(w, r)
	case reading:
		h.show(w, r, http.StatusOK, "", clientkit.Decision{})
	case r.Method == http.MethodPost && key != "":
		h.resolve(w, r, key)
	default:
		header.Set("Allow", "GET, HEAD, POST")
		http.Error(w, "This page takes GET, and POST for one action.", http.StatusMethodNotAllowed)
	}
}

func (h *handler) servesHost(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	same := func(name string) bool { return strings.EqualFold(name, host) }
	return same("localhost") || net.ParseIP(host).IsLoopback() || slices.ContainsFunc(h.options.Hosts, same)
}

func (h *handler) show(w http.ResponseWriter, r *http.Request, status int, problem string, draft clientkit.Decision) {
	record, err := h.ledger.Get(r.Context(), r.URL.Query().Get("key"))
	switch {
	case err != nil:
		render(w, http.StatusInternalServerError, "problem", err.Error())
	case record.Version == 0:
		render(w, http.StatusNotFound, "problem", "The ledger has no action with that key.")
	default:
		render(w, status, "record", map[string]any{
			"Record": record, "Verdicts": h.ledger.Verdicts(record), "Policy": h.ledger.Policy, "Due": h.ledger.NeedsReview(record),
			"Problem": problem, "Draft": draft, "AskName": h.options.Reviewer == nil,
		})
	}
}

func (h *handler) resolve(w http.ResponseWriter, r *http.Request, key string) {
	r.Body = http.MaxBytesReader(w, r.Body, largestForm)
	if err := r.ParseForm(); err != nil {
		render(w, http.StatusBadRequest, "problem", "The form could not be read, or is too long. Go back and shorten it.")
		return
	}
	field := r.PostForm.Get
	decision := clientkit.Decision{
		Verdict: clientkit.Verdict(field("verdict")), Who: field("who"), Why: field("why"), Evidence: field("evidence"), RemoteID: field("remote_id"),
	}
	if h.options.Reviewer != nil {
		decision.Who = h.options.Reviewer(r)
	}
	version, _ := strconv.Atoi(field("version")) // 0 matches no record
	switch _, err := h.ledger.Resolve(r.Context(), key, version, decision); {
	case errors.Is(err, clientkit.ErrStale):
		decision.Verdict = "" // it was chosen on old facts
		h.show(w, r, http.StatusConflict, "This action changed while you were looking at it, so your decision was not recorded. Please look again.", decision)
	case errors.Is(err, clientkit.ErrUndecidable):
		h.show(w, r, http.StatusUnprocessableEntity, sentence(err.Error()), decision)
	case err != nil:
		h.show(w, r, http.StatusInternalServerError, sentence(err.Error()), decision)
	default:
		// Not http.Redirect, which would make the link absolute and lose a mount's prefix.
		w.Header().Set("Location", "?key="+url.QueryEscape(key))
		w.WriteHeader(http.StatusSeeOther)
	}
}

func render(w http.ResponseWriter, status int, name string, data any) {
	var body bytes.Buffer
	if err := page.ExecuteTemplate(&body, name, data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // a reader who is gone cannot be told
}
