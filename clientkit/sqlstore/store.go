// Package sqlstore keeps a ledger in SQLite or PostgreSQL, through database/sql.
// The caller brings the driver. Each call is one statement, so no transaction is
// ever open while a request is.
package sqlstore

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/onceproof/onceproof/clientkit"
)

// Store is a [clientkit.Store] in two tables: onceproof_events and onceproof_format.
type Store struct {
	db      *sql.DB
	dialect Dialect
}

// The primary key is what lets only one worker add an event.
const insertEvent = `INSERT INTO onceproof_events (action_key, seq, event)
	SELECT CAST($1 AS TEXT), CAST($2 AS INTEGER), CAST($3 AS TEXT)
	WHERE CAST($2 AS INTEGER) = 1
	   OR EXISTS (SELECT 1 FROM onceproof_events WHERE action_key = $1 AND seq = CAST($2 AS INTEGER) - 1)
	ON CONFLICT DO NOTHING`

// Append implements [clientkit.Store].
func (s *Store) Append(ctx context.Context, event clientkit.Event) error {
	text, err := json.Marshal(event)
	if err != nil {
		return err
	}
	return s.use(ctx, func(conn *sql.Conn) error {
		result, err := conn.ExecContext(ctx, insertEvent, event.Key, event.Seq, string(text))
		if err != nil {
			return err
		}
		if added, err := result.RowsAffected(); added == 1 || err != nil {
			return err
		}
		return clientkit.ErrStale
	})
}

// Events implements [clientkit.Store].
func (s *Store) Events(ctx context.Context, key string) ([]clientkit.Event, error) {
	records, err := s.query(ctx, `WHERE action_key = $1`, key)
	if len(records) == 0 {
		return nil, err
	}
	return records[0], nil
}

// All implements [clientkit.Store]. It reads a page of keys at a time, and holds
// no connection while it yields.
func (s *Store) All(ctx context.Context) iter.Seq2[[]clientkit.Event, error] {
	const page = `WHERE action_key IN (SELECT action_key FROM onceproof_events WHERE action_key > $1 AND seq = 1 ORDER BY action_key LIMIT 500)`
	return func(yield func([]clientkit.Event, error) bool) {
		for after := ""; ; {
			records, err := s.query(ctx, page, after)
			if err != nil {
				yield(nil, err)
			}
			for _, events := range records {
				if after = events[0].Key; !yield(events, nil) {
					return
				}
			}
			if len(records) == 0 {
				return
			}
		}
	}
}

// query returns the events of the keys that a WHERE clause of ours picks, by key.
func (s *Store) query(ctx context.Context, where, argument string) (records [][]clientkit.Event, _ error) {
	err := s.use(ctx, func(conn *sql.Conn) error {
		rows, err := conn.QueryContext(ctx, `SELECT action_key, seq, event FROM onceproof_events `+where+` ORDER BY action_key, seq`, argument)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var key string
			var seq int
			var text []byte
			var event clientkit.Event
			if err := rows.Scan(&key, &seq, &text); err != nil {
				return err
			}
			if n := len(records); n == 0 || records[n-1][0].Key != key {
				records = append(records, nil)
			}
			events := &records[len(records)-1]
			if json.Unmarshal(text, &event) != nil || event.Key != key || event.Seq != seq || seq != len(*events)+1 {
				return fmt.Errorf("event %d of %q is damaged or missing; restore onceproof_events from a backup", len(*events)+1, key)
			}
			*events = append(*events, event)
		}
		return rows.Err()
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

// use calls do with a connection that is fit for a ledger.
func (s *Store) use(ctx context.Context, do func(*sql.Conn) error) error {
	conn, err := s.db.Conn(ctx)
	if err == nil {
		defer conn.Close()
		err = s.dialect.prepare(ctx, conn)
	}
	if err == nil {
		err = do(conn)
	}
	if err != nil && !errors.Is(err, clientkit.ErrStale) {
		return fmt.Errorf("%s ledger: %w", s.dialect, err)
	}
	return err
}
