package check

import (
	"fmt"
	"time"

	"github.com/onceproof/onceproof/scenarios/history"
)

// slowCall separates a second copy that ignored a fresh claim from one that took
// an old claim for dead.
const slowCall = 4 * time.Second

// template is a mistake whose first sentence needs what the request met.
type template history.Mistake

func (t template) with(met string) history.Mistake {
	t.What = fmt.Sprintf(t.What, met)
	return history.Mistake(t)
}

const (
	settleSafely  = "send again only with a key that the provider honours, or once a lookup proves absence"
	neverFromList = "Let the job's own record decide; a listing can prove that a post exists, never that it does not."
)

var (
	resentInDoubt = template{
		Name: "resent-in-doubt",
		What: "The job resent after %s with no key, though the first request had taken effect.",
		Fix:  "Record such an outcome as uncertain, and " + settleSafely + ".",
	}
	keyIgnored = template{
		Name: "key-ignored",
		What: "The job resent after %s and relied on an idempotency key, which this provider ignores.",
		Fix:  "Record the outcome as uncertain and do not resend; note that Go's net/http resends a keyed POST by itself.",
	}
	keyChanged = history.Mistake{
		Name: "key-changed",
		What: "The key changed between attempts, so the provider saw two different actions.",
		Fix:  "Derive the key from the action's identity alone, or store it before the first attempt.",
	}
	keyShared = history.Mistake{
		Name: "key-shared",
		What: "The job sent a key that it had already used with another body, and the provider refused it.",
		Fix:  "Give each action its own key.",
	}
	payloadChanged = history.Mistake{
		Name: "payload-changed",
		What: "The job resent its key with another body, and took the provider's refusal for failure.",
		Fix:  "Store the body with the key, and send it again unchanged.",
	}
	keyTrustedTooLong = history.Mistake{
		Name: "key-trusted-too-long",
		What: "The job resent with a key that the provider had already forgotten.",
		Fix:  "Record each outcome, and resend only within the key's retention, counted from the first attempt.",
	}
	crashForgotten = history.Mistake{
		Name: "crash-forgotten",
		What: "Nothing was recorded before the crash that kept the next run from sending again.",
		Fix:  "Record the intent before the request, and treat an intent with no outcome as uncertain.",
	}
	failedWriteIgnored = history.Mistake{
		Name: "failed-write-ignored",
		What: "A write to the job's own store failed, and the job sent the action again.",
		Fix:  "Send only after the intent is stored, and treat an intent with no outcome as uncertain.",
	}
	noMemory = history.Mistake{
		Name: "no-memory",
		What: "The job sent the action again although it had been told that it succeeded.",
		Fix:  "Record each success in the job's durable state (SIMULATE_STATE_DIR for a command), and skip what is recorded.",
	}
	batchRestarted = history.Mistake{
		Name: "batch-restarted",
		What: "One action went wrong, and the job sent the whole batch again.",
		Fix:  "Record and retry each action on its own.",
	}
	noAtomicClaim = history.Mistake{
		Name: "no-atomic-claim",
		What: "Two copies of the job ran at once, and both sent the action.",
		Fix:  "Take a lock before reading the job's state, or claim each action in one atomic write before sending it.",
	}
	shortLease = history.Mistake{
		Name: "short-lease",
		What: "A second copy of the job took over the action while the first copy's request was still open.",
		Fix:  "Treat an expired lease as uncertain, not as unsent.",
	}
	staleListingTrusted = history.Mistake{
		Name: "stale-listing-trusted",
		What: "The job trusted a stale listing, which lacked a post that existed.",
		Fix:  neverFromList,
	}
	absenceTrusted = history.Mistake{
		Name: "absence-trusted",
		What: "The job did not find its post in a read, and took that as proof that the request had no effect.",
		Fix:  neverFromList,
	}
	firstPageOnly = history.Mistake{
		Name: "first-page-only",
		What: "The job read only the start of the listing, and newer posts had pushed its own further down.",
		Fix:  neverFromList,
	}
	exactTextMatch = history.Mistake{
		Name: "exact-text-match",
		What: "The job looked for its exact text, and the provider had rewritten the links and white space.",
		Fix:  "Recognise a post by its reference, not by its text.",
	}
	presenceIgnored = history.Mistake{
		Name: "presence-ignored",
		What: "A read showed the post, and the job did not recognise it.",
		Fix:  "Send a reference that is unique to the action, and match on that.",
	}
	wrongReference = history.Mistake{
		Name: "wrong-reference",
		What: "The job looked up a reference that its request had not carried, and trusted the 404.",
		Fix:  "Send the same reference with every attempt, and look up exactly that.",
	}
	failedReadTrusted = template{
		Name: "failed-read-trusted",
		What: "A read met %s, and the job took that to mean that the post does not exist.",
		Fix:  "Only a 404 from a lookup shows absence; after any other answer the action stays uncertain.",
	}
	lookupTooSoon = history.Mistake{
		Name: "lookup-too-soon",
		What: "The job trusted a lookup that found nothing, while its request could still commit.",
		Fix:  "Trust absence only once the commit window has passed since the last attempt.",
	}
	refusalClearedDoubt = template{
		Name: "refusal-cleared-doubt",
		What: "A later attempt met %s, and the job forgot that an earlier one was still in doubt.",
		Fix:  "A refusal speaks for its own request only; keep the action uncertain until the earlier attempt is settled.",
	}
	unknownCalledFailure = template{
		Name: "unknown-called-failure",
		What: "The job reported failure after %s, which does not mean that nothing happened.",
		Fix:  "Report failed only after a refusal such as 400, 401, 422 or 429, and uncertain otherwise.",
	}
	conflictCalledFailure = history.Mistake{
		Name: "conflict-called-failure",
		What: "The job took a 409 for failure, but it means that the first request is still in flight.",
		Fix:  "Keep the action uncertain, and ask again later with the same key.",
	}
	unknownCalledDone = template{
		Name: "unknown-called-done",
		What: "The job reported success after %s, which does not mean that anything happened.",
		Fix:  "Report succeeded only after a 2xx or after finding the post, and uncertain otherwise.",
	}
	refusalCalledDone = template{
		Name: "refusal-called-done",
		What: "The job reported success after %s.",
		Fix:  "Check the status, and report succeeded only after a 2xx.",
	}
	failedReadCalledDone = template{
		Name: "failed-read-called-done",
		What: "A read met %s, and the job took that to mean that the post exists.",
		Fix:  "Only a 200 that holds the post shows that it exists.",
	}
	otherPostTaken = history.Mistake{
		Name: "other-post-taken",
		What: "The job took another post in a read for this action's.",
		Fix:  "Match on a reference that is unique to the action.",
	}
	successRecordedEarly = history.Mistake{
		Name: "success-recorded-early",
		What: "The job recorded the action as done before the provider had answered.",
		Fix:  "Record an intent before the request and the outcome after it; an intent alone means uncertain.",
	}
	successWithoutRequest = history.Mistake{
		Name: "success-without-request",
		What: "The job reported success for an action that it never sent.",
		Fix:  "Track and report each action on its own, from the provider's answer to it.",
	}
	wrongID = history.Mistake{
		Name: "wrong-id",
		What: "The job reported an id that is not this action's.",
		Fix:  "Take remote_id from the provider's answer to this action, or leave it out.",
	}
	successTakenBack = history.Mistake{
		Name: "success-taken-back",
		What: "The job reported success, and later doubted or forgot it.",
		Fix:  "Record a success before reporting it, and let no later read or error replace it.",
	}
	successNotReported = history.Mistake{
		Name: "success-not-reported",
		What: "The provider confirmed the action, and the job did not report it as succeeded.",
		Fix:  "A 2xx settles the action, whatever a listing or an earlier attempt said.",
	}
	rejectionNotReported = history.Mistake{
		Name: "rejection-not-reported",
		What: "The provider refused the action for good, and the job did not report it as failed.",
		Fix:  "Report a 400 or 422 as failed when no earlier attempt is in doubt.",
	}
	droppedAfterError = template{
		Name: "dropped-after-error",
		What: "The job dropped the action after %s, and did not say so.",
		Fix:  "Try a refused action again or report it as failed; report one in doubt as uncertain.",
	}
	malformedRequest = history.Mistake{
		Name: "malformed-request",
		What: "The provider could not read the job's request, and answered 400.",
		Fix:  `Send a JSON object with the action's text in "text".`,
	}
	notResumed = history.Mistake{
		Name: "not-resumed",
		What: "After a crash or a failed write, no later run picked the action up or owned up to it.",
		Fix:  "Use a lock that ends with its process, and report an action that a dead run had taken as uncertain.",
	}
	batchStopped = history.Mistake{
		Name: "batch-stopped",
		What: "Another action went wrong, and the job never got to this one.",
		Fix:  "Handle each action's error on its own, and go on to the next.",
	}
	neverSent = history.Mistake{
		Name: "never-sent",
		What: "The job never sent this action.",
		Fix:  "Make sure that every action is sent in this run or a later one.",
	}
	twinsMerged = history.Mistake{
		Name: "twins-merged",
		What: "The job took two actions with the same text for one.",
		Fix:  "Derive keys and records from the action's id, not from its text.",
	}
	refusalNotRetried = history.Mistake{
		Name: "refusal-not-retried",
		What: "The job gave up after a 429 or 401, which had no effect and does not last.",
		Fix:  "Keep the action pending, and send it again in a later run.",
	}
	keyNotUsed = history.Mistake{
		Name: "key-not-used",
		What: "The job left the action in doubt, though the provider still held its key.",
		Fix:  "Send the same key and body again while the key is retained.",
	}
	lookupNotUsed = history.Mistake{
		Name: "lookup-not-used",
		What: "The job left the action in doubt, though a lookup could have settled it.",
		Fix:  "Look the reference up once the commit window has passed, and send again if it is absent.",
	}
)
