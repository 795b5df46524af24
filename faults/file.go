package faults

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/onceproof/onceproof/internal/yamlfile"
)

// formatVersion is the version of the plan file that this package writes.
const formatVersion = 1

type planFile struct {
	Version int `yaml:"version"`
	Plan    `yaml:",inline"`
}

// ReadPlan reads and validates a plan file. Errors start with name and the line.
func ReadPlan(name string, r io.Reader) (Plan, error) {
	doc, err := yamlfile.Parse(name, r)
	if err != nil {
		return Plan{}, err
	}
	// The version goes first: a newer file may have fields that would otherwise
	// be reported as misspelt.
	switch version := doc.Text("version"); version {
	case strconv.Itoa(formatVersion):
	case "":
		return Plan{}, doc.Errorf("version", "this is not a plan: it has no version; start it with version: %d", formatVersion)
	default:
		return Plan{}, doc.Errorf("version", "this Onceproof reads plans of version %d, not %q; upgrade it or correct the line", formatVersion, version)
	}
	var file planFile
	if err := doc.Decode(&file); err != nil {
		return Plan{}, err
	}
	if mistake, ok := errors.AsType[*invalid](file.Validate()); ok {
		return Plan{}, doc.Errorf(mistake.path, "%s", mistake.message)
	}
	return file.Plan, nil
}

// ReadPlanFile is [ReadPlan] for the file at path.
func ReadPlanFile(path string) (Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return Plan{}, err
	}
	defer file.Close()
	return ReadPlan(path, file)
}

// YAML returns the plan in the form that [ReadPlan] reads.
func (p Plan) YAML() []byte {
	text, err := yaml.MarshalWithOptions(planFile{formatVersion, p}, yaml.IndentSequence(true))
	if err != nil {
		panic(fmt.Sprintf("a plan holds only strings and numbers, yet: %v", err))
	}
	return text
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *Kind) UnmarshalText(text []byte) (err error) {
	*k, err = ParseKind(string(text))
	return err
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *Mode) UnmarshalText(text []byte) error {
	*m = Mode(strings.ToLower(string(text)))
	return nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Connection) UnmarshalText(text []byte) error {
	*c = Connection(strings.ToLower(string(text)))
	return nil
}

// MarshalYAML writes a number, or "every".
func (a Attempt) MarshalYAML() (any, error) {
	if a == Every {
		return "every", nil
	}
	return int(a), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (a *Attempt) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "every") {
		*a = Every
		return nil
	}
	number, err := strconv.Atoi(string(text))
	if err != nil || number < 1 {
		return fmt.Errorf("%q is not an attempt; use a number from 1, or every", text)
	}
	*a = Attempt(number)
	return nil
}
