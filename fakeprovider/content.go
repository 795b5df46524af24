package fakeprovider

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"github.com/onceproof/onceproof/faults"
)

// This file holds the faults that change what a read shows.

func (x *exchange) contentFault(kind faults.Kind) (faults.Fault, bool) {
	for _, f := range x.run.Faults {
		if f.Kind == kind && f.Covers(x.profile.Name(), "") {
			return f, true
		}
	}
	return faults.Fault{}, false
}

// shows reports whether a read that has no freshness promise shows the post at
// a position. frozenAt is how many posts there were when the page was first read.
func (x *exchange) shows(position, frozenAt int) bool {
	p, request := x.posts[position], x.request()
	if p.foreign {
		return true
	}
	for _, f := range x.run.Faults {
		if f.Kind != faults.StaleListing || !f.Covers(request.Provider, p.action) || f.Count > 0 && position < len(x.posts)-f.Count {
			continue
		}
		var hidden bool
		switch stale := f.WithDefaults(); stale.Mode {
		case faults.Frozen:
			hidden = position >= frozenAt
		case faults.Flap:
			hidden = p.shown
		default:
			hidden = request.Arrived.Sub(p.committedAt) < stale.Delay.Std()
		}
		if hidden {
			x.fire(f)
			request.Omitted, p.shown = append(request.Omitted, p.action), false
			return false
		}
	}
	p.shown = true
	return true
}

// crowd adds other people's posts until none of the job's is near the top.
func (x *exchange) crowd(largestPage int) {
	f, busy := x.contentFault(faults.BusyAccount)
	own := func(p *post) bool { return !p.foreign }
	if !busy || !slices.ContainsFunc(x.posts, own) {
		return
	}
	x.fire(f)
	count := cmp.Or(f.Count, largestPage+1)
	if !slices.ContainsFunc(x.posts[max(0, len(x.posts)-count):], own) {
		return
	}
	for range count {
		id := x.newID()
		x.posts = append(x.posts, &post{id: id, text: "Somebody else wrote " + id, committedAt: x.request().Arrived, foreign: true})
	}
}

var link = regexp.MustCompile(`https?://\S+`)

// rewrite shortens links and folds white space, as social networks do.
func (x *exchange) rewrite(text string) string {
	f, rewrites := x.contentFault(faults.RewrittenText)
	if !rewrites {
		return text
	}
	changed := link.ReplaceAllStringFunc(strings.Join(strings.Fields(text), " "), func(url string) string {
		return fmt.Sprintf("https://short.test/%08x", crc32.ChecksumIEEE([]byte(url)))
	})
	if changed != text {
		x.fire(f)
	}
	return changed
}
