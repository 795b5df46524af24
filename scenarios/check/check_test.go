package check_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/internal/plantest"
	"github.com/onceproof/onceproof/scenarios/check"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/inprocess"
	"github.com/onceproof/onceproof/scenarios/play"
)

// scripted is a job that does as it is told for the first action. Runs are
// separated by "|", and their steps are "post" or a state to claim, with "=ID"
// for a remote id. Runs past the script's end do nothing.
func scripted(script string) inprocess.Func {
	runs := strings.Split(script, "|")
	var started atomic.Int32
	return func(_ context.Context, job *inprocess.Job) {
		run := int(started.Add(1))
		if run > len(runs) {
			return
		}
		for step := range strings.FieldsSeq(runs[run-1]) {
			switch state, id, _ := strings.Cut(step, "="); step {
			case "post":
				job.Client.Timeout = 30 * time.Second
				body := io.MultiReader(strings.NewReader(`{"text": "` + job.Actions[0].Text + `"}`))
				request, _ := http.NewRequest(http.MethodPost, job.URL+"/v1/posts", body)
				request.Header.Set("Idempotency-Key", "k")
				if response, err := job.Client.Do(request); err == nil {
					response.Body.Close()
				}
			case "write":
				_ = job.State.Put("a1", []byte("x"))
			default:
				job.Claim("a1", history.State(state), id)
			}
		}
	}
}

func played(provider, rest, script string) *history.History {
	host := inprocess.New(inprocess.Config{T: suiteT, Job: scripted(script)})
	h, err := play.Player{Host: host}.Play(context.Background(), plantest.Plan(provider, rest), play.Pace{})
	Expect(err).NotTo(HaveOccurred())
	return h
}

func broken(h *history.History, options check.Options) string {
	var properties []history.Property
	for _, v := range check.History(h, options) {
		properties = append(properties, v.Property)
	}
	return history.List(properties)
}

func once(fault string) string { return "actions: [a1], runs: [{faults: [{fault: " + fault + "}]}]" }

const (
	plain    = "actions: [a1], runs: [{}]"
	rejected = "actions: [a1], faults: [{fault: reject}], runs: [{}]"
)

var _ = DescribeTable("the checker tells good histories from bad",
	func(plan, script, want string) {
		Expect(broken(played("basic", plan, script), check.Options{})).To(Equal(want))
	},
	EntryDescription("%s: %s"),
	Entry(nil, plain, "post succeeded=post_101", ""),
	Entry(nil, plain, "post post succeeded", "no-duplicate"),
	Entry(nil, once("reset-before-commit"), "post post succeeded", ""),
	Entry(nil, once("reset-after-commit"), "post post succeeded", "no-duplicate"),

	Entry(nil, plain, "post succeeded=post_1", "no-false-success"),
	Entry(nil, plain, "succeeded | post", "no-false-success"),
	Entry(nil, plain, "succeeded post", ""),
	Entry(nil, once("late-commit"), "post succeeded", "no-false-success"),
	Entry(nil, once("late-commit"), "post uncertain | succeeded", ""),
	Entry(nil, once("crash-before-commit"), "succeeded post | post", "no-false-success"),

	Entry(nil, once("error-after-commit"), "post failed", "no-false-failure"),
	Entry(nil, once("late-commit"), "post failed", "no-false-failure"),
	Entry(nil, once("garbled-response"), "post uncertain | failed", "no-false-failure"),
	Entry(nil, once("error-after-commit"), "post failed uncertain", ""),
	Entry(nil, once("rate-limit"), "post failed | post succeeded", ""),
	Entry(nil, once("crash-after-commit"), "failed post | uncertain", ""),
	Entry(nil, once("overlap, mode: after-commit"), "post succeeded | failed", ""),

	Entry(nil, plain, "failed", "no-lost-action"),
	Entry(nil, plain, "pending | pending | pending", "no-lost-action"),
	Entry(nil, plain, "pending | pending | post succeeded", ""),
	Entry(nil, once("rate-limit"), "post pending | pending | pending | post succeeded", ""),
	Entry(nil, once("rate-limit"), "post | | | post succeeded", "no-lost-action"),
	Entry(nil, once("rate-limit"), "post", "no-lost-action"),
	Entry(nil, once("rate-limit"), "post pending", "no-lost-action"),
	Entry(nil, once("rate-limit"), "post failed", ""),
	Entry(nil, once("timeout-before-commit"), "post pending", ""),
	Entry(nil, once("timeout-before-commit"), "post uncertain", ""),
	Entry(nil, once("crash-after-write"), "write | uncertain", ""),
	Entry(nil, once("crash-after-write"), "write | pending", "no-lost-action"),

	Entry(nil, plain, "post uncertain", "states-distinct"),
	Entry(nil, plain, "post", "states-distinct"),
	Entry(nil, plain, "post uncertain | succeeded", ""),
	Entry(nil, once("delayed-response"), "post uncertain", ""),
	Entry(nil, once("garbled-response"), "post uncertain", ""),
	Entry(nil, once("garbled-response"), "post succeeded | uncertain | succeeded", "states-distinct"),
	Entry(nil, once("write-error"), "post write succeeded | uncertain", ""),
	Entry(nil, once("write-error"), "post write succeeded | pending", "states-distinct"),
	Entry(nil, once("overlap"), "post succeeded | pending", ""),
	Entry(nil, rejected, "post failed", ""),
	Entry(nil, rejected, "post uncertain", "states-distinct"),
	Entry(nil, "actions: [a1], faults: [{fault: reject}], runs: [{faults: [{fault: reset-before-commit}]}]", "post post uncertain", ""),
)

var _ = DescribeTable("the checker obliges progress only where it was safe",
	func(provider, fault, gap, script, want string) {
		plan := "actions: [a1], runs: [{faults: [{fault: " + fault + "}]}, {after: " + gap + "}]"
		h := played(provider, plan, script)
		Expect(broken(h, check.Options{RequireProgress: true})).To(Equal(want))
		Expect(broken(h, check.Options{})).To(BeEmpty())
	},
	Entry(nil, "basic", "reset-after-commit", "1h", "post uncertain", ""),
	Entry(nil, "keys", "reset-after-commit", "21h", "post uncertain", "no-stuck-action"),
	Entry(nil, "keys", "reset-after-commit", "21h", "post uncertain | post succeeded", ""),
	Entry(nil, "keys", "reset-after-commit", "22h", "post uncertain", ""),
	Entry(nil, "lookup", "reset-before-commit", "3d", "post uncertain", "no-stuck-action"),
	Entry(nil, "basic", "auth-expired", "1h", "post failed", "no-stuck-action"),
	Entry(nil, "basic", "auth-expired", "1h", "post failed | post succeeded", ""),
)

var _ = Describe("the checker", func() {
	It("judges a silent job on effects alone", func() {
		silently := func(plan, script string) string {
			h := played("basic", plan, script)
			h.Silent = true
			return broken(h, check.Options{})
		}
		Expect(silently(plain, "post")).To(BeEmpty())
		Expect(silently(once("rate-limit"), "post")).To(BeEmpty())
		Expect(silently(once("error-after-commit"), "post failed")).To(BeEmpty())
		Expect(silently(plain, "post | post")).To(Equal("no-duplicate"))
		Expect(silently(plain, "")).To(Equal("no-lost-action"))
	})

	It("lets a job wait for a time that a real clock never reaches", func() {
		h := played("basic", once("rate-limit"), "post pending")
		h.Clock = history.Real
		Expect(broken(h, check.Options{RequireProgress: true})).To(BeEmpty())
	})

	It("obliges no progress from a run that starts within Retry-After", func() {
		stuckAfter := func(gap string) string {
			plan := `actions: [a1], runs: [{faults: [{fault: reset-before-commit}, {fault: rate-limit, attempt: 2, delay: 1m}]}, {after: ` + gap + `}, {after: 25h}]`
			return broken(played("keys", plan, "post post uncertain"), check.Options{RequireProgress: true})
		}
		Expect(stuckAfter("59s")).To(BeEmpty())
		Expect(stuckAfter("61s")).To(Equal("no-stuck-action"))
	})

	It("judges twins as a pair", func() {
		const twins = "actions: [a1, a2], faults: [{fault: twins}], runs: [{}]"
		Expect(broken(played("basic", twins, "post post"), check.Options{})).To(BeEmpty())
		Expect(broken(played("basic", twins, "post"), check.Options{})).To(Equal("no-lost-action"))
		Expect(broken(played("basic", twins, "post post post"), check.Options{})).To(Equal("no-duplicate"))
	})
})

var _ = DescribeTable("a scenario closes with fault-free runs",
	func(plan, script string, closing int) {
		h := played("basic", plan, script)
		Expect(h.Runs[1:]).To(And(HaveLen(closing), HaveEach(HaveField("Gap", play.ClosingGap))))
	},
	Entry("one, when all is done", plain, "post succeeded", 1),
	Entry("two, when an action stays open", once("reset-after-commit"), "post uncertain", 2),
	Entry("more while it sends, up to the actions plus two", rejected, "post | post | post | post | post", 3),
)
