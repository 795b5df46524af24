package filestore_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/clientkit/filestore"
	"github.com/onceproof/onceproof/clientkit/storetest"
)

var _ = Describe("a ledger in a file", func() {
	ctx := context.Background()
	var path string
	var requests int
	BeforeEach(func() { path, requests = filepath.Join(GinkgoT().TempDir(), "ledger.jsonl"), 0 })

	open := func() *filestore.Store {
		store, err := filestore.Open(path)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(store.Close)
		return store
	}
	// do ends each action as its key says.
	do := func(store *filestore.Store, key string) (clientkit.Record, error) {
		sender := &clientkit.Sender{Ledger: &clientkit.Ledger{Store: store}, Destination: "posts"}
		sender.Send = func(context.Context, string, []byte) (string, error) {
			requests++
			return "id-" + key, map[string]error{"doubt": errors.New("reset"), "rejected": &clientkit.Refusal{Status: 422}}[key]
		}
		return sender.Do(ctx, clientkit.Action{Key: key, Label: "Q&A <" + key + ">"})
	}
	filled := func() string {
		store := open()
		for _, key := range []string{"done", "rejected", "doubt"} {
			Expect(do(store, key)).To(HaveField("Version", 2))
		}
		text, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		return string(text)
	}
	save := func(text string) { Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed()) }
	states := func(store *filestore.Store) (all []string) {
		for r, err := range (&clientkit.Ledger{Store: store}).All(ctx) {
			Expect(err).NotTo(HaveOccurred())
			all = append(all, r.Key+" "+string(r.State))
		}
		return all
	}
	three := []string{"done succeeded", "rejected failed", "doubt uncertain"}

	for _, check := range storetest.Checks() {
		It("conforms: "+check.Name, func() {
			Expect(check.Run(ctx, func() (clientkit.Store, error) { return open(), nil })).To(Succeed())
		})
	}

	It("is a line of JSON an event, for its owner only", func() {
		lines := strings.Split(strings.TrimSpace(filled()), "\n")
		Expect(lines).To(HaveLen(7))
		Expect(lines[0]).To(MatchJSON(`{"onceproof_ledger": 1}`))
		Expect(lines[1]).To(And(MatchJSON(lines[1]), HavePrefix(`{"key":"done","seq":1,"event":"intent"`), ContainSubstring("Q&A <done>")))
		for _, file := range []string{path, path + ".lock"} {
			Expect(os.Stat(file)).To(HaveField("Mode()", os.FileMode(0o600)))
		}
	})

	It("opens a file of format version 1 whole", func() {
		text, err := os.ReadFile("testdata/version-1.jsonl")
		Expect(err).NotTo(HaveOccurred())
		save(string(text))
		Expect(states(open())).To(Equal([]string{"compacted succeeded", "found succeeded", "absent pending", "decided succeeded", "orphan uncertain", "skipped pending"}))
	})

	It("survives being cut anywhere in its last line, and loses only that event", func() {
		text := filled()
		start := strings.LastIndex(strings.TrimSpace(text), "\n") + 1
		for end := start; end <= len(text); end++ {
			save(text[:end] + strings.Repeat("\x00", end%2*40))
			store := open()
			version := 1
			if end >= len(text)-1 {
				version = 2
			}
			Expect(do(store, "doubt")).To(And(HaveField("State", clientkit.Uncertain), HaveField("Version", version)), "cut at %d", end)
			Expect(do(store, "next")).To(HaveField("State", clientkit.Succeeded))
			Expect(states(open())).To(Equal(append(three[:3:3], "next succeeded")))
		}
	})

	It("names the line, whichever byte before the last line is damaged", func() {
		text := filled()
		for at := strings.Index(text, "\n") + 1; at < strings.LastIndex(strings.TrimSpace(text), "\n")+1; at++ {
			damaged := text[:at] + string(text[at]^1) + text[at+1:]
			save(damaged)
			_, err := filestore.Open(path)
			Expect(err).To(MatchError(ContainSubstring("line %d is damaged", 1+strings.Count(text[:at], "\n"))), "byte %d", at)
			Expect(os.ReadFile(path)).To(BeEquivalentTo(damaged))
		}
	})

	DescribeTable("reads the same after an editor has saved it",
		func(edit func(string) string) {
			save(edit(filled()))
			store := open()
			Expect(states(store)).To(Equal(three))
			Expect(do(store, "next")).To(HaveField("State", clientkit.Succeeded))
			Expect(states(open())).To(HaveLen(4))
		},
		Entry("with CRLF", func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }),
		Entry("with a byte-order mark", func(s string) string { return "\ufeff" + s }),
		Entry("with blank lines", func(s string) string { return strings.ReplaceAll(s, "\n", "\n\n") }),
		Entry("with no last newline", strings.TrimSpace),
		Entry("with a line mended by hand", func(s string) string {
			start := strings.Index(s, `,"crc"`)
			return s[:start] + s[start+len(`,"crc":"12345678"`):]
		}),
	)

	DescribeTable("is refused, and never taken for empty",
		func(edit func(string) string, message string) {
			save(edit(filled()))
			_, err := filestore.Open(path)
			Expect(err).To(MatchError(And(ContainSubstring(path), ContainSubstring(message))))
		},
		Entry("with a line missing", func(s string) string {
			lines := strings.SplitAfter(s, "\n")
			return lines[0] + strings.Join(lines[2:], "")
		}, `line 2 is damaged: it is event 2 of "done"`),
		Entry("with a whole last line that is wrong", func(s string) string { return strings.TrimSpace(strings.Replace(s, "unknown", "refused", 1)) }, "line 7 is damaged"),
		Entry("in a newer format", func(s string) string { return strings.Replace(s, ":1}", ":2}", 1) }, "its format is version 2, and this program reads up to 1"),
		Entry("if it was emptied", func(string) string { return "" }, "it is empty. If it held records, restore it"),
		Entry("if it is something else", func(string) string { return "id,name" }, "it is not a ledger"),
		Entry("with an endless line", func(s string) string { return s + strings.Repeat("x", 2<<20) }, "line 8 is damaged: it is too long"),
	)

	DescribeTable("stops sending if its file is tampered with while it is open",
		func(tamper func(), message string) {
			filled()
			store := open()
			tamper()
			_, err := do(store, "done")
			Expect(err).To(MatchError(ContainSubstring(message)))
			Expect(requests).To(Equal(3))
		},
		Entry("deleted", func() { Expect(os.Remove(path)).To(Succeed()) }, "no such file"),
		Entry("emptied", func() { save("") }, "it has become shorter"),
		Entry("replaced", func() { Expect(os.Remove(path)).To(Succeed()); open() }, "lacks some of its records"),
	)

	It("compacts, and never forgets that a key was used", func() {
		filled()
		bystander, store := open(), open()
		Expect(store.Compact(ctx, time.Now().Add(-time.Hour))).To(Succeed())
		Expect(store.Events(ctx, "done")).To(HaveLen(2))
		Expect(store.Compact(ctx, time.Now())).To(Succeed())
		Expect(os.ReadFile(path)).To(WithTransform(func(b []byte) int { return strings.Count(string(b), "\n") }, Equal(5)))
		for _, s := range []*filestore.Store{store, bystander, open()} {
			Expect(states(s)).To(Equal(three))
			Expect(do(s, "done")).To(And(HaveField("RemoteID", "id-done"), HaveField("Label", "Q&A <done>"), HaveField("Version", 2)))
			Expect(do(s, "rejected")).To(HaveField("State", clientkit.Failed))
		}
		Expect(requests).To(Equal(3))
		Expect(do(bystander, "next")).To(HaveField("State", clientkit.Succeeded))
		Expect(states(store)).To(HaveLen(4))
		Expect(os.Stat(path)).To(HaveField("Mode()", os.FileMode(0o600)))
	})

	It("starts afresh in an empty file that was never a ledger, or once it was deleted", func() {
		Expect(os.WriteFile(path, nil, 0o644)).To(Succeed())
		Expect(filestore.OpenExisting(path)).Error().To(MatchError(ContainSubstring("it is empty")))
		filled()
		Expect(os.Stat(path)).To(HaveField("Mode()", os.FileMode(0o600)))
		Expect(os.Remove(path)).To(Succeed())
		Expect(states(open())).To(BeEmpty())
	})

	It("is not compacted away from a hard link", func() {
		filled()
		Expect(os.Link(path, path+".other")).To(Succeed())
		Expect(open().Compact(ctx, time.Now())).To(MatchError(ContainSubstring("another hard link")))
	})

	It("is not created by a tool that only means to read it", func() {
		_, err := filestore.OpenExisting(path)
		Expect(err).To(MatchError(os.ErrNotExist))
		Expect(os.ReadDir(filepath.Dir(path))).To(BeEmpty())
	})
})
