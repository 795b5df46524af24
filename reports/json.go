package reports

import (
	"encoding/json"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/history"
)

const jsonVersion = 1

// jsonReport is the form of report.json. Lists are never null.
type jsonReport struct {
	Version    int                 `json:"version"`
	Verdict    history.Verdict     `json:"verdict"`
	Error      *jsonProblem        `json:"error,omitempty"`
	Seed       uint64              `json:"seed"`
	Providers  []string            `json:"providers"`
	Clock      history.Clock       `json:"clock,omitempty"`
	Checked    []history.Property  `json:"checked"`
	Without    []faults.Kind       `json:"without"`
	Seconds    float64             `json:"seconds"`
	Scenarios  int                 `json:"scenarios"`
	Runs       int                 `json:"runs"`
	Actions    int                 `json:"actions"`
	Uncertain  int                 `json:"uncertain"`
	Stages     []jsonStage         `json:"stages"`
	Fired      map[faults.Kind]int `json:"fired,omitempty"`
	Findings   []jsonFinding       `json:"findings"`
	NotChecked []string            `json:"not_checked"`
}

type jsonProblem struct {
	Message string `json:"message"`
	Output  string `json:"output,omitempty"`
	Replay  string `json:"replay,omitempty"`
}

type jsonStage struct {
	Name      string   `json:"name"`
	Plans     int      `json:"plans"`
	Providers []string `json:"providers"`
	Listed    bool     `json:"listed"`
	Complete  bool     `json:"complete"`
}

type jsonFinding struct {
	Property  history.Property `json:"property"`
	Faults    []faults.Kind    `json:"faults"`
	Replay    string           `json:"replay"`
	Providers []string         `json:"providers"`
	Action    string           `json:"action"`
	Summary   string           `json:"summary"`
	Mistake   string           `json:"mistake"`
	Diagnosis string           `json:"diagnosis"`
	Fix       string           `json:"fix"`
	Confirmed bool             `json:"confirmed"`
	Seen      int              `json:"seen"`
	Timeline  []Chapter        `json:"timeline"`
	Output    []string         `json:"output"`
}

// JSON returns the text of report.json.
func (r Report) JSON() []byte {
	out := jsonReport{
		Version: jsonVersion, Verdict: r.Verdict(), Seed: r.Seed, Clock: r.Clock,
		Providers: orEmpty(r.Providers), Checked: orEmpty(r.Checked), Without: orEmpty(r.Without),
		Seconds:   float64(r.Elapsed.Milliseconds()) / 1000,
		Scenarios: r.Scenarios, Runs: r.Runs, Actions: r.Actions, Uncertain: r.Uncertain, Fired: r.Fired,
		Stages: []jsonStage{}, Findings: []jsonFinding{}, NotChecked: orEmpty(r.NotChecked),
	}
	if r.Problem != nil {
		file, _ := r.problemFile()
		out.Error = &jsonProblem{r.Problem.Message, r.Problem.Output, file.name}
	}
	for _, s := range r.Stages {
		out.Stages = append(out.Stages, jsonStage{s.Name, s.Plans, s.Providers, s.Listed, s.Complete})
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		out.Findings = append(out.Findings, jsonFinding{
			Property: f.Property, Faults: firedKinds(&f.History), Replay: fileOf(f).name, Providers: f.History.Plan.Providers,
			Action: f.Action, Summary: f.Summary, Mistake: f.Mistake.Name, Diagnosis: f.Mistake.What, Fix: f.Mistake.Fix,
			Confirmed: f.Confirmed, Seen: f.Seen, Timeline: Timeline(&f.History, &f.Violation), Output: outputs(&f.History),
		})
	}
	text, _ := json.MarshalIndent(out, "", "  ") // plain data
	return append(text, '\n')
}

func orEmpty[T any](items []T) []T { return append([]T{}, items...) }

// firedKinds lists the plan's faults in order, less those that did not fire.
func firedKinds(h *history.History) []faults.Kind {
	kinds := []faults.Kind{}
	for run, f := range h.Plan.All() {
		if h.DidFire(run, f) {
			kinds = append(kinds, f.Kind)
		}
	}
	return kinds
}

// outputs returns what the job printed, for each start.
func outputs(h *history.History) []string {
	texts := []string{}
	for _, run := range h.Runs {
		for _, c := range run.Copies {
			texts = append(texts, c.Output)
		}
	}
	return texts
}
