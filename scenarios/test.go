package scenarios

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/reports"
	"github.com/onceproof/onceproof/scenarios/history"
)

var unsafeInName = regexp.MustCompile(`[^\w-]+`)

// Test gates the job, and fails t with a report unless every check holds. The
// plan of each finding is saved, and from then on played first in every run.
func Test(t *testing.T, job Func, options Options) {
	t.Helper()
	if options.Saved == "" {
		options.Saved = filepath.Join("testdata", "onceproof", unsafeInName.ReplaceAllString(t.Name(), "_"))
	}
	report := reports.Report{Result: Search(t, job, options), Plans: options.Saved, FindingsOnly: true}
	if err := report.SavePlans(); err != nil {
		t.Error(err)
	}
	if text := report.Text() + report.ProblemText(); report.Verdict() == history.Pass {
		t.Logf("seed %d\n%s", report.Seed, text)
	} else {
		t.Errorf("seed %d\n%s", report.Seed, text)
	}
}

// readSaved reads the plans in a folder, which need not exist.
func readSaved(dir string) (plans []faults.Plan, _ error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); ext == ".yaml" || ext == ".yml" {
			plan, readErr := faults.ReadPlanFile(filepath.Join(dir, entry.Name()))
			plans, err = append(plans, plan), errors.Join(err, readErr)
		}
	}
	return plans, err
}
