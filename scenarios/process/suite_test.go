//go:build unix

package process_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/scenarios/play"
)

// The test binary is also the job, so that these specs need nothing but Go.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "job" {
		for _, step := range os.Args[2:] {
			act(strings.Cut(step, "="))
		}
		return
	}
	os.Exit(m.Run())
}

func act(verb, object string, _ bool) {
	switch verb {
	case "post":
		var actions []play.Action
		text, _ := os.ReadFile(os.Getenv("SIMULATE_ACTIONS"))
		_ = json.Unmarshal(text, &actions)
		if response, err := http.Post(os.Getenv("SIMULATE_URL")+"/v1/posts", "", strings.NewReader(`{"text": "`+actions[0].Text+`"}`)); err == nil {
			response.Body.Close()
		}
	case "print":
		fmt.Print(object)
	case "env":
		fmt.Print(os.Getenv(object))
	case "count": // how many runs have come before
		entries, _ := os.ReadDir(os.Getenv("SIMULATE_STATE_DIR"))
		fmt.Print(len(entries))
		_ = os.WriteFile(filepath.Join(os.Getenv("SIMULATE_STATE_DIR"), fmt.Sprint(os.Getpid())), nil, 0o600)
	case "fork":
		child := exec.Command(os.Args[0], "job", "hang")
		_ = child.Start()
		fmt.Print(child.Process.Pid)
	case "hang":
		time.Sleep(time.Minute)
	case "flood":
		fmt.Println(strings.Repeat("x", 3<<20))
	}
}

func TestProcess(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "process")
}
