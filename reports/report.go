package reports

import (
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/internal/plain"
	"github.com/onceproof/onceproof/scenarios/history"
)

// Report is a result with what is needed to tell it.
type Report struct {
	*history.Result
	// Dir is where the report's files go, and Plans where its plan files go. Each
	// is empty if none are written.
	Dir, Plans string
	// FindingsOnly leaves the coverage out of a failure's text.
	FindingsOnly bool
	// Replay returns the command that plays a plan file. It is nil if there is none.
	Replay func(planFile string) string
}

// In returns the report with all its files in dir, unless that is empty.
func (r Report) In(dir string) Report {
	if dir != "" {
		r.Dir, r.Plans = dir, filepath.Join(dir, planDir)
	}
	return r
}

func (r Report) pathOf(file planFile) string { return filepath.Join(r.Plans, path.Base(file.name)) }

// planDir is the folder, inside a report's, that holds plan files.
const planDir = "findings"

// planFile is a saved plan. Its name ends in a hash of its text, which keeps two
// findings apart and shows whether a person has edited it.
type planFile struct {
	name string // with forward slashes, inside the report's folder
	text []byte
}

func newPlanFile(label, about string, plan faults.Plan) planFile {
	text := append([]byte("# "+plain.Line(about)+"\n"), plan.YAML()...)
	return planFile{path.Join(planDir, label+"-"+digest(text)+".yaml"), text}
}

func digest(text []byte) string {
	return fmt.Sprintf("%.3x", sha256.Sum256(text))
}

func fileOf(f *history.Finding) planFile {
	return newPlanFile(string(f.Property), f.Mistake.What, f.History.Plan)
}

// problemFile returns the plan that kept the search from finishing, if any.
func (r Report) problemFile() (planFile, bool) {
	if r.Problem == nil || r.Problem.Plan == nil {
		return planFile{}, false
	}
	return newPlanFile("error", "The job could not be judged under this plan.", *r.Problem.Plan), true
}
