package reports

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/internal/plain"
	"github.com/onceproof/onceproof/scenarios/history"
)

const (
	width = 80
	// mostTimelines keeps the gravest findings on the screen. report.json has all.
	mostTimelines = 3
	// outputLines is how much of the end of a job's output is shown.
	outputLines = 10
)

// page is text that is wrapped and made safe as it is written.
type page struct{ strings.Builder }

// line writes one line as it is.
func (p *page) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(plain.Line(fmt.Sprintf(format, args...)), " ") + "\n")
}

// wrap writes text after lead, with further lines indented as far.
func (p *page) wrap(lead, text string) {
	line, fresh := lead, true
	for word := range strings.FieldsSeq(text) {
		// CI systems take a line that starts with :: for a command.
		if !fresh && len(line)+1+len(word) > width && !strings.HasPrefix(word, "::") {
			p.line("%s", line)
			line, fresh = strings.Repeat(" ", len(lead)), true
		}
		if !fresh {
			line += " "
		}
		line, fresh = line+word, false
	}
	p.line("%s", line)
}

// Text tells the result for a terminal. It ends with the verdict and, after a
// failure, the command that replays it. A problem is left to [Report.ProblemText].
func (r Report) Text() string {
	p := &page{}
	if r.FindingsOnly && len(r.Findings) > 0 {
		r.findings(p)
		r.verdict(p)
		return p.String()
	}
	if r.Replayed != nil {
		if len(r.Findings) == 0 {
			p.timeline(Timeline(r.Replayed, nil))
			p.line("")
		}
	} else if r.Scenarios > 0 {
		r.coverage(p)
	}
	if len(r.NotChecked) > 0 {
		p.line("Not checked")
		for _, note := range r.NotChecked {
			p.wrap("  - ", note)
		}
		p.line("")
	}
	r.findings(p)
	r.verdict(p)
	return p.String()
}

func (r Report) coverage(p *page) {
	p.line("Played")
	for _, stage := range r.Stages {
		text := history.Count(stage.Plans, "plan") + " " + stage.Name
		if stage.Complete {
			text = "all " + text
		} else if stage.Listed {
			text = "some plans " + stage.Name
		}
		if len(stage.Providers) < len(r.Providers) {
			text += " (" + strings.Join(stage.Providers, ", ") + ")"
		}
		p.wrap("  - ", text)
	}
	p.line("")
	p.line("Faults fired")
	kinds := slices.DeleteFunc(faults.Kinds(), func(k faults.Kind) bool { _, applies := r.Fired[k]; return !applies })
	for row := range slices.Chunk(kinds, 2) {
		text := ""
		for _, kind := range row {
			text += fmt.Sprintf("  %-22s%9s    ", kind, history.Number(r.Fired[kind]))
		}
		p.line("%s", text)
	}
	p.line("")
}

func (r Report) findings(p *page) {
	var told []string
	for i := range r.Findings {
		f := &r.Findings[i]
		p.wrap(fmt.Sprintf("%d. ", i+1), fmt.Sprintf("%s at %s: %s", f.Property, strings.Join(f.History.Plan.Providers, ", "), f.Summary))
		p.line("")
		plan := string(f.History.Plan.YAML())
		if len(told) < mostTimelines && !slices.Contains(told, plan) {
			told = append(told, plan)
			p.timeline(Timeline(&f.History, &f.Violation))
			p.line("")
		} else if kinds := firedKinds(&f.History); len(kinds) > 0 {
			p.wrap("   Faults:  ", history.List(kinds))
		}
		if !f.Confirmed {
			p.wrap("   Note:    ", "This happened, but was not seen again in a replay; it may be a race. The plan is not shrunk.")
		}
		p.wrap("   Mistake: ", f.Mistake.What)
		p.wrap("   Fix:     ", f.Mistake.Fix)
		if r.Plans != "" {
			p.line("   Plan:    %s", r.pathOf(fileOf(f)))
		}
		p.line("")
	}
}

// TimelineText tells a whole history for a terminal.
func TimelineText(h *history.History) string {
	p := &page{}
	p.timeline(Timeline(h, nil))
	return p.String()
}

func (p *page) timeline(chapters []Chapter) {
	for _, chapter := range chapters {
		p.line("   %s", chapter.Title)
		for _, step := range chapter.Steps {
			text := step.What
			if len(step.Faults) > 0 {
				text += " [" + history.List(step.Faults) + "]"
			}
			p.wrap(fmt.Sprintf("     %-10s", step.Who), text)
		}
	}
}

func (r Report) verdict(p *page) {
	effort := fmt.Sprintf("%s (%s, %.1f s)", history.Count(r.Scenarios, "scenario"), history.Count(r.Runs, "run"), r.Elapsed.Seconds())
	if r.Dir != "" && r.Scenarios > 0 {
		p.line("Report: %s", filepath.Join(r.Dir, jsonName))
	}
	switch r.Verdict() {
	case history.Pass:
		p.wrap("PASS: ", fmt.Sprintf("every check held in %s. %s of %s ended uncertain, for a person to settle.",
			effort, history.Number(r.Uncertain), history.Count(r.Actions, "action")))
	case history.Fail:
		p.wrap("FAIL: ", history.Count(len(r.Findings), "finding")+" in "+effort+".")
		if r.Replay != nil {
			p.line("To replay finding 1:")
			// Quoted by the caller, and not wrapped, so that it can be pasted.
			p.WriteString("  " + r.Replay(r.pathOf(fileOf(&r.Findings[0]))) + "\n")
		}
	case history.Error:
	}
}

// ProblemText says why nothing, or not everything, could be judged. It is empty
// if there was no such problem.
func (r Report) ProblemText() string {
	if r.Problem == nil {
		return ""
	}
	p := &page{}
	p.line("simulate: %s", r.Problem.Message)
	if output := strings.TrimSpace(r.Problem.Output); output != "" {
		lines := strings.Split(output, "\n")
		if strings.HasPrefix(output, "goroutine ") { // a stack starts with what matters
			lines = lines[:min(len(lines), 3*outputLines)]
		} else {
			p.line("The job's output ended with:")
			lines = lines[max(0, len(lines)-outputLines):]
		}
		for _, line := range lines {
			p.line("  | %.300s", strings.TrimSuffix(line, "\r"))
		}
	}
	if file, ok := r.problemFile(); ok && r.Replay != nil {
		p.line("To replay it:")
		p.WriteString("  " + r.Replay(r.pathOf(file)) + "\n")
	}
	return p.String()
}
