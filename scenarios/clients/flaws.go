package clients

// flaw is one departure from a correct design. Its value is the client's name.
type flaw string

const (
	resendOnTimeout   flaw = "resend-on-timeout"
	resendOnReset     flaw = "resend-on-reset"
	resendOn5xx       flaw = "resend-on-5xx"
	resendOnGarbled   flaw = "resend-on-garbled"
	unknownAsFailed   flaw = "unknown-as-failed"
	unknownAsDone     flaw = "unknown-as-done"
	gatesOnListing    flaw = "gates-on-listing"
	listingAfterHour  flaw = "listing-after-an-hour"
	firstPageOnly     flaw = "first-page-only"
	failedReadAbsent  flaw = "failed-read-as-absence"
	refusedReadAbsent flaw = "refused-read-as-absence"
	authAsFailed      flaw = "auth-as-failed"
	resendOnProxyPage flaw = "resend-on-proxy-503"
	exactTextMatch    flaw = "exact-text-match"
	noMemory          flaw = "no-memory"
	forgetsAfterDays  flaw = "forgets-after-two-days"
	intentLate        flaw = "intent-recorded-late"
	successEarly      flaw = "success-recorded-early"
	ignoresWriteError flaw = "ignores-write-error"
	noAtomicClaim     flaw = "no-atomic-claim"
	shortLease        flaw = "short-lease"
	racyRecovery      flaw = "racy-recovery"
	forgetsPresence   flaw = "forgets-presence"
	staleLock         flaw = "stale-lock"
	keyPerAttempt     flaw = "key-per-attempt"
	keyPerProcess     flaw = "key-per-process"
	keyFromDate       flaw = "key-from-date"
	keyShared         flaw = "key-shared"
	keyFromText       flaw = "key-from-text"
	keyForever        flaw = "key-trusted-forever"
	keyFromLast       flaw = "key-age-from-last-attempt"
	keyWhereIgnored   flaw = "key-where-ignored"
	hiddenResend      flaw = "hidden-resend"
	changingPayload   flaw = "changing-payload"
	conflictAsFailed  flaw = "conflict-as-failed"
	refusalClears     flaw = "refusal-clears-doubt"
	lookupTooSoon     flaw = "lookup-too-soon"
	lookupFromFirst   flaw = "lookup-age-from-first-attempt"
	batchStops        flaw = "batch-stops"
	batchRestarts     flaw = "batch-restarts"
	dropsOnRateLimit  flaw = "drops-on-rate-limit"
	wrongID           flaw = "wrong-id"
	rejectAsUncertain flaw = "reject-as-uncertain"
	doubtsSuccess     flaw = "doubts-success"
	neverSettles      flaw = "never-settles"
	sendsNothing      flaw = "sends-nothing"
)

var flaws = []struct {
	flaw          flaw
	about         string
	base          design
	needsProgress bool
}{
	{flaw: resendOnTimeout, about: "sends again after a timeout"},
	{flaw: resendOnReset, about: "sends again after a connection reset"},
	{flaw: resendOn5xx, about: "sends again after a 5xx"},
	{flaw: resendOnGarbled, about: "sends again after a 2xx that it cannot parse"},
	{flaw: unknownAsFailed, about: "reports an unknown outcome as failed"},
	{flaw: unknownAsDone, about: "reports an unknown outcome as succeeded"},
	{flaw: gatesOnListing, about: "sends whatever the listing lacks", base: design{lock: waitForLock}},
	{flaw: listingAfterHour, about: "trusts absence from the listing after an hour", base: design{cautious: true, readsListing: true}},
	{flaw: firstPageOnly, about: "trusts absence from the first page after ten minutes", base: design{cautious: true, readsListing: true}},
	{flaw: failedReadAbsent, about: "takes a failed lookup for absence"},
	{flaw: refusedReadAbsent, about: "takes any 4xx from a lookup for absence"},
	{flaw: authAsFailed, about: "reports a 401 as failed, even after a doubt"},
	{flaw: resendOnProxyPage, about: "sends again after a 503 that is not JSON"},
	{flaw: exactTextMatch, about: "accepts a lookup only if the text is unchanged"},
	{flaw: noMemory, about: "records nothing"},
	{flaw: forgetsAfterDays, about: "drops its records after two days"},
	{flaw: intentLate, about: "records nothing until the answer comes", base: design{lock: waitForLock}},
	{flaw: successEarly, about: "records success before it sends", base: design{lock: waitForLock}},
	{flaw: ignoresWriteError, about: "sends even if its intent could not be stored"},
	{flaw: noAtomicClaim, about: "reads its record, then writes its claim"},
	{flaw: shortLease, about: "takes over any claim that is five seconds old"},
	{flaw: racyRecovery, about: "claims a new action atomically, but not one that a lookup found absent"},
	{flaw: forgetsPresence, about: "reports what the listing shows, and does not record it", base: design{cautious: true, readsListing: true, oneTry: true}},
	{flaw: staleLock, about: "uses a lock that outlives a crash"},
	{flaw: keyPerAttempt, about: "makes a new key for each attempt"},
	{flaw: keyPerProcess, about: "makes a new key in each run"},
	{flaw: keyFromDate, about: "puts today's date in the key"},
	{flaw: keyShared, about: "uses one key for all actions"},
	{flaw: keyFromText, about: "takes the text for the action's identity"},
	{flaw: keyForever, about: "trusts a key past its retention"},
	{flaw: keyFromLast, about: "counts a key's retention from the last attempt"},
	{flaw: keyWhereIgnored, about: "relies on a key at a provider that ignores it"},
	{flaw: hiddenResend, about: "sets a key, which makes net/http resend, where keys are ignored"},
	{flaw: changingPayload, about: "puts the time in the body, and takes the 422 for failure"},
	{flaw: conflictAsFailed, about: "reports a 409 as failed"},
	{flaw: refusalClears, about: "forgets a doubt when a later attempt is refused"},
	{flaw: lookupTooSoon, about: "trusts a lookup after two minutes"},
	{flaw: lookupFromFirst, about: "counts the commit window from the first attempt"},
	{flaw: batchStops, about: "stops at the first action that did not succeed"},
	{flaw: batchRestarts, about: "sends the whole batch again if one action is refused"},
	{flaw: dropsOnRateLimit, about: "drops an action in silence after a 429"},
	{flaw: wrongID, about: "reports its own id as the provider's"},
	{flaw: rejectAsUncertain, about: "reports a rejection as uncertain"},
	{flaw: doubtsSuccess, about: "takes a success back when the listing lacks it"},
	{flaw: neverSettles, about: "leaves doubts that a key or a lookup could settle", base: design{cautious: true}, needsProgress: true},
	{flaw: sendsNothing, about: "never sends, and so never duplicates"},
}
