package clientkit

// State is what is known about an action.
type State string

const (
	// Pending means that the action certainly has not happened and may be sent:
	// it is new, or every attempt was refused for a reason that passes.
	Pending State = "pending"
	// Succeeded means that the provider, a lookup, a listing or a person has
	// confirmed the action. Only a person's own word can be taken back, by a person.
	Succeeded State = "succeeded"
	// Failed means that the action certainly has not happened and will not be
	// sent again, unless a person marks it not applied.
	Failed State = "failed"
	// Uncertain means that the action may have happened: an attempt is in flight,
	// ended without a definite answer, or lost its worker. A late answer, a keyed
	// repeat, a lookup, a listing or a person moves it on.
	Uncertain State = "uncertain"
)

// Message words the state for an end user.
func (s State) Message() string {
	switch s {
	case Pending:
		return "This has not gone through yet. It will be tried again."
	case Succeeded:
		return "This is done."
	case Failed:
		return "This was turned down, and nothing happened."
	default:
		return "This may have gone through, and we are confirming it. Please do not repeat it."
	}
}
