package process

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

const (
	// keptOutput is how much of the end of one copy's output a report holds.
	keptOutput = 8 << 10
	// longestClaim bounds the memory that an endless line can take.
	longestClaim = 1 << 20
)

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if extra := len(t.text) - keptOutput; extra > 0 {
		t.text, t.cut = t.text[:copy(t.text, t.text[extra:])], true
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cut {
		return "[earlier output left out]\n" + string(t.text)
	}
	return string(t.text)
}

// claimReader picks the claims out of a job's standard output, and passes every
// other line on.
type claimReader struct {
	actions []play.Action
	into    *history.Copy
	other   io.Writer
	line    []byte
}

func (r *claimReader) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		r.line = append(r.line, part...)
		if part[len(part)-1] == '\n' || len(r.line) > longestClaim {
			r.flush()
		}
	}
	return len(p), nil
}

func (r *claimReader) flush() {
	claim, isClaim := r.parse(r.line)
	switch {
	case isClaim && claim.State.Known():
		r.into.Add(claim)
	case isClaim:
		r.into.Misworded = string(bytes.TrimSpace(r.line))
		fallthrough
	default:
		_, _ = r.other.Write(r.line) // it never fails
	}
	r.line = r.line[:0]
}

func (r *claimReader) parse(line []byte) (claim history.Claim, isClaim bool) {
	line = bytes.Trim(line, "\ufeff \t\r\n")
	var fields struct {
		Action   word `json:"action"`
		State    word `json:"state"`
		RemoteID word `json:"remote_id"`
	}
	if !bytes.HasPrefix(line, []byte("{")) || json.Unmarshal(line, &fields) != nil || fields.State == "" {
		return claim, false
	}
	claim = history.Claim{Action: string(fields.Action), State: history.State(strings.ToLower(string(fields.State))), RemoteID: string(fields.RemoteID)}
	return claim, slices.ContainsFunc(r.actions, func(a play.Action) bool { return a.ID == claim.Action })
}

// word is a JSON string, or any other value as it was written, so that the
// number 17 and the string "17" are the same id.
type word string

func (w *word) UnmarshalJSON(value []byte) error {
	if json.Unmarshal(value, (*string)(w)) != nil {
		*w = word(value)
	}
	return nil
}
