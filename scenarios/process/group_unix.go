//go:build unix

package process

import (
	"os"
	"os/exec"
	"syscall"
)

// ownGroup starts a new session, so that one signal reaches all that the job
// forks, and the job cannot read from the user's terminal.
func ownGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
}

func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL) // fails only if none is left
}
