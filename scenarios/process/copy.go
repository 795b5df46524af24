package process

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
)

// straggle is how long the job's own background processes get to finish, once
// the process that the harness started has exited.
const straggle = 2 * time.Second

// jobCopy is one start of the command, in a process group of its own.
type jobCopy struct {
	cmd    *exec.Cmd
	done   chan struct{}
	killed atomic.Bool
	result history.Copy
	err    error
}

func startCopy(s *stage, command, env []string) (play.Copy, error) {
	timeout := s.host.config.RunTimeout
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	c := &jobCopy{cmd: exec.CommandContext(ctx, command[0], command[1:]...), done: make(chan struct{})}
	output := &tail{}
	claims := &claimReader{actions: s.actions, into: &c.result, other: output}
	c.cmd.Env, c.cmd.Stdout, c.cmd.Stderr = env, claims, output
	c.cmd.WaitDelay = straggle
	c.cmd.Cancel = func() error { c.Kill(); return nil }
	ownGroup(c.cmd)
	if err := s.launch(c.cmd); err != nil {
		cancel()
		if s.ctx.Err() != nil {
			return nil, s.ctx.Err()
		}
		return nil, cannotStart(command[0], err)
	}
	go func() {
		defer close(c.done)
		defer cancel()
		_ = c.cmd.Wait() // the exit status is the job's own affair
		killGroup(c.cmd.Process)
		claims.flush()
		s.copyEnded(c.cmd.Process.Pid)
		c.result.Ended, c.result.Output = s.Now(), output.String()
		c.result.ExitStatus = c.cmd.ProcessState.ExitCode()
		c.result.Killed = c.killed.Load()
		if c.err = cmp.Or(s.ctx.Err(), s.clockError()); c.err == nil && ctx.Err() != nil {
			c.err = &history.Problem{Hung: true, Output: c.result.Output, Message: fmt.Sprintf(
				"a run of the job had not ended after %s and was killed; make it exit when its work is done, or raise --run-timeout", timeout)}
		}
	}()
	return c, nil
}

func (c *jobCopy) Kill() {
	select {
	case <-c.done: // its process id may be somebody else's by now
	default:
		c.killed.Store(true)
		killGroup(c.cmd.Process)
	}
}

func (c *jobCopy) Done() <-chan struct{}         { return c.done }
func (c *jobCopy) Result() (history.Copy, error) { return c.result, c.err }
