package e2e_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/clientkit/filestore"
	"github.com/onceproof/onceproof/clientkit/storetest"
	"github.com/onceproof/onceproof/e2e/stores"
	"github.com/onceproof/onceproof/fakeprovider"
)

var ctx = context.Background()

type wallClock struct{}

func (wallClock) Now() time.Time                         { return time.Now() }
func (wallClock) After(d time.Duration) <-chan time.Time { return time.After(d) }

// basicProvider takes a post's text for its action, and returns where to post.
func basicProvider() (*fakeprovider.World, string) {
	profile, err := fakeprovider.Builtin("basic")
	Expect(err).NotTo(HaveOccurred())
	world := fakeprovider.NewWorld(fakeprovider.Config{Clock: wallClock{}, Identify: func(body []byte) string {
		var post struct{ Text string }
		_ = json.Unmarshal(body, &post) // the provider refuses what is not JSON
		return post.Text
	}})
	server := httptest.NewServer(world.Provider(profile))
	DeferCleanup(server.Close)
	return world, server.URL + "/v1/posts"
}

func openLedger(place string) *clientkit.Ledger {
	store, closer, err := stores.Open(ctx, place)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(closer.Close)
	return &clientkit.Ledger{Store: store}
}

var _ = Describe("eight processes that share a ledger, killed at random 1,000 times", func() {
	survive := func(place string, halfway func()) {
		world, url := basicProvider()
		var kills atomic.Int32
		var once sync.Once
		var workers sync.WaitGroup
		printed := make([]bytes.Buffer, 8)
		deadline := time.Now().Add(8 * time.Minute)
		for i := range printed {
			workers.Go(func() {
				defer GinkgoRecover()
				chance := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), uint64(i)))
				for kills.Load() < 1000 && time.Now().Before(deadline) {
					worker := exec.Command(filepath.Join(bin, "worker"), place, url)
					stdout, err := worker.StdoutPipe()
					Expect(err).NotTo(HaveOccurred())
					Expect(worker.Start()).To(Succeed())
					// The clock starts at its first word, so that it dies at work and not while loading.
					first := make([]byte, 1)
					n, _ := stdout.Read(first)
					printed[i].Write(first[:n])
					timer := time.AfterFunc(time.Duration(chance.IntN(40_000))*time.Microsecond, func() { _ = worker.Process.Kill() })
					_, _ = printed[i].ReadFrom(stdout)
					timer.Stop()
					if _ = worker.Wait(); worker.ProcessState.ExitCode() == -1 && kills.Add(1) >= 500 {
						once.Do(halfway)
					}
				}
			})
		}
		workers.Wait()
		Expect(kills.Load()).To(BeNumerically(">=", 1000))

		records, states := map[string]clientkit.Record{}, map[clientkit.State]int{}
		for r, err := range openLedger(place).All(ctx) {
			Expect(err).NotTo(HaveOccurred())
			records[r.Key] = r
			states[r.State]++
		}
		effects := map[string]string{}
		for _, effect := range world.Record().Effects {
			Expect(effects[effect.Action]).To(BeEmpty(), "%s was duplicated", effect.Action)
			Expect(records[effect.Action].State).To(BeElementOf(clientkit.Succeeded, clientkit.Uncertain), "the record of %s", effect.Action)
			effects[effect.Action] = effect.ID
		}
		for i := range printed {
			for line := range strings.Lines(printed[i].String()) {
				if key, done := strings.CutSuffix(line, " succeeded\n"); done {
					Expect(records[key]).To(And(HaveField("State", clientkit.Succeeded), HaveField("RemoteID", effects[key])))
				}
			}
		}
		AddReportEntry("outcome", fmt.Sprint(len(effects), " effects; records: ", states))
		Expect(states[clientkit.Succeeded]).To(BeNumerically(">", 200))
		Expect(states[clientkit.Uncertain]).To(BeNumerically(">", 10), "kills should have come between intents and outcomes")
	}

	It("duplicate nothing and lose no record in a file, which is compacted meanwhile", func() {
		path := filepath.Join(GinkgoT().TempDir(), "ledger.jsonl")
		survive(path, func() { Expect(openLedger(path).Store.(*filestore.Store).Compact(ctx, time.Now())).To(Succeed()) })
	})

	It("duplicate nothing and lose no record in SQLite", func() {
		survive(filepath.Join(GinkgoT().TempDir(), "ledger.db"), func() {})
	})

	It("duplicate nothing and lose no record in PostgreSQL, which crashes meanwhile", func() {
		server := startPostgres()
		survive(server.url(), func() { server.control("restart") })
	})
})

var _ = DescribeTable("a full disk gives an error and no send",
	func(name, cause string) {
		world, url := basicProvider()
		w := newWorkspace()
		// The small disk exists only inside the shell's own mount namespace.
		run := finish(w.start("unshare", "--map-root-user", "--mount", "sh", "-c", `
			mkdir disk && mount -t tmpfs -o size=96k small disk || exit 9
			worker "disk/$1" "$2"; status=$?
			cp disk/* . && exit $status`, "sh", name, url))
		Expect(run).To(And(exit(1), HaveField("Stderr", ContainSubstring(cause))))
		ledger, effects := openLedger(filepath.Join(w.dir, name)), world.Record().Effects
		Expect(len(effects)).To(BeNumerically(">", 10))
		for _, effect := range effects {
			Expect(ledger.Get(ctx, effect.Action)).To(HaveField("Attempts", HaveLen(1)), "every request has its intent")
		}
	},
	Entry("in a file", "ledger.jsonl", "no space left on device"),
	Entry("in SQLite", "ledger.db", "disk is full"),
)

var _ = Describe("a ledger in PostgreSQL", Ordered, func() {
	var server *postgres
	var db *sql.DB
	BeforeAll(func() {
		server = startPostgres()
		var err error
		db, err = sql.Open("pgx", server.url())
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(db.Close)
	})
	BeforeEach(func() {
		Expect(db.Exec(`DROP TABLE IF EXISTS onceproof_events, onceproof_format`)).Error().NotTo(HaveOccurred())
	})

	for _, check := range storetest.Checks() {
		It("conforms: "+check.Name, func() {
			Expect(check.Run(ctx, func() (clientkit.Store, error) { return openLedger(server.url()).Store, nil })).To(Succeed())
		})
	}

	It("refuses a newer format, and commits that are not durable", func() {
		Expect(stores.Open(ctx, server.url()+"&synchronous_commit=off")).Error().To(MatchError(ContainSubstring("synchronous_commit is off")))
		openLedger(server.url())
		Expect(db.Exec(`INSERT INTO onceproof_format VALUES (2)`)).Error().NotTo(HaveOccurred())
		Expect(stores.Open(ctx, server.url())).Error().To(MatchError(ContainSubstring("upgrade Onceproof")))
	})
})

var _ = Describe("the kit", func() {
	for _, provider := range fakeprovider.Generic() {
		It("passes the gate at "+provider+" as the publisher example", func() {
			Expect(newWorkspace().simulate("run", "--provider", provider, "--clock", "env", "--require-progress",
				"--", "publisher", "--provider", provider, "--timeout", "1s")).To(exit(0))
		})
	}

	It("fails the gate when it is told of a promise that the provider does not make", func() {
		w := newWorkspace()
		Expect(w.simulate("run", "--fail-fast", "--", "publisher", "--provider", "keys", "--timeout", "1s")).To(exit(1))
		Expect(w.report()).To(And(HaveField("Findings", ConsistOf(HaveField("Mistake", "key-ignored"))),
			HaveField("NotChecked", ContainElement(ContainSubstring("publisher is a Go program")))))
	})

	It("brings no test library, database driver or harness package with it", func() {
		list := exec.Command("go", "list", "-deps", "-f", `{{if or (not .Standard) (eq .Name "testing")}}{{.ImportPath}}{{end}}`, "./clientkit")
		list.Dir = root
		Expect(list.Output()).To(BeEquivalentTo("github.com/onceproof/onceproof/clientkit\n"))
	})
})
