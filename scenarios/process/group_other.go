//go:build !unix

package process

import (
	"os"
	"os/exec"
)

// Without process groups, a crash reaches only the process that was started.

func ownGroup(*exec.Cmd) {}

func killGroup(leader *os.Process) {
	_ = leader.Kill() // fails only if it is gone
}
