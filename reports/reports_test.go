package reports_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/internal/plantest"
	"github.com/onceproof/onceproof/reports"
	"github.com/onceproof/onceproof/scenarios/clients"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/inprocess"
	"github.com/onceproof/onceproof/scenarios/search"
)

var lostAnswer = plantest.Plan("basic", `actions: [a1], runs: [
	{faults: [{fault: timeout-after-commit}, {fault: stale-listing}]}, {after: 6h, faults: [{fault: stale-listing}]}]`)

func replayed(name string) reports.Report {
	client, err := clients.Named(name)
	Expect(err).NotTo(HaveOccurred())
	result := search.Replay(context.Background(), inprocess.New(inprocess.Config{T: suiteT, Job: client.Job}), lostAnswer, search.Options{})
	result.Elapsed = 0
	return reports.Report{Result: result, Replay: func(file string) string { return "simulate replay " + filepath.ToSlash(file) }}
}

var _ = Describe("the terminal report", func() {
	It("tells a finding as a timeline, and ends with the command that replays it", func() {
		Expect(replayed("listing-after-an-hour").In("out").Text()).To(Equal(`1. no-duplicate at basic: a1 was created 2 times: post_101, post_102

   Run 1
     sent      POST /v1/posts for a1, no key
     provider  created post_101 [timeout-after-commit]
     saw       no answer, and gave up after 30s
     sent      GET /v1/posts
     provider  left out the post of a1 [stale-listing]
     saw       a 200
     claimed   a1 uncertain
   Run 2, 6h later
     sent      GET /v1/posts
     provider  left out the post of a1 [stale-listing]
     saw       a 200
     sent      POST /v1/posts for a1, no key
     provider  created post_102: A DUPLICATE
     saw       a 201
     claimed   a1 succeeded as post_102

   Mistake: The job trusted a stale listing, which lacked a post that existed.
   Fix:     Let the job's own record decide; a listing can prove that a post
            exists, never that it does not.
   Plan:    out/findings/no-duplicate-5dabca.yaml

Report: out/report.json
FAIL: 1 finding in 1 scenario (3 runs, 0.0 s).
To replay finding 1:
  simulate replay out/findings/no-duplicate-5dabca.yaml
`))
	})

	It("keeps a job's text from steering the terminal or the CI system", func() {
		report := reports.Report{Result: &history.Result{Problem: &history.Problem{Message: "it broke", Output: "\x1b[2Jwiped\xff\r\n::error::x\rover"}}}
		Expect(report.ProblemText()).To(Equal("simulate: it broke\nThe job's output ended with:\n  | \uFFFD[2Jwiped\uFFFD\n  | ::error::x\uFFFDover\n"))
	})
})

var _ = Describe("a report's folder", func() {
	var dir string
	BeforeEach(func() { dir = filepath.Join(GinkgoT().TempDir(), "out") })
	save := func(client string) (fields map[string]any) {
		Expect(reports.Clear(dir, "")).To(Succeed())
		Expect(replayed(client).In(dir).Save()).To(Succeed())
		text, err := os.ReadFile(filepath.Join(dir, "report.json"))
		Expect(err).NotTo(HaveOccurred())
		Expect(json.Unmarshal(text, &fields)).To(Succeed())
		return fields
	}
	planOf := func(fields map[string]any) string {
		return filepath.Join(dir, fields["findings"].([]any)[0].(map[string]any)["replay"].(string))
	}

	It("holds report.json and a plan for each finding", func() {
		fields := save("listing-after-an-hour")
		Expect(fields).To(And(
			HaveKeyWithValue("version", 1.0), HaveKeyWithValue("verdict", "fail"), HaveKey("seed"),
			HaveKeyWithValue("scenarios", 1.0), HaveKeyWithValue("runs", 3.0), HaveKeyWithValue("not_checked", BeEmpty()),
			HaveKeyWithValue("findings", ConsistOf(And(
				HaveKeyWithValue("property", "no-duplicate"),
				HaveKeyWithValue("faults", HaveExactElements("timeout-after-commit", "stale-listing", "long-gap", "stale-listing")),
			))),
		))
		Expect(faults.ReadPlanFile(planOf(fields))).To(Equal(lostAnswer))
	})

	It("loses the old report's plans, but nothing that a person made or edited", func() {
		untouched, edited := planOf(save("listing-after-an-hour")), planOf(save("resend-on-timeout"))
		Expect(untouched).NotTo(BeAnExistingFile())
		notes := filepath.Join(dir, "findings", "notes.yaml")
		Expect(os.WriteFile(notes, nil, 0o600)).To(Succeed())
		Expect(os.WriteFile(edited, []byte("# mine"), 0o600)).To(Succeed())
		Expect(save("careful")).To(And(HaveKeyWithValue("verdict", "pass"), HaveKeyWithValue("findings", BeEmpty())))
		Expect([]string{notes, edited}).To(HaveEach(BeAnExistingFile()))
	})

	It("refuses to replace somebody else's report.json", func() {
		Expect(os.MkdirAll(dir, 0o700)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "report.json"), []byte(`{"version": 1, "coverage": 0.8}`), 0o600)).To(Succeed())
		Expect(reports.Clear(dir, "")).To(MatchError(ContainSubstring("is not one of our reports")))
		Expect(filepath.Join(dir, "report.json")).To(BeAnExistingFile())
	})
})
