package e2e_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const expiredKey = `{version: 1, providers: [keys], actions: [a1], runs: [
  {faults: [{fault: timeout-after-commit, attempt: every}]}, {after: 25h}]}`

func ported(name, provider string) []string {
	return []string{"--", python, inRepo("e2e/jobs/job.py"), name, provider}
}

var _ = Describe("an unmodified job's clock", func() {
	var w *workspace
	BeforeEach(func() {
		w = newWorkspace("TIMEOUT_SECONDS=30")
		w.write("plan.yaml", expiredKey)
	})
	replay := func(args ...string) outcome {
		return w.simulate(append([]string{"replay", "plan.yaml", "--out", "simulate-report"}, args...)...)
	}

	It("is moved for Python, which sees its key expire", func() {
		Expect(replay(ported("key-trusted-forever", "keys")...)).To(exit(1))
		Expect(replay(ported("careful", "keys")...)).To(And(exit(0), HaveField("Stdout", MatchRegexp(`gave up after (2[5-9]|3\d)s`))))
		Expect(w.report().Clock).To(Equal("faketime"))
	})

	It("is moved for Node, with its 30 s timeout", func() {
		Expect(w.simulate("run", "--", "node", inRepo("examples/node/fixed.mjs"))).To(exit(0))
		Expect(w.report()).To(And(HaveField("Clock", "faketime"), HaveField("Fired", HaveKeyWithValue("timeout-after-commit", BeNumerically(">", 1)))))
	})

	It("is moved for curl in a shell script, which is judged on effects alone", func() {
		before, _ := filepath.Glob("/dev/shm/*faketime*")
		Expect(w.simulate("run", "--provider", "keys", "--", "sh", inRepo("e2e/jobs/curl.sh"))).To(exit(1))
		Expect(w.report()).To(And(
			HaveField("Findings", ConsistOf(And(HaveField("Mistake", "key-trusted-too-long"), HaveField("Faults", ContainElement("long-gap"))))),
			HaveField("NotChecked", ContainElement(HavePrefix("The job prints no claims")))))
		Expect(filepath.Glob("/dev/shm/*faketime*")).To(WithTransform(func(now []string) int { return len(now) }, BeNumerically("<=", len(before))))
	})

	It("stays real without libfaketime, and the report says what that leaves out", func() {
		w.env = append(w.env, "SIMULATE_LIBFAKETIME=/nowhere")
		w.write("plan.yaml", `{version: 1, providers: [keys], actions: [a1], runs: [{faults: [{fault: crash-after-commit}]}, {after: 25h}]}`)
		Expect(replay(ported("key-trusted-forever", "keys")...)).To(exit(0))
		Expect(w.report()).To(And(HaveField("Clock", "real"), HaveField("NotChecked", ContainElement(And(
			ContainSubstring("apt-get install faketime"), ContainSubstring("keys never expired"))))))
		Expect(replay(append([]string{"--clock", "faketime"}, ported("careful", "keys")...)...)).To(exit(2))
	})

	It("stays real for a process that runs without the library", func() {
		w.write("plan.yaml", `{version: 1, providers: [keys], actions: [a1], runs: [{}]}`)
		job := append([]string{"--", "env", "-u", "LD_PRELOAD"}, ported("careful", "keys")[1:]...)
		Expect(replay(job...)).To(exit(0))
		Expect(w.report().NotChecked).To(ContainElement(ContainSubstring("runs without libfaketime")))
		Expect(replay(append([]string{"--clock", "faketime"}, job...)...)).To(And(exit(2), HaveField("Stderr", ContainSubstring("use --clock env"))))
	})

	It("stays real for a job that would hang under the library", func() {
		fixed, err := os.ReadFile(inRepo("examples/python/fixed.py"))
		Expect(err).NotTo(HaveOccurred())
		w.write("job.py", "import threading\nthreading.Event().wait(0.01)\n"+string(fixed))
		w.write("plan.yaml", `{version: 1, providers: [basic], actions: [a1], runs: [{}, {after: 1h}]}`)
		Expect(replay("--", python, "job.py")).To(exit(0))
		Expect(w.report().NotChecked).To(ContainElement(ContainSubstring("hangs under libfaketime")))
	})
})
