// Package stores opens a ledger of any kind, for the specs and their workers.
package stores

import (
	"context"
	"database/sql"
	"io"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	_ "modernc.org/sqlite"             // the driver "sqlite"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/clientkit/filestore"
	"github.com/onceproof/onceproof/clientkit/sqlstore"
)

// Open opens or creates the ledger at a postgres:// URL, in a .db file, or else
// in a file of events.
func Open(ctx context.Context, place string) (clientkit.Store, io.Closer, error) {
	driver, dialect := "sqlite", sqlstore.SQLite
	if strings.HasPrefix(place, "postgres://") {
		driver, dialect = "pgx", sqlstore.PostgreSQL
	} else if !strings.HasSuffix(place, ".db") {
		store, err := filestore.Open(place)
		return store, store, err
	}
	db, err := sql.Open(driver, place)
	if err != nil {
		return nil, nil, err
	}
	store, err := sqlstore.Open(ctx, db, dialect)
	if err != nil {
		db.Close()
		return nil, nil, err
	}
	return store, db, nil
}
