package sqlstore_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	_ "modernc.org/sqlite"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/clientkit/sqlstore"
	"github.com/onceproof/onceproof/clientkit/storetest"
)

func TestSQLStore(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "sqlstore")
}

// PostgreSQL needs a server, so its specs are in the e2e module.
var _ = Describe("a ledger in SQLite", func() {
	ctx := context.Background()
	var path string
	BeforeEach(func() { path = filepath.Join(GinkgoT().TempDir(), "app.db") })
	connect := func() *sql.DB {
		db, err := sql.Open("sqlite", path)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(db.Close)
		return db
	}

	for _, check := range storetest.Checks() {
		It("conforms: "+check.Name, func() {
			Expect(check.Run(ctx, func() (clientkit.Store, error) { return sqlstore.Open(ctx, connect(), sqlstore.SQLite) })).To(Succeed())
		})
	}

	It("holds no connection, and so no transaction, during a request", func() {
		db := connect()
		store, err := sqlstore.Open(ctx, db, sqlstore.SQLite)
		Expect(err).NotTo(HaveOccurred())
		inUse := -1
		sender := &clientkit.Sender{Ledger: &clientkit.Ledger{Store: store}, Destination: "posts", Send: func(context.Context, string, []byte) (string, error) {
			inUse = db.Stats().InUse
			return "p1", nil
		}}
		Expect(sender.Do(ctx, clientkit.Action{Key: "k"})).To(HaveField("State", clientkit.Succeeded))
		Expect(inUse).To(BeZero())
	})

	It("refuses a newer format, a missing event, and a database with no ledger", func() {
		db := connect()
		Expect(sqlstore.OpenExisting(ctx, db, sqlstore.SQLite)).Error().To(MatchError(ContainSubstring("holds no ledger")))
		store, err := sqlstore.Open(ctx, db, sqlstore.SQLite)
		Expect(err).NotTo(HaveOccurred())
		Expect(db.Exec(`INSERT INTO onceproof_events VALUES ('k', 2, '{"key": "k", "seq": 2}')`)).Error().NotTo(HaveOccurred())
		Expect(store.Events(ctx, "k")).Error().To(MatchError(ContainSubstring(`event 1 of "k" is damaged or missing`)))
		Expect(db.Exec(`INSERT INTO onceproof_format VALUES (2)`)).Error().NotTo(HaveOccurred())
		Expect(sqlstore.Open(ctx, db, sqlstore.SQLite)).Error().To(MatchError(ContainSubstring("version 2, and this program reads up to 1")))
	})
})
