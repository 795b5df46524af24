// Package filestore keeps a ledger in a text file, with one line of JSON for
// each event. Any number of processes on one machine may share the file.
package filestore

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/onceproof/onceproof/clientkit"
)

// longestLockWait ends the wait for a process that was stopped while it wrote.
const longestLockWait = time.Minute

// Store is a [clientkit.Store] in a file.
type Store struct {
	path string

	// locking is held around every use of lock, which keeps other processes out.
	// That is a file of its own, since compaction replaces the ledger.
	locking sync.Mutex
	lock    *flock.Flock

	mu    sync.RWMutex
	index *index // nil once closed
	// writing is set while this process has the lock and has caught up, so that
	// the index is known to be current without a look at the file.
	writing bool

	queue queue
}

// Open opens the ledger at path, and creates it, for its owner only, if there is
// none. The folder must exist.
func Open(path string) (*Store, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		file.Close()
		return open(path, always)
	}
	if !errors.Is(err, os.ErrExist) {
		return nil, (&Store{path: path}).wrap(err)
	}
	return open(path, ifNeverUsed)
}

// OpenExisting is [Open] for tools that must not make a ledger out of a typo.
func OpenExisting(path string) (*Store, error) { return open(path, never) }

// whenNew says when an empty file is a new ledger, and not one that was emptied.
type whenNew int

const (
	never whenNew = iota
	ifNeverUsed
	always
)

func open(path string, isNew whenNew) (*Store, error) {
	s := &Store{path: path}
	x, err := openIndex(path)
	if err != nil {
		return nil, s.wrap(err)
	}
	s.index, s.queue.changed.L = x, &s.queue.mu
	if err := s.load(isNew); err != nil {
		s.Close()
		return nil, s.wrap(err)
	}
	return s, nil
}

func (s *Store) load(isNew whenNew) error {
	// Somebody else's file must not get a lock file beside it.
	var start [16]byte
	if n, _ := s.index.file.ReadAt(start[:], 0); !looksLikeHeader(start[:n]) {
		return errNotALedger
	}
	// Every name for the file must lead to the same lock.
	path, err := filepath.EvalSymlinks(s.path)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return err
	}
	s.path, s.lock = path, flock.New(path+".lock", flock.SetPermissions(0o600))
	return s.locked(func() error {
		if s.index.lineCount > 0 {
			return nil
		}
		if lock, err := os.Stat(s.lock.Path()); isNew == never || isNew == ifNeverUsed && (err != nil || lock.Size() > 0) {
			return errors.New("it is empty. If it held records, restore it from a backup, or their actions will be sent again; to start afresh, delete it")
		}
		if err := s.index.file.Chmod(0o600); err != nil && !errors.Is(err, os.ErrPermission) {
			return err
		}
		if err := s.write([][]byte{header}); err != nil {
			return err
		}
		// A lock file that is not empty says that the ledger beside it has been used.
		_ = os.Truncate(s.lock.Path(), 1) // it is only a second line of defence
		return syncFolder(path)
	})
}

// Close releases the file. Every event that Append accepted is already on disk.
func (s *Store) Close() error {
	s.locking.Lock()
	defer s.locking.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	x := s.index
	if s.index = nil; x == nil {
		return nil
	}
	return x.file.Close()
}

func (s *Store) wrap(err error) error {
	if err == nil || errors.Is(err, clientkit.ErrStale) {
		return err
	}
	if cause, ok := errors.AsType[*os.PathError](err); ok && cause.Path == s.path {
		err = cause.Err
	}
	return fmt.Errorf("ledger %s: %w", s.path, err)
}

// locked calls do with other processes kept out, and the index current.
func (s *Store) locked(do func() error) error {
	s.locking.Lock()
	defer s.locking.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), longestLockWait)
	defer cancel()
	if _, err := s.lock.TryLockContext(ctx, 500*time.Microsecond); ctx.Err() != nil && err != nil {
		return fmt.Errorf("another process has held its lock for %s", longestLockWait)
	} else if err != nil {
		return err
	}
	defer s.lock.Unlock() //nolint:errcheck // closing the lock's file frees it in any case

	s.mu.Lock()
	err := s.catchUp()
	s.writing = err == nil
	s.mu.Unlock()
	if err != nil {
		return err
	}
	defer func() {
		s.mu.Lock()
		s.writing = false
		s.mu.Unlock()
	}()
	return do()
}

// catchUp needs both the lock and s.mu.
func (s *Store) catchUp() error {
	if s.index == nil {
		return os.ErrClosed
	}
	info, err := os.Stat(s.path)
	if err != nil {
		return err
	}
	if os.SameFile(info, s.index.info) {
		return s.index.catchUp(info.Size())
	}
	// Another process has compacted it.
	next, err := openIndex(s.path)
	if err != nil {
		return err
	}
	if err = next.catchUp(next.info.Size()); err == nil && !next.covers(s.index) {
		err = errors.New("it was replaced by a file that lacks some of its records; put the right one back")
	}
	if err != nil {
		next.file.Close()
		return err
	}
	s.index.file.Close()
	s.index = next
	return nil
}

// read calls do with an index that holds every event appended before the call.
func (s *Store) read(do func(*index) error) error {
	s.mu.RLock()
	if x := s.index; x != nil {
		current := s.writing
		if !current {
			info, err := os.Stat(s.path)
			current = err == nil && info.Size() == x.end && os.SameFile(info, x.info)
		}
		if current {
			defer s.mu.RUnlock()
			return s.wrap(do(x))
		}
	}
	s.mu.RUnlock()
	return s.wrap(s.locked(func() error { return do(s.index) }))
}

// Events implements [clientkit.Store].
func (s *Store) Events(_ context.Context, key string) (events []clientkit.Event, _ error) {
	err := s.read(func(x *index) (err error) {
		events, err = x.events(key)
		return err
	})
	return events, err
}

// All implements [clientkit.Store]. Keys come in order of first use.
func (s *Store) All(ctx context.Context) iter.Seq2[[]clientkit.Event, error] {
	const chunk = 256
	return func(yield func([]clientkit.Event, error) bool) {
		// Compaction keeps the order, so a place in it stays good.
		for from := 0; ; from += chunk {
			var records [][]clientkit.Event
			err := s.read(func(x *index) error {
				for _, entry := range x.keys[min(from, len(x.keys)):min(from+chunk, len(x.keys))] {
					events, err := x.events(entry.key)
					if err != nil {
						return err
					}
					records = append(records, events)
				}
				return ctx.Err()
			})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, events := range records {
				if !yield(events, nil) {
					return
				}
			}
			if len(records) < chunk {
				return
			}
		}
	}
}
