package filestore

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/onceproof/onceproof/clientkit"
)

// index says where in one file each key's lines are. Events stay on disk.
type index struct {
	file *os.File
	info os.FileInfo // tells this file from one that has replaced it
	size int64       // at the last look
	// end is where the last whole line ends, and lineCount how many lines that is.
	end       int64
	lineCount int
	// unterminated is whether that line lacks its newline, as some editors leave it.
	unterminated bool

	places map[string]int32 // into keys
	keys   []keyEntry       // in order of first use
	lines  []span
}

type keyEntry struct {
	key      string
	lastLine int32 // into lines
	seq      int32
}

type span struct {
	offset   int64
	length   int32
	previous int32 // the same key's line before, or -1
}

func openIndex(path string) (*index, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errNotALedger
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &index{file: file, info: info, places: make(map[string]int32, info.Size()/512)}, nil
}

func (x *index) lastSeq(key string) int {
	if place, known := x.places[key]; known {
		return int(x.keys[place].seq)
	}
	return 0
}

// catchUp reads what has been appended. A last line that is not whole was torn
// by a crash before anyone relied on it, and is passed over.
func (x *index) catchUp(size int64) error {
	if size < x.end {
		return errors.New("it has become shorter, so records are missing; restore it from a backup")
	}
	if x.size = size; size == x.end {
		return nil
	}
	reader := bufio.NewReaderSize(io.NewSectionReader(x.file, x.end, size-x.end), int(min(size-x.end+1, longestLine)))
	for x.end < size {
		line, err := reader.ReadSlice('\n')
		last := errors.Is(err, io.EOF)
		if errors.Is(err, bufio.ErrBufferFull) {
			return x.damage(errors.New("it is too long to be an event"))
		} else if err != nil && !last {
			return err
		}
		if whole := bytes.TrimRight(line, "\x00"); last && len(whole) > 0 {
			line = whole // a crash can leave zeros where the rest should be
		}
		if err := x.addLine(line); err != nil {
			if last && x.torn(line) {
				return nil
			}
			return x.damage(err)
		}
		if last {
			break
		}
	}
	return nil
}

// torn reports whether the file's unterminated end is less than a line. A whole
// line that is wrong is damage, even there.
func (x *index) torn(line []byte) bool {
	if x.lineCount == 0 {
		return bytes.HasPrefix(header, line)
	}
	_, afterField, _ := bytes.Cut(line, []byte(crcField))
	return len(crcField)+len(afterField) < crcLength && !json.Valid(line)
}

func (x *index) damage(cause error) error {
	if x.lineCount == 0 {
		return cause
	}
	return fmt.Errorf("line %d is damaged: %w. Restore the file from a backup, or mend the line and remove its \"crc\" field", x.lineCount+1, cause)
}

// addLine indexes the line that starts at x.end.
func (x *index) addLine(raw []byte) error {
	switch line := bytes.TrimRight(raw, " \t\r\n"); {
	case x.lineCount == 0:
		if err := checkHeader(line); err != nil {
			return err
		}
	case len(line) > 0:
		if err := x.addEvent(line); err != nil {
			return err
		}
	case x.unterminated:
		x.lineCount-- // this is the newline that the line before lacked
	}
	x.end, x.lineCount, x.unterminated = x.end+int64(len(raw)), x.lineCount+1, raw[len(raw)-1] != '\n'
	return nil
}

func (x *index) addEvent(line []byte) error {
	key, seq, err := identify(line)
	if err != nil {
		return err
	}
	place, known := x.places[string(key)]
	entry := keyEntry{lastLine: -1}
	if known {
		entry = x.keys[place]
	}
	if seq != int(entry.seq)+1 {
		if event, _ := decode(line); known || !event.IsSummary() {
			return fmt.Errorf("it is event %d of %q, and event %d should come next, so a line is missing or repeated", seq, key, entry.seq+1)
		}
	}
	x.lines = append(x.lines, span{x.end, int32(len(line)), entry.lastLine})
	entry.lastLine, entry.seq = int32(len(x.lines)-1), int32(seq)
	if known {
		x.keys[place] = entry
		return nil
	}
	entry.key = string(key)
	x.places[entry.key], x.keys = int32(len(x.keys)), append(x.keys, entry)
	return nil
}

func (x *index) events(key string) (events []clientkit.Event, _ error) {
	place, known := x.places[key]
	if !known {
		return nil, nil
	}
	for i := x.keys[place].lastLine; i >= 0; i = x.lines[i].previous {
		line := make([]byte, x.lines[i].length)
		if _, err := x.file.ReadAt(line, x.lines[i].offset); err != nil {
			return nil, err
		}
		event, err := decode(line)
		if err != nil || event.Key != key {
			return nil, fmt.Errorf("the line at byte %d was changed while the ledger was open; open it again to learn which", x.lines[i].offset)
		}
		events = append(events, event)
	}
	slices.Reverse(events)
	return events, nil
}

// covers reports whether x knows at least as much of every key as old does.
func (x *index) covers(old *index) bool {
	return x.lineCount > 0 && !slices.ContainsFunc(old.keys, func(e keyEntry) bool { return x.lastSeq(e.key) < int(e.seq) })
}
