// Package process hosts a job that is a command, in any language. Each run is a
// real process group, and each provider a real socket on loopback.
package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// Config says what to start, and how.
type Config struct {
	// Command is the program and its arguments. No shell reads them.
	Command []string
	// Env holds NAME=VALUE pairs to add to the job's environment.
	Env []string
	// Clock is how the job learns the time. Empty means libfaketime where that is
	// shown to work on this command, and a real clock otherwise.
	Clock history.Clock
	// RunTimeout is how long, in real time, one run may take.
	RunTimeout time.Duration
}

// Host plays scenarios against a command.
type Host struct {
	config Config
	// starting limits how many copies are loading at once. Starts are what costs
	// processor time; a copy that has reached a provider mostly waits.
	starting chan struct{}
	traits   play.Traits
	faketime *faketime // nil unless that is the clock
}

// New returns a host, or says why the command cannot be started.
func New(config Config) (*Host, error) {
	program := config.Command[0]
	if _, err := exec.LookPath(program); err != nil {
		return nil, cannotStart(program, err)
	}
	host := &Host{config: config, starting: make(chan struct{}, runtime.GOMAXPROCS(0)+1), traits: play.Traits{Clock: config.Clock}}
	if config.Clock == history.Env || config.Clock == history.Real {
		return host, nil
	}
	faketime, err := findFaketime()
	if config.Clock == history.Faketime {
		host.faketime = faketime
		return host, err
	}
	host.traits.Clock = history.Real
	if missing, ok := errors.AsType[*play.ClockError](err); ok {
		host.traits.Caveat = missing.Reason
		return host, nil
	}
	return &Host{config: config, starting: host.starting, faketime: faketime, traits: play.Traits{Clock: history.Faketime, Fallback: host}}, nil
}

func cannotStart(program string, err error) error {
	var cause string
	switch missing := errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist); {
	case missing && strings.Contains(program, " "):
		cause = "no program has that name; give the command and its arguments as separate words after --, without quotes around them all"
	case missing:
		cause = "it, or the interpreter on its #! line, was not found; check the spelling, install it, or give its path, such as ./job"
	case errors.Is(err, fs.ErrPermission):
		cause = "it is not executable; run chmod +x on it, or put its interpreter first"
	default:
		cause = err.Error() + "; if it is a script, put its interpreter first"
	}
	return &history.Problem{Message: fmt.Sprintf("cannot start %q: %s", program, cause)}
}

// Traits implements [play.Host].
func (h *Host) Traits() play.Traits { return h.traits }

// Stage implements [play.Host]. When ctx ends, every copy is killed.
func (h *Host) Stage(ctx context.Context, setup play.Setup, playOn func(play.Stage) error) error {
	s, err := newStage(ctx, h, setup)
	if err != nil {
		return err
	}
	defer s.close()
	return playOn(s)
}
