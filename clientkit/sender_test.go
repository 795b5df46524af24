package clientkit_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/clientkit"
)

// inVirtualTime runs a spec in a bubble, and hands its failure back to Ginkgo.
func inVirtualTime(spec func()) func() {
	return func() {
		var failure any
		defer func() {
			if leaked := recover(); failure != nil {
				panic(failure)
			} else if leaked != nil {
				panic(leaked)
			}
		}()
		synctest.Test(suiteT, func(*testing.T) {
			defer func() { failure = recover() }()
			spec()
		})
	}
}

var (
	ctx     = context.Background()
	invoice = clientkit.Action{Key: "invoice-7", Label: "Invoice 7", Payload: []byte(`{"amount": 7}`)}

	errLost     = errors.New("connection reset")
	errRejected = &clientkit.Refusal{Status: 422}
	errLimited  = &clientkit.Refusal{Status: 429, Passing: true}
	errDiskFull = errors.New("disk full")
)

// provider answers each request with the next of its errors, and then succeeds.
type provider struct {
	answers []error
	delay   time.Duration
	sent    atomic.Int32
	// lookup answers a lookup: an id, "" for absent, or "error".
	lookup string
}

func (p *provider) send(ctx context.Context, _ string, _ []byte) (string, error) {
	n := int(p.sent.Add(1))
	select {
	case <-time.After(p.delay):
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if n <= len(p.answers) && p.answers[n-1] != nil {
		return "", p.answers[n-1]
	}
	return fmt.Sprint("remote-", n), nil
}

func (p *provider) find(context.Context, string) (string, bool, error) {
	if p.lookup == "error" {
		return "", false, errLost
	}
	return p.lookup, p.lookup != "", nil
}

func (p *provider) requests() int { return int(p.sent.Load()) }

// flakyStore fails the appends of one type of event.
type flakyStore struct {
	clientkit.MemoryStore
	failing atomic.Value
}

func (s *flakyStore) Append(ctx context.Context, event clientkit.Event) error {
	if s.failing.Load() == event.Type {
		return errDiskFull
	}
	return s.MemoryStore.Append(ctx, event)
}

func senderTo(p *provider, promises clientkit.Promises) *clientkit.Sender {
	return &clientkit.Sender{
		Ledger: &clientkit.Ledger{Store: &flakyStore{}}, Destination: "billing", Send: p.send, Lookup: p.find, Promises: promises,
	}
}

func storeOf(s *clientkit.Sender) *flakyStore { return s.Ledger.Store.(*flakyStore) }

func errorOf[T any](_ T, err error) error { return err }

func beIn(state clientkit.State) OmegaMatcher { return HaveField("State", state) }

var (
	nothing = clientkit.Promises{}
	keys    = clientkit.Promises{KeyRetention: 24 * time.Hour}
	lookups = clientkit.Promises{CommitWindow: 5 * time.Minute}
)

var _ = Describe("the four ways an attempt ends", func() {
	It("a rejection before the effect is failed, and is not sent again", func() {
		p := &provider{answers: []error{errRejected}}
		s := senderTo(p, keys)
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Failed))
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Failed))
		Expect(p.requests()).To(Equal(1))
	})

	It("an error after the effect is uncertain, and is not sent again", inVirtualTime(func() {
		p := &provider{answers: []error{errLost}}
		s := senderTo(p, nothing)
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
		time.Sleep(90 * 24 * time.Hour)
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
		Expect(p.requests()).To(Equal(1))
	}))

	It("a plain success is succeeded, and the ledger answers from then on", func() {
		p := &provider{}
		s := senderTo(p, nothing)
		for range 2 {
			Expect(s.Do(ctx, invoice)).To(And(beIn(clientkit.Succeeded), HaveField("RemoteID", "remote-1"), HaveField("Label", "Invoice 7")))
		}
		Expect(p.requests()).To(Equal(1))
	})

	It("an answer that arrives after the caller was told uncertain settles the record", inVirtualTime(func() {
		p := &provider{delay: 20 * time.Second}
		s := senderTo(p, nothing)
		impatient, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		Expect(s.Do(impatient, invoice)).To(beIn(clientkit.Uncertain))
		Expect(s.Ledger.Get(ctx, invoice.Key)).To(beIn(clientkit.Uncertain))
		s.Wait()
		Expect(s.Ledger.Get(ctx, invoice.Key)).To(And(beIn(clientkit.Succeeded), HaveField("RemoteID", "remote-1")))
	}))

	It("has its own words for each, and uncertain never reads as failed", func() {
		words := map[string]bool{}
		for _, state := range []clientkit.State{clientkit.Pending, clientkit.Succeeded, clientkit.Failed, clientkit.Uncertain} {
			words[state.Message()] = true
		}
		Expect(words).To(HaveLen(4))
		Expect(clientkit.Uncertain.Message()).NotTo(MatchRegexp(`(?i)fail|error|wrong|try again`))
	})
})

var _ = Describe("a sender", func() {
	It("has its intent stored before the request leaves", func() {
		s := senderTo(&provider{}, nothing)
		var during clientkit.Record
		s.Send = func(context.Context, string, []byte) (_ string, err error) {
			during, err = s.Ledger.Get(ctx, invoice.Key)
			return "", err
		}
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Succeeded))
		Expect(during).To(And(beIn(clientkit.Uncertain), HaveField("Destination", "billing")))
		Expect(during.InFlight(time.Now())).To(BeTrue())
	})

	It("sends nothing if the intent cannot be stored", func() {
		p := &provider{}
		s := senderTo(p, nothing)
		storeOf(s).failing.Store("intent")
		record, err := s.Do(ctx, invoice)
		Expect(err).To(MatchError(errDiskFull))
		Expect(record).To(beIn(clientkit.Pending))
		Expect(p.requests()).To(BeZero())
	})

	It("does not send again because the outcome could not be stored", inVirtualTime(func() {
		p := &provider{}
		s := senderTo(p, nothing)
		storeOf(s).failing.Store("outcome")
		record, err := s.Do(ctx, invoice)
		Expect(err).To(MatchError(errDiskFull))
		Expect(record).To(beIn(clientkit.Uncertain))
		storeOf(s).failing.Store("")
		time.Sleep(time.Hour)
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
		Expect(p.requests()).To(Equal(1))
	}))

	It("lets one of many workers send, even with keys", inVirtualTime(func() {
		p := &provider{delay: time.Second}
		s := senderTo(p, keys)
		var workers sync.WaitGroup
		for range 32 {
			workers.Go(func() { _, _ = s.Do(ctx, invoice) })
		}
		workers.Wait()
		Expect(p.requests()).To(Equal(1))
	}))

	It("refuses a key that comes with another payload or destination", func() {
		p := &provider{}
		s := senderTo(p, nothing)
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Succeeded))
		other, err := s.Do(ctx, clientkit.Action{Key: invoice.Key, Payload: []byte("other")})
		Expect(err).To(MatchError(clientkit.ErrKeyReused))
		Expect(other).To(beIn(clientkit.Uncertain), "the other payload's success is not this one's")
		s.Destination = "https://api.test/charges?account=A"
		Expect(errorOf(s.Do(ctx, invoice))).To(MatchError(clientkit.ErrKeyReused))
		Expect(s.Do(ctx, clientkit.Action{Key: "k"})).To(beIn(clientkit.Succeeded))
		s.Destination = "https://api.test/charges?account=B"
		Expect(errorOf(s.Do(ctx, clientkit.Action{Key: "k"}))).To(MatchError(clientkit.ErrKeyReused))
		Expect(p.requests()).To(Equal(2))
	})

	It("refuses a key that a header would change", func() {
		p := &provider{}
		for _, key := range []string{"", " ", "a ", `"a"`, "a\nb", "\xff", strings.Repeat("k", 256)} {
			record, err := senderTo(p, keys).Do(ctx, clientkit.Action{Key: key})
			Expect(err).To(MatchError(ContainSubstring("Key must be")), "%q", key)
			Expect(record).To(beIn(clientkit.Failed))
		}
		Expect(p.requests()).To(BeZero())
	})

	It("sends the payload that it was given, though the caller reuses the buffer", inVirtualTime(func() {
		s, buffer, sent := senderTo(&provider{}, nothing), []byte("pay alice"), ""
		s.Send = func(_ context.Context, _ string, payload []byte) (string, error) {
			time.Sleep(2 * time.Second)
			sent = string(payload)
			return "", nil
		}
		impatient, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		Expect(s.Do(impatient, clientkit.Action{Key: "k", Payload: buffer})).To(beIn(clientkit.Uncertain))
		copy(buffer, "pay bobby")
		s.Wait()
		Expect(sent).To(Equal("pay alice"))
	}))

	DescribeTable("takes a refusal that comes with other news for a doubt",
		func(err error, state clientkit.State) {
			s := senderTo(&provider{}, nothing)
			s.Send = func(context.Context, string, []byte) (string, error) { return "", err }
			Expect(s.Do(ctx, invoice)).To(beIn(state))
		},
		Entry("but not one that is only wrapped", fmt.Errorf("create: %w", errRejected), clientkit.Failed),
		Entry("joined to a timeout", errors.Join(context.DeadlineExceeded, errRejected), clientkit.Uncertain),
		Entry("that is nil", (*clientkit.Refusal)(nil), clientkit.Uncertain),
	)

	It("retries a passing refusal after Retry-After, and leaves a long one for later", inVirtualTime(func() {
		p := &provider{answers: []error{
			&clientkit.Refusal{Passing: true, RetryAfter: 10 * time.Second}, &clientkit.Refusal{Passing: true, RetryAfter: time.Hour},
		}}
		s := senderTo(p, nothing)
		record, err := s.Do(ctx, invoice)
		Expect(record, err).To(beIn(clientkit.Pending))
		Expect(record.Attempts[1].Started.Sub(record.Attempts[0].Ended)).To(Equal(10 * time.Second))
		time.Sleep(59 * time.Minute)
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Pending))
		time.Sleep(time.Minute)
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Succeeded))
	}))

	It("backs off, and stops after three attempts", inVirtualTime(func() {
		record, err := senderTo(&provider{answers: []error{errLimited, errLimited, errLimited}}, nothing).Do(ctx, invoice)
		Expect(record, err).To(And(beIn(clientkit.Pending), HaveField("Attempts", HaveLen(3))))
		a := record.Attempts
		Expect(a[2].Started.Sub(a[1].Ended)).To(And(Equal(2*a[1].Started.Sub(a[0].Ended)), BeNumerically(">=", time.Second/2)))
	}))

	It("never lets a refusal clear an earlier doubt", inVirtualTime(func() {
		Expect(senderTo(&provider{answers: []error{errLost, errLimited, errRejected}}, keys).Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
	}))

	It("counts a key's retention from the first doubt, with a margin", inVirtualTime(func() {
		p := &provider{answers: []error{errLost, errLost}}
		s := senderTo(p, keys)
		s.Attempts = 1
		for _, step := range []struct {
			gap      time.Duration
			requests int
		}{{0, 1}, {22 * time.Hour, 2}, {time.Hour, 2}} {
			time.Sleep(step.gap)
			Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
			Expect(p.requests()).To(Equal(step.requests))
		}
	}))

	It("trusts absence only once a late commit is impossible, and never a failed lookup", inVirtualTime(func() {
		p := &provider{answers: []error{errLost}}
		s := senderTo(p, lookups)
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
		time.Sleep(5*time.Minute + 30*time.Second)
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
		time.Sleep(time.Minute)
		p.lookup = "error"
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
		Expect(p.requests()).To(Equal(1))
		p.lookup = ""
		Expect(s.Do(ctx, invoice)).To(And(beIn(clientkit.Succeeded), HaveField("RemoteID", "remote-2")))
	}))

	It("trusts presence at once", func() {
		s := senderTo(&provider{answers: []error{errLost}, lookup: "found-1"}, nothing)
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
		Expect(s.Do(ctx, invoice)).To(And(beIn(clientkit.Succeeded), HaveField("RemoteID", "found-1")))
	})

	It("does not apply a promise to a request sent before it was declared", inVirtualTime(func() {
		p := &provider{answers: []error{errLost}}
		s := senderTo(p, nothing)
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
		s.Promises = clientkit.Promises{KeyRetention: 24 * time.Hour, CommitWindow: time.Minute}
		time.Sleep(time.Hour)
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Uncertain))
		Expect(p.requests()).To(Equal(1))
	}))

	It("does not send if it was frozen past the deadline in its intent", func() {
		p := &provider{}
		s := senderTo(p, lookups)
		s.Attempts = 1
		s.Ledger.Now = func() time.Time {
			if events, _ := s.Ledger.Store.Events(ctx, invoice.Key); len(events) > 0 {
				return time.Now().Add(time.Hour)
			}
			return time.Now()
		}
		Expect(s.Do(ctx, invoice)).To(beIn(clientkit.Pending))
		Expect(p.requests()).To(BeZero())
	})

	It("records a panic in Send as a doubt, and passes it to the caller", func() {
		s := senderTo(&provider{}, nothing)
		s.Send = func(context.Context, string, []byte) (string, error) { panic("boom") }
		Expect(func() { _, _ = s.Do(ctx, invoice) }).To(PanicWith("boom"))
		Expect(s.Ledger.Get(ctx, invoice.Key)).To(And(beIn(clientkit.Uncertain), HaveField("Attempts", ConsistOf(HaveField("Error", "panic")))))
	})
})

var _ = Describe("reconciling", func() {
	It("settles by presence, reports divergence, and never sends", func() {
		p := &provider{answers: []error{errLost, errLost, nil, nil, errRejected}}
		s := senderTo(p, nothing)
		for _, key := range []string{"listed-doubt", "unlisted-doubt", "unlisted-success", "twice", "rejected"} {
			Expect(s.Do(ctx, clientkit.Action{Key: key})).Error().NotTo(HaveOccurred())
		}
		d, err := s.Reconcile(ctx, []clientkit.Listed{
			{RemoteID: "p1", Key: "listed-doubt"}, {RemoteID: "p1", Key: "listed-doubt"},
			{RemoteID: "remote-4"}, {RemoteID: "p2", Key: "twice"},
			{RemoteID: "p3", Key: "rejected"}, {RemoteID: "p4"},
		})
		Expect(err).NotTo(HaveOccurred())
		Expect(d.Settled).To(ConsistOf(And(HaveField("Key", "listed-doubt"), HaveField("RemoteID", "p1"), beIn(clientkit.Succeeded))))
		Expect(d.NotListed).To(ConsistOf(HaveField("Key", "unlisted-success")))
		Expect(d.NotOurs).To(ConsistOf(HaveField("RemoteID", "p3"), HaveField("RemoteID", "p4")))
		Expect(d.ListedTwice).To(Equal(map[string][]string{"twice": {"remote-4", "p2"}}))
		Expect(s.Ledger.Get(ctx, "unlisted-doubt")).To(beIn(clientkit.Uncertain))
		Expect(p.requests()).To(Equal(5))
	})
})
