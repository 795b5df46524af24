// Package bench_test times what users wait for.
package bench_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/process"
	"github.com/onceproof/onceproof/scenarios/search"
)

// BenchmarkGate plays the default gate against unmodified jobs with 30 s timeouts.
func BenchmarkGate(b *testing.B) {
	// A version manager's shim can cost as much as the job that it starts.
	path, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		b.Fatal(err)
	}
	python := strings.TrimSpace(string(path))
	for _, job := range []struct {
		name, provider string
		command        []string
		verdict        history.Verdict
	}{
		{"python-fixed", "basic", []string{python, "../examples/python/fixed.py"}, history.Pass},
		{"python-naive", "basic", []string{python, "../examples/python/naive.py"}, history.Fail},
		{"python-retrying", "full", []string{python, "../e2e/jobs/job.py", "careful", "full"}, history.Pass},
		{"node-fixed", "basic", []string{"node", "../examples/node/fixed.mjs"}, history.Pass},
		{"node-naive", "basic", []string{"node", "../examples/node/naive.mjs"}, history.Fail},
	} {
		b.Run(job.name, func(b *testing.B) {
			var result *history.Result
			for seed := uint64(1); b.Loop(); seed++ {
				host, err := process.New(process.Config{Command: job.command, Env: []string{"TIMEOUT_SECONDS=30"}, RunTimeout: 2 * time.Minute})
				if err != nil {
					b.Fatal(err)
				}
				result = search.Gate(b.Context(), host, search.Options{Providers: [][]string{{job.provider}}, Seed: seed})
				if result.Verdict() != job.verdict || result.Clock != history.Faketime {
					b.Fatalf("%s ended in %s on the %s clock: %v", filepath.Base(job.command[1]), result.Verdict(), result.Clock, result.Problem)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/gate")
			b.ReportMetric(float64(result.Runs), "runs")
		})
	}
}
