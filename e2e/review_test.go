package e2e_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/onceproof/onceproof/clientkit"
)

// fill gives a ledger an action in each state, all an hour old.
func fill(place string) *clientkit.Sender {
	ledger := openLedger(place)
	ledger.Now = func() time.Time { return time.Now().Add(-time.Hour) }
	sender := &clientkit.Sender{Ledger: ledger, Destination: "billing/charges", Attempts: 1}
	for _, a := range []struct {
		key, label string
		answer     error
	}{
		{"invoice-1041", "Charge invoice 1041, €120.00", nil},
		{"invoice-1042", "Charge invoice 1042, €89.50", context.DeadlineExceeded},
		{"invoice-1043", "Charge invoice 1043 <b>\x1b[31m", errors.New("502")},
		{"invoice-1044", "Charge invoice 1044, €15.00", &clientkit.Refusal{Status: 422}},
		{"invoice-1045", "Charge invoice 1045, €240.00", &clientkit.Refusal{Status: 429, Passing: true}},
	} {
		sender.Send = func(context.Context, string, []byte) (string, error) { return "ch_1", a.answer }
		Expect(sender.Do(ctx, clientkit.Action{Key: a.key, Label: a.label})).To(HaveField("Version", 2))
	}
	ledger.Now = nil
	return sender
}

var _ = DescribeTable("simulate ledger lists, shows and resolves",
	func(placeIn func(dir string) string) {
		w := newWorkspace()
		place := placeIn(w.dir)
		fill(place)
		w.env = append(w.env, "SIMULATE_LEDGER="+place)
		prints := func(text OmegaMatcher) OmegaMatcher { return And(exit(0), HaveField("Stdout", text)) }

		Expect(w.shell("simulate ledger list")).To(prints(And(
			MatchRegexp(`invoice-1042 +uncertain \(review\) +\S+ +billing/charges +Charge invoice 1042`), Not(ContainSubstring("\x1b")))))
		Expect(w.shell("simulate ledger list --review --wait 2h --json")).To(prints(MatchJSON("[]")))
		Expect(w.shell("simulate ledger list --state failed,pending --json | jq -r '.[].key'")).To(prints(Equal("invoice-1044\ninvoice-1045\n")))
		Expect(w.shell("simulate ledger show invoice-1042")).To(prints(ContainSubstring("outcome unknown: timeout in the send phase")))
		for line, cause := range map[string]string{
			"show invoice-9":                                                 "no action with the key",
			"resolve invoice-1042 applied":                                   "say who decided, and why",
			"resolve invoice-1041 not-applied --why x":                       "the provider has confirmed",
			"resolve invoice-1042 applied --why x --if-version 1":            "has changed since",
			"resolve invoice-1042 applied --why x --require-evidence a-link": "give this evidence: a-link",
			"list --ledger typo.jsonl":                                       "no such file",
			"serve --listen :8080":                                           "must be on loopback",
		} {
			Expect(w.shell("simulate ledger "+line)).To(And(exit(2), HaveField("Stderr", ContainSubstring(cause))), line)
		}
		Expect(w.shell("simulate ledger resolve invoice-1042 applied --who on-call --why 'seen there' --remote-id ch_2")).To(exit(0))
		Expect(w.shell("simulate ledger show invoice-1042 --json | jq -c '[.state, .remote_id, .decisions[0].who, .decisions[0].why]'")).
			To(prints(MatchJSON(`["succeeded", "ch_2", "on-call", "seen there"]`)))
	},
	Entry("in a file", func(dir string) string { return filepath.Join(dir, "ledger.jsonl") }),
	Entry("in SQLite", func(dir string) string { return filepath.Join(dir, "my app #1.db") }),
	Entry("in PostgreSQL", func(string) string { return startPostgres().url() }),
)

type step = chromedp.Action[chromedp.Void]

func newBrowser() context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(2*time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	limited, cancel := context.WithTimeout(ctx, 5*time.Minute)
	allocator, stop := chromedp.NewExecAllocator(limited, options...)
	browser, _ := chromedp.NewContext(allocator)
	DeferCleanup(func() { stop(); cancel() })
	return browser
}

var _ = It("the review page settles an action in a browser", func() {
	w := newWorkspace()
	sender := fill(filepath.Join(w.dir, "ledger.jsonl"))
	server := w.start(filepath.Join(bin, "simulate"), "ledger", "serve", "--ledger", "ledger.jsonl", "--require-evidence", "a link to the search in the dashboard")
	Eventually(server).WithTimeout(time.Minute).Should(gbytes.Say(`http://127\.0\.0\.1:\d+/\n`))
	home := strings.TrimSpace(string(server.Out.Contents()))

	browser := newBrowser()
	// after does something that loads a page, and returns that page's text.
	after := func(name string, actions ...step) string {
		Expect(chromedp.RunResponse(browser, actions...)).Error().NotTo(HaveOccurred())
		text, err := chromedp.Run(browser, chromedp.Text(chromedp.CSS("body")))
		Expect(err).NotTo(HaveOccurred())
		// Set SCREENSHOTS to a folder to look at each page.
		for size, width := range map[string]int64{"desktop": 1100, "phone": 375} {
			scheme := map[string]string{"desktop": "light", "phone": "dark"}[size]
			media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
			Expect(chromedp.Call(browser, emulation.SetEmulatedMedia, media)).Error().NotTo(HaveOccurred())
			Expect(chromedp.Do(browser, chromedp.EmulateViewport(width, 600))).To(Succeed())
			Expect(chromedp.Run(browser, chromedp.Evaluate[int]("document.documentElement.scrollWidth - innerWidth"))).
				To(BeNumerically("<=", 0), "%s fits a %s", name, size)
			if dir := os.Getenv("SCREENSHOTS"); dir != "" {
				picture, err := chromedp.Run(browser, chromedp.FullScreenshot(100))
				Expect(err).NotTo(HaveOccurred())
				Expect(os.WriteFile(filepath.Join(dir, name+"-"+size+".png"), picture, 0o600)).To(Succeed())
			}
		}
		return text
	}
	click := func(selector string) step { return chromedp.Click(chromedp.CSS(selector)) }
	enter := func(name, text string) step {
		return chromedp.SendKeys(chromedp.CSS("[name="+name+"]"), text)
	}

	Expect(after("list", chromedp.Navigate(home))).To(And(ContainSubstring("Needs review (2)"), ContainSubstring("1043 <b>"), Not(ContainSubstring("1041"))))
	Expect(after("action", click(`a[href$="1042"]`))).To(ContainSubstring("It may have happened."))
	Expect(after("refused", click("[value=not-applied]"), enter("why", "Not in the dashboard."), enter("who", "on-call"), click("button"))).
		To(ContainSubstring("give this evidence"))
	Expect(after("decided", enter("evidence", "https://dashboard.test/search?q=1042"), click("button"))).
		To(ContainSubstring("Not applied, by on-call: Not in the dashboard."))
	Expect(sender.Ledger.Get(ctx, "invoice-1042")).To(HaveField("State", clientkit.Pending))

	By("showing the conflict when the charge turns up after all")
	Expect(sender.Reconcile(ctx, []clientkit.Listed{{Key: "invoice-1042", RemoteID: "ch_2"}})).To(HaveField("Settled", HaveLen(1)))
	Expect(after("conflict", chromedp.Reload())).To(ContainSubstring("and the provider then confirmed it"))
	Expect(after("all", chromedp.Navigate(home+"?show=all"))).To(And(ContainSubstring("Needs review (2)"), ContainSubstring("1041")))
	Expect(finish(server.Interrupt())).To(exit(0))
})
