package history

import (
	"fmt"
	"strings"

	"github.com/onceproof/onceproof/fakeprovider"
	"github.com/onceproof/onceproof/faults"
)

// Met names what a request met, to follow "after": "a timeout", "a 502".
func Met(r *fakeprovider.Request) string {
	switch {
	case r.Reply == faults.Kill:
		return "a crash"
	case r.HungUp:
		return "a timeout"
	case r.Status == 0:
		return "a connection reset"
	case r.Reply == faults.Garbled:
		return fmt.Sprintf("a %d with a broken body", r.Status)
	default:
		return fmt.Sprintf("a %d", r.Status)
	}
}

// Count writes a number with its noun: "1 run", "1,204 runs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Number writes a count with commas.
func Number(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// List writes names with commas between them.
func List[Name ~string](names []Name) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return strings.Join(words, ", ")
}
