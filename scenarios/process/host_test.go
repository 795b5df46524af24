//go:build unix

package process_test

import (
	"context"
	"os"
	"strconv"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/internal/plantest"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/play"
	"github.com/onceproof/onceproof/scenarios/process"
)

func job(steps ...string) process.Config {
	return process.Config{
		Command: append([]string{os.Args[0], "job"}, steps...), Clock: history.Env, RunTimeout: time.Minute,
		Env: []string{"GORACE=atexit_sleep_ms=0"},
	}
}

func attempt(config process.Config, providers, runs string) (*history.History, error) {
	host, err := process.New(config)
	Expect(err).NotTo(HaveOccurred())
	return play.Player{Host: host, Unclosed: true}.Play(context.Background(), plantest.Plan(providers, "actions: [a1], runs: "+runs), play.Pace{})
}

func played(config process.Config, runs string) *history.History {
	h, err := attempt(config, "keys", runs)
	Expect(err).NotTo(HaveOccurred())
	return h
}

func outputs(h *history.History) (texts []string) {
	for _, run := range h.Runs {
		for _, c := range run.Copies {
			texts = append(texts, c.Output)
		}
	}
	return texts
}

func running(pid string) bool {
	id, err := strconv.Atoi(pid)
	Expect(err).NotTo(HaveOccurred())
	// An orphan that nobody has reaped still takes signals, but has no command line.
	command, err := os.ReadFile("/proc/" + pid + "/cmdline")
	return syscall.Kill(id, 0) == nil && (err != nil || len(command) > 0)
}

var _ = Describe("a command as the job", func() {
	It("keeps its state folder through a scenario, and loses it afterwards", func() {
		Expect(outputs(played(job("count"), "[{}, {}, {}]"))).To(Equal([]string{"0", "1", "2"}))
		Expect(outputs(played(job("env=SIMULATE_STATE_DIR"), "[{}]"))[0]).To(And(Not(BeEmpty()), Not(BeADirectory())))
	})

	It("is told of a gap through SIMULATE_NOW, unless the clock is real", func() {
		gapSeen := func(clock history.Clock) time.Duration {
			config := job("env=SIMULATE_NOW")
			config.Clock = clock
			var times [2]time.Time
			for i, text := range outputs(played(config, "[{}, {after: 25h}]")) {
				Expect(times[i].UnmarshalText([]byte(text))).To(Succeed())
			}
			return times[1].Sub(times[0])
		}
		Expect(gapSeen(history.Env)).To(BeNumerically("~", 25*time.Hour, time.Minute))
		Expect(gapSeen(history.Real)).To(BeNumerically("<", time.Minute))
	})

	It("finds a late commit landed in its next run, if the clock is real", func() {
		config := job("post")
		config.Clock = history.Real
		h := played(config, "[{faults: [{fault: late-commit}]}, {}]")
		Expect(h.Effects[0].CommittedAt).To(BeTemporally("<=", h.Runs[1].Started))
	})

	It("has placeholders filled in, and nothing else touched", func() {
		config := job("print={url:full} $HOME {other} ", "env=WHERE")
		config.Env = append(config.Env, "WHERE={host}:{port}")
		h, err := attempt(config, "basic, full", "[{}]")
		Expect(err).NotTo(HaveOccurred())
		Expect(outputs(h)[0]).To(MatchRegexp(`^http://127\.0\.0\.1:\d+ \$HOME \{other\} 127\.0\.0\.1:\d+$`))
	})

	It("is killed with all that it forked, while its request is open", func() {
		h := played(job("fork", "post", "print=survived"), "[{faults: [{fault: crash-after-commit}]}]")
		Expect(h.Runs[0].Killed()).To(BeTrue())
		Expect(h.Effects).To(HaveLen(1))
		Eventually(running).WithArguments(outputs(h)[0]).WithTimeout(10 * time.Second).Should(BeFalse())
	})

	It("runs a second time while the first has a request open", func() {
		h := played(job("post"), "[{faults: [{fault: overlap, mode: before-commit}]}]")
		Expect(h.Runs[0].Copies).To(HaveLen(2))
		Expect(h.Effects).To(HaveExactElements(HaveField("Request", 1), HaveField("Request", 0)))
	})

	It("is stopped if it never ends", func() {
		config := job("hang")
		config.RunTimeout = 100 * time.Millisecond
		_, err := attempt(config, "basic", "[{}]")
		Expect(err).To(MatchError(ContainSubstring("raise --run-timeout")))
	})

	It("has only the end of a flood kept", func() {
		Expect(outputs(played(job("flood", "print=last"), "[{}]"))[0]).To(And(
			HavePrefix("[earlier output left out]"), HaveSuffix("last"), WithTransform(func(s string) int { return len(s) }, BeNumerically("<", 10_000))))
	})

	DescribeTable("has its claims read as people print them",
		func(printed string, state history.State, remoteID, rest string) {
			c := played(job("print="+printed), "[{}]").Runs[0].Copies[0]
			claim, _ := (&history.Run{Copies: []history.Copy{c}}).Claim("a1")
			Expect([]any{claim.State, claim.RemoteID, c.Output}).To(Equal([]any{state, remoteID, rest}))
		},
		Entry("the last one counts", `{"action":"a1","state":"pending"}`+"\nworking\n"+`{"action":"a1","state":"failed"}`+"\n", history.Failed, "", "working\n"),
		Entry("capitals, a number and CRLF", ` {"action":"a1","state":"Succeeded","remote_id":17}`+"\r\n", history.Succeeded, "17", ""),
		Entry("null and no newline", `{"action":"a1","state":"uncertain","remote_id":null}`, history.Uncertain, "", ""),
		Entry("another action", `{"action":"login","state":"failed"}`, history.State(""), "", `{"action":"login","state":"failed"}`),
	)

	It("has an unknown state reported, not dropped", func() {
		const line = `{"action":"a1","state":"done"}`
		Expect(played(job("print="+line), "[{}]").Runs[0].Copies[0]).To(And(HaveField("Claims", BeEmpty()), HaveField("Misworded", line)))
	})
})
