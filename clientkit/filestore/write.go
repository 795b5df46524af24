package filestore

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/onceproof/onceproof/clientkit"
)

// queue gathers the events that arrive while a write is under way, so that they
// share the next fsync.
type queue struct {
	mu      sync.Mutex
	changed sync.Cond
	waiting []*entry
	busy    bool
}

type entry struct {
	key  string
	seq  int
	line []byte
	done bool
	err  error
}

// Append implements [clientkit.Store]. Once it has begun it ignores ctx, since
// giving up would leave unknown whether the event was stored.
func (s *Store) Append(ctx context.Context, event clientkit.Event) error {
	line, err := encode(event)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	e, q := &entry{key: event.Key, seq: event.Seq, line: line}, &s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, e)
	for q.busy && !e.done {
		q.changed.Wait()
	}
	if !e.done {
		batch := q.waiting
		q.waiting, q.busy = nil, true
		q.mu.Unlock()
		err := s.locked(func() error { return s.commit(batch) })
		q.mu.Lock()
		for _, e := range batch {
			if e.done = true; e.err == nil {
				e.err = err
			}
		}
		q.busy = false
		q.changed.Broadcast()
	}
	return s.wrap(e.err)
}

func (s *Store) commit(batch []*entry) error {
	var lines [][]byte
	accepted := make(map[string]int, len(batch))
	for _, e := range batch {
		if e.seq != max(accepted[e.key], s.index.lastSeq(e.key))+1 {
			e.err = clientkit.ErrStale
			continue
		}
		accepted[e.key], lines = e.seq, append(lines, e.line)
	}
	if len(lines) == 0 {
		return nil
	}
	return s.write(lines)
}

// write appends lines durably, or leaves the file as it was. It needs the lock.
func (s *Store) write(lines [][]byte) error {
	x := s.index
	if x.unterminated {
		lines = append([][]byte{{'\n'}}, lines...)
	}
	var err error
	if x.size > x.end {
		err = x.file.Truncate(x.end) // a torn line goes
	}
	if err == nil {
		_, err = x.file.WriteAt(bytes.Join(lines, nil), x.end)
	}
	if err == nil {
		err = x.file.Sync()
	}
	if err != nil {
		// If this fails too, what is left is a torn line, or an intent that makes
		// its action uncertain. Both are safe.
		_ = x.file.Truncate(x.end)
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, line := range lines {
		if err := x.addLine(line); err != nil {
			return err
		}
	}
	return nil
}

// Compact rewrites the file with one line for each action that was settled
// before the given time. It drops those actions' attempts, and never forgets
// that a key was used. Other processes wait meanwhile, and then go on.
func (s *Store) Compact(ctx context.Context, settledBefore time.Time) error {
	return s.wrap(s.locked(func() error {
		draft := s.path + ".compacting"
		defer os.Remove(draft) // gone already, if all went well
		if err := s.writeCompacted(ctx, draft, settledBefore); err != nil {
			return err
		}
		if err := os.Rename(draft, s.path); err != nil {
			return err
		}
		if err := syncFolder(s.path); err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.catchUp()
	}))
}

func (s *Store) writeCompacted(ctx context.Context, path string, settledBefore time.Time) error {
	os.Remove(path) // left by a crash
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := sameAccess(file, s.index.file); err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	_, _ = out.Write(header) // a bufio.Writer keeps its first error for Flush
	for _, entry := range s.index.keys {
		events, err := s.index.events(entry.key)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if summary, settled := clientkit.Summarize(events, settledBefore); settled {
			events = []clientkit.Event{summary}
		}
		for _, event := range events {
			line, err := encode(event)
			if err != nil {
				return err
			}
			_, _ = out.Write(line)
		}
	}
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}

// syncFolder makes a file's name as durable as its contents.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // where a folder cannot be synced
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
