package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/faults"
)

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}

var _ = Describe("simulate run", func() {
	It("passes the reference kit at all four providers, and says what fired", func() {
		w := newWorkspace()
		Expect(w.simulate("run")).To(And(exit(0), HaveField("Stdout", And(
			MatchRegexp(`at basic, keys, lookup, full \(seed \d+\)`), MatchRegexp(`stale-listing +[1-9]`), MatchRegexp(`PASS: .* [\d,]{6} scenarios`)))))
		Expect(w.report().Fired).To(And(HaveLen(len(faults.Kinds())), HaveEach(BeNumerically(">", 0))))
	})

	It("shows a newcomer a failure, and a command that replays it", func() {
		w := newWorkspace()
		run := w.simulate("run", "--client", "resend-on-timeout", "--fail-fast", "--out", "my report's")
		Expect(run).To(exit(1))
		Expect(w.shell(lastLine(run.Stdout))).To(And(exit(1), HaveField("Stdout", ContainSubstring("A DUPLICATE"))))
	})

	DescribeTable("catches the naive example, and passes the fixed one",
		func(program func() string, naive, fixed string) {
			w := newWorkspace()
			run := w.simulate("run", "--clock", "env", "--", program(), inRepo(naive))
			Expect(run).To(exit(1))
			first := w.report().Findings[0]
			file := filepath.Join("simulate-report", first.Replay)
			Expect(first).To(And(HaveField("Property", "no-duplicate"), HaveField("Faults", HaveLen(1)), HaveField("Confirmed", true)))
			Expect(faults.ReadPlanFile(filepath.Join(w.dir, file))).To(HaveField("Actions", HaveLen(1)))

			Expect(w.shell(lastLine(run.Stdout))).To(And(exit(1), HaveField("Stdout", ContainSubstring("no-duplicate at basic: a1 was created 2 times"))))
			Expect(w.simulate("replay", file, "--clock", "env", "--", program(), inRepo(fixed))).To(exit(0))
			Expect(w.simulate("run", "--clock", "env", "--", program(), inRepo(fixed))).To(exit(0))
			Expect(filepath.Join(w.dir, file)).NotTo(BeAnExistingFile(), "the old finding is gone")
			Expect(os.ReadDir(w.tmp)).To(BeEmpty())
		},
		Entry("in Python", func() string { return python }, "examples/python/naive.py", "examples/python/fixed.py"),
		Entry("in Node", func() string { return "node" }, "examples/node/naive.mjs", "examples/node/fixed.mjs"),
	)

	It("keeps the value of --env out of what it prints and saves", func() {
		w := newWorkspace("TOKEN=from-the-shell")
		run := w.simulate("run", "--fail-fast", "--env", "TOKEN=s3cret", "--env", "API={url}/v1", "--", python, inRepo("examples/python/naive.py"))
		Expect(run.Stdout).To(And(ContainSubstring("'API={url}/v1'"), Not(ContainSubstring("s3cret"))))
		Expect(w.shell("grep -r s3cret simulate-report")).To(exit(1))
		Expect(w.shell(lastLine(run.Stdout))).To(exit(1))
	})

	It("leaves no process behind on Ctrl-C, and still writes the report so far", func() {
		w := newWorkspace("TIMEOUT_SECONDS=600")
		// The trap makes sure that only SIGKILL can end the job.
		w.write("job.sh", "trap '' INT TERM HUP\necho $$ >> pids\n"+python+" "+inRepo("examples/python/fixed.py")+" &\necho $! >> pids\nwait\n")
		session := w.start(filepath.Join(bin, "simulate"), "run", "--clock", "env", "--", "sh", "job.sh")
		pids := func() []string {
			text, _ := os.ReadFile(filepath.Join(w.dir, "pids"))
			return strings.Fields(string(text))
		}
		Eventually(func() int { return len(pids()) }).WithTimeout(2 * time.Minute).Should(BeNumerically(">", 200))
		Expect(finish(session.Interrupt())).To(And(exit(2), HaveField("Stderr", ContainSubstring("interrupted"))))
		Expect(w.report()).To(And(HaveField("Verdict", "error"), HaveField("Scenarios", BeNumerically(">", 0))))
		for _, pid := range pids() {
			// An orphan that nobody has reaped has no command line.
			Eventually(func() []byte { command, _ := os.ReadFile("/proc/" + pid + "/cmdline"); return command }).Should(BeEmpty())
		}
		Expect(os.ReadDir(w.tmp)).To(BeEmpty())
	})
})

var _ = Describe("when nothing can be said", func() {
	var w *workspace
	BeforeEach(func() {
		w = newWorkspace()
		w.write("broken.yaml", "version: 1\nproviders: [basic]\nactions: [a1]\nruns:\n  - faults:\n      - fault: timeout\n")
		w.write("elsewhere.yaml", "version: 1\nproviders: [acme]\nactions: [a1]\nruns: [{}]\n")
	})

	DescribeTable("simulate exits 2 with one message that has the cause and the fix",
		func(line, cause, fix string) {
			Expect(w.shell("simulate " + line)).To(And(exit(2), HaveField("Stderr", And(
				MatchRegexp(`^simulate: [^\n]+\n$`), ContainSubstring(cause), ContainSubstring(fix)))))
		},
		EntryDescription("%[1]s"),
		Entry(nil, "run -- pyhton3 job.py", `cannot start "pyhton3"`, "check the spelling"),
		Entry(nil, "run -- 'python3 job.py'", "no program has that name", "separate words"),
		Entry(nil, "run --", "no command follows --", "put the job's command there"),
		Entry(nil, "run python3 job.py", `"python3" is not a flag`, "simulate run -- python3 job.py"),
		Entry(nil, "run --sede 3", "unknown flag: --sede", "simulate run --help"),
		Entry(nil, "run --duration soon", `"soon" is not a length of time`, "such as 90s"),
		Entry(nil, "run --provider strip", `no provider named "strip"`, "basic, keys, lookup, full"),
		Entry(nil, "run --without crash", `no fault named "crash"`, "crash-after-commit"),
		Entry(nil, "run --clock fast -- true", `no clock named "fast"`, "auto, faketime, env, real"),
		Entry(nil, "run --client nobody", `no client named "nobody"`, "resend-on-timeout"),
		Entry(nil, "run --client sends-nothing", "sent nothing", "create one post for each action"),
		Entry(nil, "run -- sh -c 'curl -s -o /dev/null -d x $SIMULATE_URL/posts'", "POST /posts met a 404", "to /v1/posts"),
		Entry(nil, "replay broken.yaml", `broken.yaml:6: fault: there is no fault named "timeout"`, "timeout-after-commit"),
		Entry(nil, "replay elsewhere.yaml", `no provider named "acme"`, "use one of"),
		Entry(nil, "replay missing.yaml", "no such file", "simulate-report/findings"),
	)

	It("a job that never reaches the provider is started once, and its output shown", func() {
		Expect(w.simulate("run", "--", "sh", "-c", "echo started >> log; echo no token >&2; exit 3")).To(And(exit(2), HaveField("Stderr", And(
			ContainSubstring("exited with status 3 and never reached the fake provider"), ContainSubstring("$SIMULATE_URL"), HaveSuffix("  | no token\n")))))
		Expect(os.ReadFile(filepath.Join(w.dir, "log"))).To(BeEquivalentTo("started\n"))
		Expect(w.report().Verdict).To(Equal("error"))
	})

	It("a job that keeps its state in the working directory is told so", func() {
		Expect(w.simulate("run", "--env", "SIMULATE_STATE_DIR=.", "--", python, inRepo("examples/python/fixed.py"))).
			To(And(exit(2), HaveField("Stderr", ContainSubstring("state leaks between scenarios"))))
	})
})
