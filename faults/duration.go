package faults

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a span of time that reads and prints as people write one: 90s,
// 6h, 1d12h.
type Duration time.Duration

// Units of Duration.
const (
	Second = Duration(time.Second)
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

// longestDuration keeps the sum of a plan's gaps far from overflow.
const longestDuration = 400 * Day

var durationForm = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?)d)?(.*)$`)

// ParseDuration reads Go's form of a duration, with "d" for days as well, in
// any letter case and with any spaces.
func ParseDuration(text string) (Duration, error) {
	parts := durationForm.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(text), "")))
	days, _ := strconv.ParseFloat(parts[1], 64) // zero when there is no day part
	if parts[1] != "" && parts[2] == "" {
		parts[2] = "0"
	}
	rest, err := time.ParseDuration(parts[2])
	if err != nil || rest < 0 {
		return 0, fmt.Errorf("%q is not a length of time; write a number and a unit, such as 90s, 20m, 6h or 2d", text)
	}
	total := days*float64(Day) + float64(rest)
	if total > float64(longestDuration) {
		return 0, fmt.Errorf("%q is too long; the most is %s", text, longestDuration)
	}
	return Duration(days*float64(Day)) + Duration(rest), nil
}

// Std converts d for the time package.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string {
	days := ""
	// Hours are easier to compare with a 24-hour promise than "1d1h" is.
	if d >= 2*Day {
		days, d = fmt.Sprintf("%dd", d/Day), d%Day
		if d == 0 {
			return days
		}
	}
	text := d.Std().String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return days + text
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}
