// Package faults describes what can go wrong between a job and a provider, as
// plain data, and the plans that put those faults in order.
package faults

import (
	"fmt"
	"slices"
	"strings"
)

// Kind names a fault.
type Kind string

// The kinds of fault. [Kind.Spec] says what each one does.
const (
	ResetBeforeCommit   Kind = "reset-before-commit"
	ResetAfterCommit    Kind = "reset-after-commit"
	TimeoutBeforeCommit Kind = "timeout-before-commit"
	TimeoutAfterCommit  Kind = "timeout-after-commit"
	ErrorBeforeCommit   Kind = "error-before-commit"
	ErrorAfterCommit    Kind = "error-after-commit"
	GarbledResponse     Kind = "garbled-response"
	DelayedResponse     Kind = "delayed-response"
	LateCommit          Kind = "late-commit"
	RateLimit           Kind = "rate-limit"
	AuthExpired         Kind = "auth-expired"
	Reject              Kind = "reject"
	StaleListing        Kind = "stale-listing"
	ReadError           Kind = "read-error"
	BusyAccount         Kind = "busy-account"
	RewrittenText       Kind = "rewritten-text"
	CrashBeforeCommit   Kind = "crash-before-commit"
	CrashAfterCommit    Kind = "crash-after-commit"
	Overlap             Kind = "overlap"
	LongGap             Kind = "long-gap"
	Twins               Kind = "twins"
	WriteError          Kind = "write-error"
	CrashBeforeWrite    Kind = "crash-before-write"
	CrashAfterWrite     Kind = "crash-after-write"
)

// Target is the thing that a fault acts on.
type Target int

// The targets.
const (
	OnCreate  Target = iota + 1 // one create request
	OnRead                      // one listing or lookup request
	OnContent                   // what every read of a run shows
	OnWrite                     // one write to the job's own store
	OnRun                       // how a run starts
	OnGap                       // the time between two runs
	OnPlan                      // the whole scenario
)

// Commit says when a create that meets a fault takes effect.
type Commit int

// The times at which a create can take effect.
const (
	Now Commit = iota
	Never
	Later
)

// Reply is what the job gets in place of the provider's own answer.
type Reply int

// The replies.
const (
	Faithful Reply = iota // the provider's own answer
	Reset
	Silence
	ErrorStatus
	Garbled
	Delayed
	Kill
)

// Mode picks one variant of a kind.
type Mode string

// The modes. [Spec.Modes] lists those that a kind takes.
const (
	JSON         Mode = "json"          // an error status with a JSON body
	HTML         Mode = "html"          // a body that is not JSON
	CutShort     Mode = "cut-short"     // half of the promised body
	ByReset      Mode = "reset"         // the connection is reset
	BySilence    Mode = "silence"       // no answer
	Lag          Mode = "lag"           // each post appears late
	Frozen       Mode = "frozen"        // each page stays as it was first read
	Flap         Mode = "flap"          // every other showing omits the post
	Together     Mode = "together"      // both runs start at the same instant
	InStep       Mode = "in-step"       // they also get their answers at the same instant
	DuringRead   Mode = "during-read"   // the open request is a read
	BeforeCommit Mode = "before-commit" // the open request has not committed
	AfterCommit  Mode = "after-commit"  // the open request has committed
	Lost         Mode = "lost"          // the failed write changed nothing
	Applied      Mode = "applied"       // the failed write was stored all the same
)

// Spec is everything that is fixed about a kind.
type Spec struct {
	Kind    Kind
	Target  Target
	Commit  Commit
	Reply   Reply
	Modes   []Mode   // the first is the default
	Status  []int    // the first is the default
	Delay   Duration // the default; zero if the kind takes none
	Counted bool     // whether the kind takes a count
}

var (
	serverErrors = []int{500, 502, 503, 504}
	errorBodies  = []Mode{JSON, HTML}
)

var specs = []Spec{
	{Kind: ResetBeforeCommit, Target: OnCreate, Commit: Never, Reply: Reset},
	{Kind: ResetAfterCommit, Target: OnCreate, Reply: Reset},
	{Kind: TimeoutBeforeCommit, Target: OnCreate, Commit: Never, Reply: Silence},
	{Kind: TimeoutAfterCommit, Target: OnCreate, Reply: Silence},
	{Kind: ErrorBeforeCommit, Target: OnCreate, Commit: Never, Reply: ErrorStatus, Modes: errorBodies, Status: serverErrors},
	{Kind: ErrorAfterCommit, Target: OnCreate, Reply: ErrorStatus, Modes: errorBodies, Status: serverErrors},
	{Kind: GarbledResponse, Target: OnCreate, Reply: Garbled, Modes: []Mode{CutShort, HTML}},
	{Kind: DelayedResponse, Target: OnCreate, Reply: Delayed, Delay: 2 * Second},
	{Kind: LateCommit, Target: OnCreate, Commit: Later, Reply: ErrorStatus, Modes: []Mode{JSON, HTML, ByReset, BySilence}, Status: []int{504}, Delay: 290 * Second},
	{Kind: RateLimit, Target: OnCreate, Commit: Never, Reply: ErrorStatus, Status: []int{429}, Delay: Second},
	{Kind: AuthExpired, Target: OnCreate, Commit: Never, Reply: ErrorStatus, Status: []int{401}},
	{Kind: Reject, Target: OnPlan},
	{Kind: StaleListing, Target: OnContent, Modes: []Mode{Lag, Frozen, Flap}, Delay: 30 * Day, Counted: true},
	{Kind: ReadError, Target: OnRead, Reply: ErrorStatus, Modes: []Mode{JSON, HTML, ByReset, BySilence, CutShort}, Status: []int{500, 502, 503, 504, 429, 401}},
	{Kind: BusyAccount, Target: OnContent, Counted: true},
	{Kind: RewrittenText, Target: OnContent},
	{Kind: CrashBeforeCommit, Target: OnCreate, Commit: Never, Reply: Kill},
	{Kind: CrashAfterCommit, Target: OnCreate, Reply: Kill},
	{Kind: Overlap, Target: OnRun, Modes: []Mode{Together, InStep, BeforeCommit, AfterCommit, DuringRead}},
	{Kind: LongGap, Target: OnGap},
	{Kind: Twins, Target: OnPlan},
	{Kind: WriteError, Target: OnWrite, Modes: []Mode{Lost, Applied}},
	{Kind: CrashBeforeWrite, Target: OnWrite, Commit: Never, Reply: Kill},
	{Kind: CrashAfterWrite, Target: OnWrite, Reply: Kill},
}

var specOf = func() map[Kind]*Spec {
	byKind := make(map[Kind]*Spec, len(specs))
	for i := range specs {
		byKind[specs[i].Kind] = &specs[i]
	}
	return byKind
}()

// Kinds lists every kind, in the order that reports use.
func Kinds() []Kind {
	kinds := make([]Kind, len(specs))
	for i, spec := range specs {
		kinds[i] = spec.Kind
	}
	return kinds
}

// Spec returns what is fixed about k, or the zero Spec for an unknown kind.
func (k Kind) Spec() Spec {
	if spec, ok := specOf[k]; ok {
		return *spec
	}
	return Spec{}
}

// ParseKind reads a fault's name in any letter case.
func ParseKind(name string) (Kind, error) {
	kind := Kind(strings.ToLower(strings.TrimSpace(name)))
	if !slices.Contains(Kinds(), kind) {
		return "", fmt.Errorf("there is no fault named %q; use one of: %s", name, list(Kinds()))
	}
	return kind, nil
}

func list[T any](items []T) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	return strings.Join(words, ", ")
}
