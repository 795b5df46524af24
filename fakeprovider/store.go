package fakeprovider

import (
	"slices"
	"time"
)

// store holds one provider's objects and idempotency keys.
type store struct {
	posts []*post // committed, oldest first
	late  []*post // accepted, but not yet committed
	keys  map[string]*keyEntry
	// actionOf names the action that each reference was sent with.
	actionOf map[string]string
	// firstRead holds, for each page, how many posts there were when it was first read.
	firstRead map[pageID]int
}

type post struct {
	id          string
	text        string
	reference   string
	committedAt time.Time
	foreign     bool // somebody else's
	action      string
	effect      int  // index into the record's effects
	shown       bool // the last read that reached it showed it
}

type keyEntry struct {
	arrived time.Time
	body    string
	// post is nil while the first request is held before its commit.
	post      *post
	conflicts int
}

// land commits the late posts that are due.
func (s *store) land(now time.Time) {
	slices.SortStableFunc(s.late, func(a, b *post) int { return a.committedAt.Compare(b.committedAt) })
	for len(s.late) > 0 && !s.late[0].committedAt.After(now) {
		s.posts, s.late = append(s.posts, s.late[0]), s.late[1:]
	}
}

// put sets a key in a map that most scenarios never need.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
