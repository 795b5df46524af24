// Package e2e_test uses the built simulate binary as a user would, with real
// Python, Node, curl and libfaketime. A missing program fails a spec.
package e2e_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

var root, bin, python string

func TestEndToEnd(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "e2e")
}

var _ = BeforeSuite(func() {
	var err error
	root, err = filepath.Abs("..")
	Expect(err).NotTo(HaveOccurred())
	bin = GinkgoT().TempDir()
	build := exec.Command("go", "build", "-o", bin, "./worker",
		"github.com/onceproof/onceproof/cmd/simulate", "github.com/onceproof/onceproof/examples/publisher")
	build.Stderr = GinkgoWriter
	Expect(build.Run()).To(Succeed())
	// A version manager's shim can cost as much as the job that it starts.
	path, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	Expect(err).NotTo(HaveOccurred())
	python = strings.TrimSpace(string(path))
})

var _ = ReportAfterSuite("no spec is skipped", func(report Report) {
	if os.Getenv("CI") != "" {
		for _, spec := range report.SpecReports {
			Expect(spec.State.String()).NotTo(BeElementOf("skipped", "pending"), spec.FullText())
		}
	}
})

// workspace is a user's working directory, with a temporary folder of its own.
type workspace struct {
	dir, tmp string
	env      []string
}

func newWorkspace(env ...string) *workspace {
	w := &workspace{dir: GinkgoT().TempDir(), tmp: GinkgoT().TempDir()}
	w.env = append(append(os.Environ(), "TMPDIR="+w.tmp, "PATH="+bin+":"+os.Getenv("PATH")), env...)
	return w
}

func (w *workspace) start(program string, args ...string) *gexec.Session {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = w.dir, w.env
	session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Interrupt().Wait(time.Minute) })
	return session
}

type outcome struct {
	Status         int
	Stdout, Stderr string
}

func finish(session *gexec.Session) outcome {
	session.Wait(10 * time.Minute)
	return outcome{session.ExitCode(), string(session.Out.Contents()), string(session.Err.Contents())}
}

func (w *workspace) simulate(args ...string) outcome {
	return finish(w.start(filepath.Join(bin, "simulate"), args...))
}

func (w *workspace) shell(line string) outcome { return finish(w.start("sh", "-c", line)) }

func (w *workspace) write(name, text string) {
	Expect(os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o700)).To(Succeed())
}

func exit(status int) OmegaMatcher { return HaveField("Status", status) }

type report struct {
	Verdict, Clock  string
	Scenarios, Runs int
	Fired           map[string]int
	Findings        []finding
	NotChecked      []string `json:"not_checked"`
}

type finding struct {
	Property, Replay, Mistake string
	Faults                    []string
	Confirmed                 bool
}

func (w *workspace) report() (r report) {
	text, err := os.ReadFile(filepath.Join(w.dir, "simulate-report", "report.json"))
	Expect(err).NotTo(HaveOccurred())
	Expect(json.Unmarshal(text, &r)).To(Succeed())
	return r
}

func inRepo(path string) string { return filepath.Join(root, path) }
