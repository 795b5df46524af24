package fakeprovider

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/onceproof/onceproof/faults"
)

// pageID is what a cache would key a read on. Other parameters change nothing,
// so a cache-buster does not help.
type pageID struct {
	route Route
	from  string
	size  int
}

func (x *exchange) read(spec readSpec) answer {
	reference, _ := url.PathUnescape(x.vars["reference"]) // net/http has checked the escapes
	x.request().Action = x.actionOf[reference]
	// The answer is true when it is made, and out of date by the time it is sent.
	if overlap := x.overlapAt(); overlap.Holds() {
		defer x.hold(overlap)
	}
	if fault, faulty := x.run.aim.At(x.site(faults.OnRead)); faulty {
		x.fault = fault.WithDefaults()
		x.fire(fault)
		if fault.Reply() != faults.Garbled {
			return answer{}
		}
	}
	switch spec.Kind {
	case Listing:
		return x.list(spec)
	case ByID:
		id := x.vars["id"]
		i := x.position(id)
		if i >= 0 && !x.shows(i, x.open(pageID{route: ByID, from: id})) {
			i = -1
		}
		return x.one(i)
	default:
		return x.one(slices.IndexFunc(x.posts, func(p *post) bool { return p.reference == reference }))
	}
}

func (x *exchange) position(id string) int {
	return slices.IndexFunc(x.posts, func(p *post) bool { return p.id == id })
}

func (x *exchange) one(position int) answer {
	if position < 0 {
		return failure(http.StatusNotFound, "not_found", "There is no such post.")
	}
	x.request().Object = x.posts[position].id
	return answer{status: http.StatusOK, body: x.show(x.posts[position])}
}

func (x *exchange) list(spec readSpec) answer {
	query := x.http.URL.Query()
	page := pageID{route: Listing, from: query.Get("cursor"), size: spec.PageSize}
	if limit, err := strconv.Atoi(query.Get("limit")); err == nil && limit > 0 {
		page.size = min(limit, spec.LargestPage)
	}
	var end int
	if page.from == "" {
		x.crowd(spec.LargestPage)
		end = len(x.posts)
	} else if end = x.position(page.from); end < 0 {
		return failure(http.StatusBadRequest, "invalid_cursor", "The cursor is not one that this listing gave out.")
	}
	frozenAt := x.open(page)
	data := []map[string]any{}
	var next any
	for i := end - 1; i >= 0 && next == nil; i-- {
		if !x.shows(i, frozenAt) {
			continue
		}
		if data = append(data, x.show(x.posts[i])); len(data) == page.size && i > 0 {
			next = x.posts[i].id
		}
	}
	return answer{status: http.StatusOK, body: map[string]any{"data": data, "next_cursor": next}}
}

// open returns how many posts there were when the page was first read.
func (x *exchange) open(page pageID) int {
	if _, read := x.firstRead[page]; !read {
		put(&x.firstRead, page, len(x.posts))
	}
	return x.firstRead[page]
}

func (x *exchange) show(p *post) map[string]any {
	if p.foreign {
		return x.object(p, p.text)
	}
	x.request().Shown = append(x.request().Shown, p.action)
	return x.object(p, x.rewrite(p.text))
}
