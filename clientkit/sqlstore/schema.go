package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// Dialect is a kind of database.
type Dialect string

// The dialects.
const (
	SQLite     Dialect = "SQLite"
	PostgreSQL Dialect = "PostgreSQL"
)

// formatVersion is that of the tables this package makes. It reads no newer one.
const formatVersion = 1

// Open returns the ledger in db, and creates its tables if there are none.
func Open(ctx context.Context, db *sql.DB, dialect Dialect) (*Store, error) {
	return open(ctx, db, dialect, true)
}

// OpenExisting is [Open] for tools that must not make a ledger out of a typo.
func OpenExisting(ctx context.Context, db *sql.DB, dialect Dialect) (*Store, error) {
	return open(ctx, db, dialect, false)
}

func open(ctx context.Context, db *sql.DB, dialect Dialect, create bool) (*Store, error) {
	if dialect != SQLite && dialect != PostgreSQL {
		return nil, fmt.Errorf("there is no dialect %q; use sqlstore.SQLite or sqlstore.PostgreSQL", dialect)
	}
	s := &Store{db: db, dialect: dialect}
	err := s.use(ctx, func(conn *sql.Conn) error {
		if err := dialect.checkDurable(ctx, conn); err != nil {
			return err
		}
		// Looking first lets a role that may not create tables use existing ones.
		exists, err := dialect.hasTables(ctx, conn)
		switch {
		case err != nil:
		case !exists && create:
			err = dialect.createTables(ctx, conn)
		case !exists:
			err = errors.New("this database has no table onceproof_format, so it holds no ledger; check its name")
		}
		if err != nil {
			return err
		}
		return checkVersion(ctx, conn)
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func checkVersion(ctx context.Context, conn *sql.Conn) error {
	var version int
	if err := conn.QueryRowContext(ctx, `SELECT MAX(version) FROM onceproof_format`).Scan(&version); err != nil {
		return fmt.Errorf("read its format version: %w", err)
	}
	if version > formatVersion {
		return fmt.Errorf("its format is version %d, and this program reads up to %d; upgrade Onceproof", version, formatVersion)
	}
	return nil
}

func (d Dialect) hasTables(ctx context.Context, conn *sql.Conn) (exists bool, _ error) {
	query := `SELECT to_regclass('onceproof_format') IS NOT NULL`
	if d == SQLite {
		query = `SELECT COUNT(*) > 0 FROM sqlite_master WHERE name = 'onceproof_format'`
	}
	err := conn.QueryRowContext(ctx, query).Scan(&exists)
	return exists, err
}

func (d Dialect) createTables(ctx context.Context, conn *sql.Conn) (err error) {
	// Replicas that start together take turns.
	statements, collation, layout := []string{`BEGIN`, `SELECT pg_advisory_xact_lock(7061263)`}, ` COLLATE "C"`, ""
	if d == SQLite {
		statements, collation, layout = []string{`BEGIN IMMEDIATE`}, "", " WITHOUT ROWID"
	}
	for _, statement := range append(statements,
		`CREATE TABLE IF NOT EXISTS onceproof_events (action_key TEXT`+collation+` NOT NULL, seq INTEGER NOT NULL, event TEXT NOT NULL,
			PRIMARY KEY (action_key, seq))`+layout,
		`CREATE TABLE IF NOT EXISTS onceproof_format (version INTEGER PRIMARY KEY)`,
		fmt.Sprintf(`INSERT INTO onceproof_format VALUES (%d) ON CONFLICT DO NOTHING`, formatVersion),
		`COMMIT`,
	) {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			_, _ = conn.ExecContext(context.WithoutCancel(ctx), `ROLLBACK`) // the first error is the one that matters
			return fmt.Errorf("create its tables: %w", err)
		}
	}
	return nil
}

// checkDurable refuses a server that confirms a write before it is on disk: an
// intent lost in a crash would let the action be sent again.
func (d Dialect) checkDurable(ctx context.Context, conn *sql.Conn) error {
	if d != PostgreSQL {
		return nil
	}
	var setting string
	err := conn.QueryRowContext(ctx, `SHOW synchronous_commit`).Scan(&setting)
	if err == nil && setting == "off" {
		err = errors.New("synchronous_commit is off, so an intent could be lost; add synchronous_commit=on to the connection string")
	}
	return err
}

// prepare makes a SQLite connection wait for other processes, and sync each
// commit. Both are settings of a connection, and drivers' defaults differ.
func (d Dialect) prepare(ctx context.Context, conn *sql.Conn) error {
	if d != SQLite {
		return nil
	}
	// EXTRA also syncs the removal of a rollback journal, which is the commit.
	_, err := conn.ExecContext(ctx, `PRAGMA busy_timeout = 60000; PRAGMA synchronous = EXTRA`)
	return err
}
