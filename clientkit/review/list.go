package review

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/onceproof/onceproof/clientkit"
)

// mostRows keeps the page, and the memory behind it, small for any ledger.
const mostRows = 200

// tab is one way to pick records.
type tab struct {
	Name, Title string
	Count       int
	holds       func(clientkit.Record) bool
}

func (h *handler) tabs() []*tab {
	tabs := []*tab{{Name: "review", Title: "Needs review", holds: h.ledger.NeedsReview}}
	for _, state := range []clientkit.State{clientkit.Uncertain, clientkit.Pending, clientkit.Failed, clientkit.Succeeded} {
		tabs = append(tabs, &tab{Name: string(state), Title: capital(string(state)), holds: func(r clientkit.Record) bool { return r.State == state }})
	}
	return append(tabs, &tab{Name: "all", Title: "All", holds: func(clientkit.Record) bool { return true }})
}

func (h *handler) list(w http.ResponseWriter, r *http.Request) {
	tabs, search := h.tabs(), strings.TrimSpace(r.URL.Query().Get("find"))
	current := tabs[max(0, slices.IndexFunc(tabs, func(t *tab) bool { return t.Name == r.URL.Query().Get("show") }))]
	var rows []clientkit.Record
	trim := func() {
		slices.SortFunc(rows, func(a, b clientkit.Record) int {
			return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(a.Key, b.Key))
		})
		rows = rows[:min(len(rows), mostRows)]
	}
	for record, err := range h.ledger.All(r.Context()) {
		if err != nil {
			render(w, http.StatusInternalServerError, "problem", err.Error())
			return
		}
		if search != "" && !mentions(record, search) {
			continue
		}
		for _, t := range tabs {
			if t.holds(record) {
				t.Count++
			}
		}
		if current.holds(record) {
			if rows = append(rows, record); len(rows) > 4*mostRows {
				trim()
			}
		}
	}
	trim()
	render(w, http.StatusOK, "list", map[string]any{"Tabs": tabs, "Current": current, "Rows": rows, "Find": search})
}

func mentions(r clientkit.Record, text string) bool {
	return strings.Contains(strings.ToLower(strings.Join([]string{r.Key, r.Label, r.Destination, r.RemoteID}, "\n")), strings.ToLower(text))
}
