package process

import (
	"bytes"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/onceproof/onceproof/scenarios/play"
)

// libraryVariable names libfaketime where it is not in a usual place.
const libraryVariable = "SIMULATE_LIBFAKETIME"

// faketime moves the clock of an unmodified program, by preloading libfaketime.
type faketime struct {
	library string
	// works is set once the job has been seen to run under the library.
	works atomic.Bool
}

func findFaketime() (*faketime, error) {
	if runtime.GOOS != "linux" {
		return nil, &play.ClockError{Reason: "libfaketime is used on Linux only"}
	}
	// The variant that locks is the one that is safe in a job with threads.
	patterns := []string{"/usr/lib/*/faketime/libfaketimeMT.so.1", "/usr/lib*/*faketime/libfaketimeMT.so.1", "/usr/local/lib/faketime/libfaketimeMT.so.1"}
	if path := os.Getenv(libraryVariable); path != "" {
		patterns = []string{path}
	}
	for _, pattern := range patterns {
		if paths, _ := filepath.Glob(pattern); len(paths) > 0 {
			library, err := filepath.Abs(paths[0])
			return &faketime{library: library}, err
		}
	}
	return nil, &play.ClockError{Reason: "libfaketime was not found (install it with 'apt-get install faketime', or set " + libraryVariable + " to its path)"}
}

// shifted is what a stage keeps track of under libfaketime.
type shifted struct {
	mu       sync.Mutex
	sessions []int // the process ids of the copies that are running
	err      error
	stamped  map[string]time.Time
}

// shift adds what puts a starting copy on the stage's clock.
func (s *stage) shift(env []string) []string {
	if s.host.faketime == nil {
		return env
	}
	s.restamp()
	preload := ""
	for _, pair := range env {
		if others, found := strings.CutPrefix(pair, "LD_PRELOAD="); found {
			preload = others
		}
	}
	// Whole numbers only: the library reads fractions in the job's locale.
	ahead := int64(s.Now().Sub(time.Now().Round(0)).Seconds())
	return append(env,
		"LD_PRELOAD="+strings.TrimSpace(preload+" "+s.host.faketime.library),
		fmt.Sprintf("FAKETIME=%+d x%d", ahead, int(s.speed)),
		"FAKETIME_DONT_FAKE_MONOTONIC=0", // timers run on that clock
		"NO_FAKE_STAT=1",                 // see restamp
	)
}

// restamp gives each file that the job has just written the time on the job's
// clock. The kernel stamps real time, by which a fresh lock file would look as
// old as all the gaps so far.
func (s *stage) restamp() {
	if s.host.faketime == nil {
		return
	}
	s.shifted.mu.Lock()
	defer s.shifted.mu.Unlock()
	if s.shifted.stamped == nil {
		s.shifted.stamped = map[string]time.Time{}
	}
	// Files come and go while the job runs, so errors are expected and skipped.
	_ = filepath.WalkDir(s.stateDir(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return nil
		}
		if info, err := entry.Info(); err == nil && !info.ModTime().Equal(s.shifted.stamped[path]) {
			if stamp, written := s.at(info.ModTime()); written && os.Chtimes(path, time.Time{}, stamp) == nil {
				s.shifted.stamped[path] = stamp
			}
		}
		return nil
	})
}

// launch starts a copy, and knows of it before its first request can be inspected.
func (s *stage) launch(cmd *exec.Cmd) error {
	s.shifted.mu.Lock()
	defer s.shifted.mu.Unlock()
	err := cmd.Start()
	if err == nil {
		s.shifted.sessions = append(s.shifted.sessions, cmd.Process.Pid)
	}
	return err
}

func (s *stage) copyEnded(pid int) {
	if s.host.faketime == nil {
		return
	}
	// The library shares its start time through these, and leaves them behind
	// when the process is killed or replaces itself.
	os.Remove(fmt.Sprintf("/dev/shm/faketime_shm_%d", pid))
	os.Remove(fmt.Sprintf("/dev/shm/sem.faketime_sem_%d", pid))
	s.restamp() // the other copy of an overlap is about to go on
}

func (s *stage) clockError() error {
	s.shifted.mu.Lock()
	defer s.shifted.mu.Unlock()
	return s.shifted.err
}

// inspect looks at the job's processes while it has a request open. Jumping the
// provider's clock without the job's would blame the job for expired keys.
func (s *stage) inspect() {
	f := s.host.faketime
	if f == nil || f.works.Load() {
		return
	}
	s.shifted.mu.Lock()
	defer s.shifted.mu.Unlock()
	if s.shifted.err != nil {
		return
	}
	// A process that is still loading has not mapped the library yet, so a bad
	// sign counts only if it lasts.
	for range 5 {
		if s.shifted.err = followsLibrary(s.shifted.sessions); s.shifted.err == nil {
			f.works.Store(true)
			return
		}
		time.Sleep(40 * time.Millisecond)
	}
}

// followsLibrary returns why some process in the sessions keeps real time, if one does.
func followsLibrary(sessions []int) error {
	err := error(&play.ClockError{Reason: "its requests come from a process that the harness did not start"})
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if !slices.Contains(sessions, sessionOf(dir)) {
			continue
		}
		maps, _ := os.ReadFile(dir + "/maps")
		if len(maps) == 0 {
			continue // it has just ended
		}
		program, _ := os.Readlink(dir + "/exe")
		if _, err := buildinfo.ReadFile(dir + "/exe"); err == nil {
			return &play.ClockError{Reason: filepath.Base(program) + " is a Go program, which ignores libfaketime"}
		}
		if !bytes.Contains(maps, []byte("libfaketime")) {
			return &play.ClockError{Reason: filepath.Base(program) + " runs without libfaketime, being static or started with a clean environment"}
		}
		err = nil
	}
	return err
}

// sessionOf reads a process's session id from its folder in /proc, or returns 0.
func sessionOf(dir string) int {
	stat, _ := os.ReadFile(dir + "/stat")
	// The name comes second, in brackets, and may hold anything.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 4 {
		return 0
	}
	session, _ := strconv.Atoi(string(fields[3]))
	return session
}
