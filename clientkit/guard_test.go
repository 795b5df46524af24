package clientkit_test

import (
	"context"
	"fmt"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/scenarios/agents"
)

func result(state clientkit.State, repeat, tryAgain bool) OmegaMatcher {
	advice := "Do not call this tool again"
	if tryAgain {
		advice = "You may call this tool again"
	}
	return And(beIn(state), HaveField("Repeat", repeat), HaveField("TryAgain", tryAgain), HaveField("Message", ContainSubstring(advice)))
}

var _ = Describe("the single-use guard", func() {
	guarding := func(p *provider) *clientkit.Guard {
		return &clientkit.Guard{Sender: senderTo(p, keys), Action: "open-ticket"}
	}

	DescribeTable("blocks a second call, and gives it the first outcome",
		func(answer error, state clientkit.State) {
			p := &provider{answers: []error{answer}}
			g := guarding(p)
			Expect(g.Call(ctx, "chat-1", []byte("printer broken"))).To(result(state, false, false))
			Expect(g.Call(ctx, "chat-1", []byte("cannot print"))).To(result(state, true, false))
			Expect(p.requests()).To(Equal(1))
			Expect(g.Call(ctx, "chat-2", []byte("printer broken"))).To(result(clientkit.Succeeded, false, false))
		},
		Entry("after success", nil, clientkit.Succeeded),
		Entry("after a 500", errLost, clientkit.Uncertain),
		Entry("after a rejection", errRejected, clientkit.Failed),
		Entry("after a rate limit", errLimited, clientkit.Failed),
	)

	It("can be freed by a refusal, and never by a doubt", inVirtualTime(func() {
		p := &provider{answers: []error{errRejected, &clientkit.Refusal{Passing: true, RetryAfter: time.Minute}, errLost}}
		g := guarding(p)
		g.FreeAfterRefusal = true
		Expect(g.Call(ctx, "chat", []byte("wrong"))).To(result(clientkit.Failed, false, true))
		Expect(g.Call(ctx, "chat", []byte("mended"))).To(result(clientkit.Pending, false, true))
		Expect(g.Call(ctx, "chat", []byte("too soon"))).To(result(clientkit.Pending, true, true))
		time.Sleep(time.Minute)
		Expect(g.Call(ctx, "chat", []byte("mended"))).To(result(clientkit.Uncertain, false, false))
		Expect(g.Call(ctx, "chat", []byte("again"))).To(result(clientkit.Uncertain, true, false))
		Expect(p.requests()).To(Equal(3))
	}))

	It("derives its key from the scope and the action, and needs both", func() {
		g, other := guarding(&provider{}), &clientkit.Guard{Action: "open-ticke"}
		Expect(g.Key("t1")).To(And(Equal(guarding(&provider{}).Key("t1")), Not(Equal(g.Key("t2"))), Not(Equal(other.Key("tt1")))))
		Expect(errorOf(g.Call(ctx, "", nil))).To(MatchError(ContainSubstring("not empty")))
	})

	It("fires at most once a scope, whatever agents do at three replicas", inVirtualTime(func() {
		habits := map[agents.Habit]int{}
		for seed := range 400 {
			script := agents.Scripts(3, "open-ticket", "search").Example(seed)
			ledger := &clientkit.Ledger{Store: &clientkit.MemoryStore{}}
			var mu sync.Mutex
			fired, told, searches := map[string]int{}, map[string][]clientkit.ToolResult{}, 0
			replicas := make([]*clientkit.Guard, 3)
			for i := range replicas {
				replicas[i] = &clientkit.Guard{Action: "open-ticket", Sender: &clientkit.Sender{
					Ledger: ledger, Destination: "tickets", Promises: keys,
					Send: func(_ context.Context, key string, _ []byte) (string, error) {
						time.Sleep(time.Second)
						mu.Lock()
						defer mu.Unlock()
						fired[key]++
						return "ticket-" + key, []error{nil, errLost}[(seed+len(fired))%2]
					},
				}}
			}
			script.Play(func(call agents.Call) {
				var outcome clientkit.ToolResult
				if call.Tool == "open-ticket" {
					outcome, _ = replicas[call.Replica].Call(ctx, call.Scope, []byte(call.Arguments))
				}
				mu.Lock()
				defer mu.Unlock()
				if habits[call.Habit]++; call.Tool == "search" {
					searches++
				} else {
					told[call.Scope] = append(told[call.Scope], outcome)
				}
			}, func(scope string) { Expect(replicas[0].End(ctx, scope)).To(Succeed()) })

			about := fmt.Sprintf("seed %d: %+v", seed, script)
			skipped := []string{}
			for scope, calls := range script.Calls("open-ticket") {
				Expect(fired[replicas[0].Key(scope)]).To(Equal(min(calls, 1)), about)
				if calls == 0 {
					skipped = append(skipped, scope)
					continue
				}
				first := told[scope][0]
				Expect(told[scope]).To(HaveEach(And(beIn(first.State), HaveField("RemoteID", first.RemoteID), HaveField("TryAgain", false))), about)
			}
			Expect(replicas[1].Missed(ctx)).To(ConsistOf(skipped), about)
			for _, calls := range script.Calls("search") {
				searches -= calls
			}
			Expect(searches).To(BeZero(), about)
		}
		Expect(habits).To(And(HaveLen(5), HaveEach(BeNumerically(">", 100))))
	}))
})
