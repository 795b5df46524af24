package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/scenarios/clients"
	"github.com/onceproof/onceproof/scenarios/history"
	"github.com/onceproof/onceproof/scenarios/inprocess"
	"github.com/onceproof/onceproof/scenarios/play"
	"github.com/onceproof/onceproof/scenarios/process"
)

const (
	autoClock         = "auto"
	defaultRunTimeout = 2 * faults.Minute
)

// job holds the flags that say what to test, which run and replay share.
type job struct {
	command         []string
	client          string
	clock           string
	env             []string
	runTimeout      faults.Duration
	requireProgress bool
}

func (j *job) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&j.client, "client", "", "play the built-in client `NAME` instead of a command; see 'simulate clients'")
	flags.StringVar(&j.clock, "clock", autoClock, "how the job learns the time: `auto|faketime|env|real`")
	flags.StringArrayVar(&j.env, "env", nil, "add `NAME=VALUE` to the job's environment; repeatable")
	flags.TextVar(&j.runTimeout, "run-timeout", defaultRunTimeout, "the longest `time` that one run of a command may take")
	flags.BoolVar(&j.requireProgress, "require-progress", false, "also check no-stuck-action")
}

var providerPlaceholder = regexp.MustCompile(`\{url:([^}]*)\}`)

func (j *job) validate(providers []string) error {
	clocks := []string{autoClock, string(history.Faketime), string(history.Env), string(history.Real)}
	switch {
	case !slices.Contains(clocks, j.clock):
		return fmt.Errorf("there is no clock named %q; give --clock one of: %s", j.clock, strings.Join(clocks, ", "))
	case j.client != "" && len(j.command) > 0:
		return errors.New("--client and a command each name the job; give only one")
	case len(j.command) == 0 && (j.clock != autoClock || len(j.env) > 0):
		return errors.New("--clock and --env are for a command, and none was given; put it after --, as in: simulate run --clock env -- python3 job.py")
	case j.runTimeout == 0:
		return errors.New("--run-timeout must be more than 0")
	}
	for _, pair := range j.env {
		if name, _, found := strings.Cut(pair, "="); !found || name == "" {
			return errors.New("--env takes NAME=VALUE, and one has no name or no =")
		}
	}
	for _, word := range slices.Concat(j.command, j.env) {
		for _, match := range providerPlaceholder.FindAllStringSubmatch(word, -1) {
			if !slices.Contains(providers, match[1]) {
				return fmt.Errorf("%s names no provider in play; use one of: %s", match[0], strings.Join(providers, ", "))
			}
		}
	}
	return nil
}

// host returns what starts the job. It turns requireProgress on for a built-in
// client that is held to it.
func (j *job) host() (play.Host, error) {
	if len(j.command) == 0 {
		client, err := clients.Named(cmp.Or(j.client, clients.ReferenceName))
		j.requireProgress = j.requireProgress || client.ClaimsProgress
		return inprocess.New(inprocess.Config{T: inprocess.DetachedT(), Job: client.Job}), err
	}
	clock := history.Clock(j.clock)
	if j.clock == autoClock {
		clock = ""
	}
	return process.New(process.Config{Command: j.command, Env: j.env, Clock: clock, RunTimeout: j.runTimeout.Std()})
}

func (j *job) name() string {
	if len(j.command) == 0 {
		return "the " + cmp.Or(j.client, clients.ReferenceName) + " client"
	}
	return shellescape.QuoteCommand(j.command)
}

var onlyPlaceholders = regexp.MustCompile(`^\{[a-z]+(:[\w-]+)?\}[\w/.-]*$`)

// replayCommand returns a command line that plays a plan file against this job.
func (j *job) replayCommand(planFile string) string {
	words := []string{program(), "replay", shellescape.Quote(planFile)}
	add := func(wanted bool, more ...string) {
		if wanted {
			words = append(words, shellescape.QuoteCommand(more))
		}
	}
	add(j.client != "", "--client", j.client)
	add(j.clock != autoClock, "--clock", j.clock)
	add(j.runTimeout != defaultRunTimeout, "--run-timeout", j.runTimeout.String())
	add(j.requireProgress, "--require-progress")
	for _, pair := range j.env {
		// Any other value may be a secret, so the shell is left to supply it.
		if name, value, _ := strings.Cut(pair, "="); onlyPlaceholders.MatchString(value) {
			add(true, "--env", pair)
		} else {
			words = append(words, "--env", shellescape.Quote(name+"=")+`"${`+notInName.ReplaceAllString(name, "_")+`?export it first}"`)
		}
	}
	add(len(j.command) > 0, append([]string{"--"}, j.command...)...)
	return strings.Join(words, " ")
}

var notInName = regexp.MustCompile(`\W`)

// program is how the user started this one.
func program() string {
	if strings.Contains(os.Args[0], "go-build") { // a temporary file of 'go run'
		return "go run ./cmd/simulate"
	}
	return shellescape.Quote(os.Args[0])
}
