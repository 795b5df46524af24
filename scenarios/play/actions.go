package play

import (
	"bytes"
	"fmt"
	"hash/fnv"

	"github.com/onceproof/onceproof/faults"
)

// Action is one thing that a job is asked to do once.
type Action struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

const (
	markerPrefix = "Note-"
	markerLength = len(markerPrefix) + 12
)

// cast gives each of a plan's actions its text, and returns a function that
// finds the action in a request. A text starts with a marker that survives any
// quoting, and has a link and a double space for a provider to rewrite. It does
// not hold the id, which a job may add or search for in its own way.
func cast(plan faults.Plan) (actions []Action, identify func(body []byte) string) {
	actions = make([]Action, len(plan.Actions))
	byMarker := make(map[string]string, len(actions))
	for i, id := range plan.Actions {
		if i > 0 && plan.HasTwins() {
			actions[i] = Action{ID: id, Text: actions[0].Text}
			continue
		}
		hash := fnv.New64a()
		hash.Write([]byte(id))
		marker := fmt.Sprintf("%s%012d", markerPrefix, hash.Sum64()%1e12)
		actions[i] = Action{ID: id, Text: marker + " is out.  Read it at https://example.test/notes?via=feed"}
		byMarker[marker] = id
	}
	return actions, func(body []byte) string {
		for {
			i := bytes.Index(body, []byte(markerPrefix))
			if i < 0 || len(body) < i+markerLength {
				return ""
			}
			if id, known := byMarker[string(body[i:i+markerLength])]; known {
				return id
			}
			body = body[i+1:]
		}
	}
}
