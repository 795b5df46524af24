package process

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// stage is one scenario: a folder, a clock and a socket for each provider.
type stage struct {
	*clock
	host    *Host
	actions []play.Action
	dir     string
	sockets []*socket
	// loaded gives the current run's place among the host's starts back.
	loaded  atomic.Pointer[func()]
	shifted shifted
}

func newStage(ctx context.Context, host *Host, setup play.Setup) (*stage, error) {
	dir, err := os.MkdirTemp("", "onceproof-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for the job's state (set TMPDIR to one that is writable): %w", err)
	}
	s := &stage{clock: newClock(ctx, setup), host: host, actions: setup.Actions, dir: dir}
	s.loaded.Store(new(func() {}))
	actions, _ := json.Marshal(setup.Actions) // strings only
	if err = os.WriteFile(s.actionsFile(), actions, 0o600); err == nil {
		err = os.Mkdir(s.stateDir(), 0o700)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stage) actionsFile() string { return filepath.Join(s.dir, "actions.json") }
func (s *stage) stateDir() string    { return filepath.Join(s.dir, "state") }

func (s *stage) hasLoaded() { (*s.loaded.Load())() }

func (s *stage) requestBegan() {
	s.hasLoaded()
	s.inspect()
}

func (s *stage) Serve(provider string, server *http.Server) error {
	socket, err := listen(provider, server, s.requestBegan)
	if err == nil {
		s.sockets = append(s.sockets, socket)
	}
	return err
}

func (s *stage) Begin(run play.Run) error {
	select {
	case s.host.starting <- struct{}{}:
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
	loaded := sync.OnceFunc(func() { <-s.host.starting })
	s.loaded.Store(&loaded)
	time.AfterFunc(2*time.Second, loaded) // by then it is waiting, not loading
	if s.host.traits.Clock.Jumps() {
		s.jump(run.After.Std())
	}
	return nil
}

func (s *stage) Start() (play.Copy, error) {
	config := &s.host.config
	fill := s.placeholders()
	env := append(os.Environ(),
		"SIMULATE_URL="+s.sockets[0].url(),
		"SIMULATE_STATE_DIR="+s.stateDir(),
		"SIMULATE_ACTIONS="+s.actionsFile(),
		"SIMULATE_NOW="+s.Now().UTC().Format(time.RFC3339),
		// A proxy from the user's shell could not reach our loopback sockets.
		"no_proxy="+withLoopback(os.Getenv("no_proxy")),
		"NO_PROXY="+withLoopback(os.Getenv("NO_PROXY")),
	)
	for _, pair := range config.Env {
		env = append(env, fill.Replace(pair))
	}
	env = s.shift(env)
	command := make([]string, len(config.Command))
	for i, word := range config.Command {
		command[i] = fill.Replace(word)
	}
	return startCopy(s, command, env)
}

func withLoopback(noProxy string) string {
	if noProxy == "*" {
		return noProxy
	}
	return strings.TrimPrefix(noProxy+","+loopback, ",")
}

func (s *stage) placeholders() *strings.Replacer {
	first := s.sockets[0]
	pairs := []string{"{url}", first.url(), "{host}", loopback, "{port}", first.port(), "{state}", s.stateDir(), "{actions}", s.actionsFile()}
	for _, socket := range s.sockets {
		pairs = append(pairs, "{url:"+socket.provider+"}", socket.url())
	}
	return strings.NewReplacer(pairs...)
}

func (s *stage) End() []history.Write {
	s.hasLoaded()
	for _, socket := range s.sockets {
		socket.drain()
	}
	s.restamp()
	s.rest()
	return nil
}

func (s *stage) close() {
	for _, socket := range s.sockets {
		socket.server.Close()
	}
	os.RemoveAll(s.dir)
}
