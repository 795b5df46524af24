package inprocess

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/onceproof/onceproof/scenarios/history"
)

// A scenario takes about a millisecond. One that takes longer than a look is
// either on a very busy machine or has stopped its bubble's clock.
const (
	look      = time.Second
	mostLooks = 60
)

// watch waits for a bubble, in real time, and explains one that has stalled.
func watch(done <-chan error, bubble func() string) error {
	ticker := time.NewTicker(look)
	defer ticker.Stop()
	var before []goroutine
	for range mostLooks {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
		}
		now := bubbled(bubble())
		for _, g := range now {
			if g.stopsClock() && slices.Contains(before, g) && !slices.ContainsFunc(now, goroutine.busy) {
				return stall(g)
			}
		}
		before = now
	}
	return &history.Problem{Message: fmt.Sprintf(
		"a scenario had not ended after %s of real time; the job seems to be in a loop that never sleeps", mostLooks*look)}
}

func stall(g goroutine) error {
	if strings.HasPrefix(g.state, "sync.") {
		return &history.Problem{Hung: true, Output: g.stack, Message: "the job waits for a mutex that it holds across a request or a sleep, " +
			"and virtual time stands still meanwhile; use a channel as the lock, or set RealClock"}
	}
	return &history.Problem{Output: g.stack, Message: "the job waits on something outside the scenario, such as the real network, " +
		"and virtual time stands still meanwhile; send requests through Job.Client and mount other hosts in Hosts, or set RealClock"}
}

func leak(bubble string) error {
	problem := &history.Problem{Message: "the job left a goroutine blocked for good after its last run; make each one end when the run's context does"}
	if left := bubbled(bubble); len(left) > 0 {
		problem.Output = left[0].stack
	}
	return problem
}

// goroutine is one entry of a stack dump.
type goroutine struct {
	state, stack string
}

var header = regexp.MustCompile(`^goroutine \d+ \[([^,\]]+).*synctest bubble (\d+)`)

// bubbled lists the goroutines of one bubble.
func bubbled(bubble string) []goroutine {
	dump := make([]byte, 4<<20)
	var all []goroutine
	for stack := range strings.SplitSeq(string(dump[:runtime.Stack(dump, true)]), "\n\n") {
		if match := header.FindStringSubmatch(stack); match != nil && match[2] == bubble {
			all = append(all, goroutine{state: match[1], stack: stack})
		}
	}
	return all
}

func (g goroutine) busy() bool {
	return g.state == "running" || g.state == "runnable" || g.state == "preempted" || strings.HasPrefix(g.state, "GC ")
}

func (g goroutine) stopsClock() bool { return !g.busy() && !strings.Contains(g.state, "(durable)") }

// ownBubble returns the number of the caller's bubble.
func ownBubble() string {
	var firstLine [64]byte
	_, number, _ := strings.Cut(string(firstLine[:runtime.Stack(firstLine[:], false)]), "synctest bubble ")
	return number[:strings.IndexAny(number+"]", ",] ")]
}
