// Package fakeprovider is an HTTP provider that misbehaves on cue, within the
// promises of its profile, and keeps a record of what really happened.
package fakeprovider

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gorilla/mux"

	"github.com/onceproof/onceproof/faults"
	"github.com/onceproof/onceproof/internal/yamlfile"
)

// Profile describes one provider: its routes and what it promises. It does not
// change once loaded, so any number of scenarios can share it.
type Profile struct {
	spec   profileSpec
	router *mux.Router
}

type profileSpec struct {
	Name         string          `yaml:"name"`
	About        string          `yaml:"about"`
	CommitWindow faults.Duration `yaml:"commit_window"`
	Create       createSpec      `yaml:"create"`
	Keys         *keySpec        `yaml:"keys"`
	Reads        []readSpec      `yaml:"reads"`
	// Unsupported paths answer 501, so that no job takes their 404 for absence.
	Unsupported []string `yaml:"unsupported"`
}

type createSpec struct {
	Path     string `yaml:"path"`
	Status   int    `yaml:"status"`
	IDPrefix string `yaml:"id_prefix"`
	// Text and Reference name fields of the request and of the stored object.
	Text      string `yaml:"text"`
	Reference string `yaml:"reference"`
}

type keySpec struct {
	Header       string          `yaml:"header"`
	Retention    faults.Duration `yaml:"retention"`
	ReplayHeader string          `yaml:"replay_header"`
}

type readSpec struct {
	Kind        Route  `yaml:"kind"`
	Path        string `yaml:"path"`
	PageSize    int    `yaml:"page_size"`
	LargestPage int    `yaml:"largest_page"`
}

// Promises is what a job may rely on at one provider.
type Promises struct {
	// CommitWindow is the longest time from a request's arrival to its commit.
	CommitWindow faults.Duration
	// KeyRetention is how long an idempotency key is kept; zero if it is ignored.
	KeyRetention faults.Duration
	// Lookup is whether a read by reference sees every committed post at once.
	Lookup bool
}

// Name is what plans and flags call the provider.
func (p *Profile) Name() string { return p.spec.Name }

// Promises returns what a job may rely on.
func (p *Profile) Promises() Promises {
	promises := Promises{
		CommitWindow: p.spec.CommitWindow,
		Lookup:       slices.ContainsFunc(p.spec.Reads, func(r readSpec) bool { return r.Kind == Lookup }),
	}
	if p.spec.Keys != nil {
		promises.KeyRetention = p.spec.Keys.Retention
	}
	return promises
}

//go:embed profiles/*.yaml
var profileFiles embed.FS

// Generic lists the four generic providers, from the one that promises least.
func Generic() []string { return []string{"basic", "keys", "lookup", "full"} }

var builtins = sync.OnceValues(func() (map[string]*Profile, error) {
	profiles := map[string]*Profile{}
	for _, name := range Generic() {
		profile, err := loadProfile("profiles/" + name + ".yaml")
		if err != nil {
			return nil, err
		}
		profiles[name] = profile
	}
	return profiles, nil
})

// Builtin returns the built-in profile with the given name.
func Builtin(name string) (*Profile, error) {
	profiles, err := builtins()
	if err != nil {
		return nil, err
	}
	profile, ok := profiles[name]
	if !ok {
		return nil, fmt.Errorf("there is no provider named %q; use one of: %s", name, strings.Join(Generic(), ", "))
	}
	return profile, nil
}

func loadProfile(path string) (*Profile, error) {
	file, err := profileFiles.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	doc, err := yamlfile.Parse(path, file)
	if err != nil {
		return nil, err
	}
	profile := &Profile{}
	if err := doc.Decode(&profile.spec); err != nil {
		return nil, err
	}
	profile.router = newRouter(&profile.spec)
	return profile, nil
}
