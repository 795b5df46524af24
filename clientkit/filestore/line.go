package filestore

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"

	"github.com/onceproof/onceproof/clientkit"
)

// formatVersion is that of the files this package writes. It reads no newer one.
const formatVersion = 1

// longestLine is far above any event, and bounds what a damaged file can cost.
const longestLine = 1 << 20

var (
	header     = fmt.Appendf(nil, "{\"onceproof_ledger\":%d}\n", formatVersion)
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errNotALedger = errors.New(`it is not a ledger: it does not start with {"onceproof_ledger":1}; check the path`)
)

func checkHeader(line []byte) error {
	var fields struct {
		Version int `json:"onceproof_ledger"`
	}
	if json.Unmarshal(bytes.TrimPrefix(line, []byte("\ufeff")), &fields) != nil || fields.Version < 1 {
		return errNotALedger
	}
	if fields.Version > formatVersion {
		return fmt.Errorf("its format is version %d, and this program reads up to %d; upgrade Onceproof", fields.Version, formatVersion)
	}
	return nil
}

// A line is an event's JSON with a last field that checks all before it.
const (
	crcField  = `,"crc":"`
	crcLength = len(crcField) + 8 + len(`"}`)
)

func appendCRC(to, of []byte) []byte {
	sum := crc32.Checksum(of, castagnoli)
	to = hex.AppendEncode(append(to, crcField...), []byte{byte(sum >> 24), byte(sum >> 16), byte(sum >> 8), byte(sum)})
	return append(to, `"}`...)
}

func encode(event clientkit.Event) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false) // so that grep finds a label as it was typed
	if err := encoder.Encode(event); err != nil {
		return nil, err
	}
	if line.Len()+crcLength >= longestLine {
		return nil, fmt.Errorf("the event is over the limit of %d KiB; shorten its label", longestLine>>10)
	}
	fields := bytes.TrimSuffix(line.Bytes(), []byte("}\n"))
	return append(appendCRC(fields, fields), '\n'), nil
}

// checked returns whether the line has a checksum, and an error if that is wrong.
func checked(line []byte) (bool, error) {
	cut := len(line) - crcLength
	if cut < 0 || !bytes.HasPrefix(line[cut:], []byte(crcField)) {
		return false, nil
	}
	var want [crcLength]byte
	if !bytes.Equal(appendCRC(want[:0], line[:cut]), line[cut:]) {
		return true, errors.New("it does not match its checksum")
	}
	return true, nil
}

// decode reads a line. One with no checksum was mended by hand, and must then
// have no field that an event lacks.
func decode(line []byte) (event clientkit.Event, _ error) {
	summed, err := checked(line)
	if err != nil {
		return event, err
	}
	if summed {
		return event, json.Unmarshal(line, &event)
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&event) != nil || decoder.InputOffset() != int64(len(line)) || event.Key == "" || event.Seq < 1 || event.Type == "" {
		return event, errors.New("it is not an event")
	}
	return event, nil
}

// identify returns a line's key and Seq. Opening a large ledger is mostly this,
// so a line that is as we wrote it is not parsed any further.
func identify(line []byte) (key []byte, seq int, _ error) {
	summed, err := checked(line)
	if err != nil {
		return nil, 0, err
	}
	if rest, ours := bytes.CutPrefix(line, []byte(`{"key":"`)); summed && ours {
		key, rest, _ = bytes.Cut(rest, []byte(`","seq":`))
		digits, _, _ := bytes.Cut(rest, []byte(","))
		if seq, err := strconv.Atoi(string(digits)); err == nil && bytes.IndexByte(key, '\\') < 0 {
			return key, seq, nil
		}
	}
	event, err := decode(line)
	return []byte(event.Key), event.Seq, err
}

// looksLikeHeader reports whether a file's first bytes could start a ledger.
func looksLikeHeader(start []byte) bool {
	return bytes.HasPrefix(header, bytes.TrimPrefix(start, []byte("\ufeff")))
}
