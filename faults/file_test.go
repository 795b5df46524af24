package faults_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/onceproof/onceproof/faults"
)

const typed = `# A comment.
version: 1
providers: [keys, basic]
actions: [a1, "007"]
faults:
  - fault: reject
    action: 007
runs:
  - faults:
      - fault: error-after-commit
        provider: keys
        action: a1
        attempt: every
        connection: reused
        mode: html
        status: 502
  - after: 1d1h
    faults:
      - {fault: stale-listing, delay: 6h, count: 3}
  - {}
`

var meant = faults.Plan{
	Providers: []string{"keys", "basic"},
	Actions:   []string{"a1", "007"},
	Faults:    []faults.Fault{{Kind: faults.Reject, Action: "007"}},
	Runs: []faults.Run{
		{Faults: []faults.Fault{{
			Kind: faults.ErrorAfterCommit, Provider: "keys", Action: "a1", Attempt: faults.Every,
			Connection: faults.Reused, Mode: faults.HTML, Status: 502,
		}}},
		{After: 25 * faults.Hour, Faults: []faults.Fault{{Kind: faults.StaleListing, Delay: 6 * faults.Hour, Count: 3}}},
		{},
	},
}

func read(text string) (faults.Plan, error) {
	return faults.ReadPlan("plan.yaml", strings.NewReader(text))
}

var _ = Describe("a plan file", func() {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(typed)

	DescribeTable("means the same however it was saved or typed",
		func(text string) { Expect(read(text)).To(Equal(meant)) },
		Entry("as it is", typed),
		Entry("as we write it", string(meant.YAML())),
		Entry("with CRLF", strings.ReplaceAll(typed, "\n", "\r\n")),
		Entry("with a byte-order mark", "\ufeff"+typed),
		Entry("in UTF-16", utf16),
		Entry("with a document marker", "---\n"+typed),
		Entry("with no last newline", strings.TrimSpace(typed)),
		Entry("with capitals in values", strings.NewReplacer("error-after", "Error-After", "every", "Every", "html", "HTML", "6h", "6H").Replace(typed)),
		Entry("with spaces in a duration", strings.Replace(typed, "1d1h", "1 d 60 m", 1)),
	)

	It("counts a long gap among its faults", func() {
		Expect(meant.Kinds()).To(Equal([]faults.Kind{faults.Reject, faults.ErrorAfterCommit, faults.LongGap, faults.StaleListing}))
	})

	DescribeTable("is refused with the line, the cause and the fix",
		func(old, replacement, message string) {
			Expect(typed).To(ContainSubstring(old))
			_, err := read(strings.Replace(typed, old, replacement, 1))
			Expect(err).To(MatchError(ContainSubstring(message)))
		},
		Entry(nil, "version: 1", "version: 2\nnovelty: 1", `plan.yaml:2: this Onceproof reads plans of version 1, not "2"; upgrade it`),
		Entry(nil, "version: 1\n", "", "it has no version; start it with version: 1"),
		Entry(nil, "fault: reject", "fault: rejct", `plan.yaml:6: fault: there is no fault named "rejct"; use one of: reset-before-commit`),
		Entry(nil, "mode: html", "mood: html", `plan.yaml:15: there is no field "mood" here; use one of: fault, provider`),
		Entry(nil, "mode: html", "mode: frozen", `plan.yaml:15: error-after-commit has no mode "frozen"; use one of: json, html`),
		Entry(nil, "status: 502", "status: 404", "plan.yaml:16: error-after-commit cannot answer 404; use one of: 500, 502"),
		Entry(nil, "status: 502", "status: bad", `plan.yaml:16: status: "bad" is not a whole number`),
		Entry(nil, "status: 502", "count: 2", "plan.yaml:16: error-after-commit takes no count here"),
		Entry(nil, "attempt: every", "attempt: 0", `plan.yaml:13: attempt: "0" is not an attempt`),
		Entry(nil, "action: a1", "action: a9", `plan.yaml:12: "a9" is not among the plan's actions: a1, 007`),
		Entry(nil, "provider: keys", "provider: full", `plan.yaml:11: "full" is not among the plan's providers`),
		Entry(nil, "1d1h", "25", `plan.yaml:17: after: "25" is not a length of time`),
		Entry(nil, "1d1h", "9999d", `plan.yaml:17: after: "9999d" is too long`),
		Entry(nil, "[keys, basic]", "keys", "plan.yaml:3: providers must be a list"),
		Entry(nil, "[keys, basic]", "[keys, keys]", `"keys" is empty or listed twice`),
		Entry(nil, "[keys, basic]", "[keys", "this is not valid YAML"),
		Entry(nil, "fault: reject", "fault: rate-limit", "plan.yaml:6: rate-limit belongs to one run"),
		Entry(nil, "fault: stale-listing, delay: 6h, count: 3", "fault: reject", "plan.yaml:19: reject lasts for the whole scenario"),
		Entry(nil, "fault: stale-listing, delay: 6h, count: 3", "fault: long-gap", "as after: 25h"),
		Entry(nil, "fault: reject", "fault: twins", "twins needs exactly two actions and no other fault"),
		Entry(nil, "  - faults:\n", "  - after: 1h\n    faults:\n", "plan.yaml:9: the first run has no earlier one"),
		Entry(nil, "runs:", "command: [rm]\nruns:", `there is no field "command" here`),
		Entry(nil, "  - {}", "  - {}\n---\nversion: 1", "a second document starts here"),
		Entry(nil, "[keys, basic]", "&all [keys, basic]", "plan.yaml:3: YAML anchors, aliases and tags are not read"),
		Entry(nil, "[keys, basic]", strings.Repeat("[", 5000), "nested over 32 deep"),
		Entry(nil, "# A comment.", "#"+strings.Repeat("x", 300<<10), "over the limit of 256 KiB"),
		Entry(nil, typed, "\n", "the file is empty"),
		Entry(nil, typed, "just some words", "this is not a plan"),
	)
})

var _ = DescribeTable("a duration prints as people write it, and reads back",
	func(d time.Duration, text string) {
		Expect(faults.Duration(d).String()).To(Equal(text))
		Expect(faults.ParseDuration(text)).To(Equal(faults.Duration(d)))
	},
	Entry(nil, time.Duration(0), "0s"),
	Entry(nil, 1500*time.Millisecond, "1.5s"),
	Entry(nil, 290*time.Second, "4m50s"),
	Entry(nil, 20*time.Minute, "20m"),
	Entry(nil, 24*time.Hour+time.Minute, "24h1m"),
	Entry(nil, 8*24*time.Hour, "8d"),
	Entry(nil, 49*time.Hour, "2d1h"),
)
