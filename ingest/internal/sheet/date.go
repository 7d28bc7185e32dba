package sheet

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/cachescope/cachescope/ingest/internal/format"
)

// A dateOrder says how to read 01/02/2026. It is empty until the user or the file has told.
type dateOrder string

const (
	dayFirst   dateOrder = "dmy"
	monthFirst dateOrder = "mdy"
)

// ErrDateOrder ends the reading of a file whose dates can all be read in two ways.
var ErrDateOrder = errors.New("no date in the file shows whether the day or the month comes first; " +
	"say which with --date-order dmy or --date-order mdy")

var errDate = errors.New("want a date such as 2026-09-14 or 2026-09-14 13:00")

// Time returns a date or time, in UTC unless the cell names a zone. An empty cell is an error.
func (r *Row) Time(column string) time.Time {
	when, err := r.parseTime(column)
	if err == nil && when.IsZero() {
		err = errDate
	}
	if err != nil {
		r.fail(column, err)
	}
	r.dated = r.dated || err == nil || errors.Is(err, errUndecided)
	return when
}

var spelledDate = sync.OnceValue(func() *regexp.Regexp {
	const part = `(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?`
	return regexp.MustCompile(`^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?` + part + `([-/., ]+)` + part + `[-/., ]+(\d{1,4})\.?` +
		`(?:[t, ]+(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)?)? ?(z|utc|gmt|[-+]\d\d:?\d\d)?$`)
})

func (r *Row) parseTime(column string) (time.Time, error) {
	text := r.Text(column)
	if when, ok := parseISO(text); ok {
		return when, nil
	}
	m := spelledDate().FindStringSubmatch(strings.ToLower(norm.NFKC.String(text)))
	if m == nil {
		return r.numberedTime(column)
	}
	year, month, day, err := r.arrange(column, m[1], m[3], m[4], m[2] == ".")
	if err != nil {
		return time.Time{}, err
	}
	hour, zone := atoi(m[5]), strings.ReplaceAll(m[9], ":", "")
	switch m[8] {
	case "am":
		hour %= 12
	case "pm":
		hour = hour%12 + 12
	}
	if !strings.ContainsAny(zone, "+-") {
		zone = "Z"
	}
	seconds, _ := strconv.ParseFloat(strings.Replace(m[7], ",", ".", 1), 64)
	when, err := format.ParseTime(fmt.Sprintf("%04d-%02d-%02dT%02d:%02d:%06.3f%s", year, month, day, hour, atoi(m[6]), seconds, zone))
	if err != nil {
		return time.Time{}, errDate
	}
	return when, nil
}

// parseISO is the quick way through the spellings of files that no spreadsheet has touched.
func parseISO(text string) (time.Time, bool) {
	layout := time.RFC3339
	if len(text) <= len(time.DateTime) {
		layout = time.DateTime[:len(text)]
	}
	when, err := time.Parse(layout, text)
	return when.UTC(), err == nil && len(text) >= len(time.DateOnly) && when.Year() >= 2015 && when.Year() < 2200
}

// numberedTime reads a spreadsheet's count of days, or Unix time.
func (r *Row) numberedTime(column string) (time.Time, error) {
	const unixEpoch, earliest, latest = 25569, 42005, 109575 // 1970, 2015 and 2200, in days from 1899-12-30
	text := r.Text(column)
	if days, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil && days >= earliest && days < latest {
		return time.Unix(int64(math.Round((days-unixEpoch)*86400)), 0).UTC(), nil
	}
	if r.Rounded(column) {
		return time.Time{}, errors.New("a spreadsheet has dropped its last digits; use the file as it was downloaded")
	}
	when, err := format.ParseTime(strings.ReplaceAll(undecorate(text), ",", ""))
	if err != nil {
		when, err = format.ParseTime(text)
		if err != nil {
			return time.Time{}, errDate
		}
	}
	return when, nil
}

// arrange works out which of a date's three parts is which.
func (r *Row) arrange(column, first, second, third string, dotted bool) (year, month, day int, err error) {
	a, b := atoi(first), atoi(second)
	year = atoi(third)
	if len(third) == 2 {
		year += 2000
	}
	t := r.table
	order := t.order
	switch {
	case len(first) == 4 && a > 0:
		return a, max(b, monthNamed(second)), atoi(third), nil
	case monthNamed(first) > 0:
		return year, monthNamed(first), b, nil
	case monthNamed(second) > 0, a == b:
		return year, max(b, monthNamed(second)), a, nil
	case min(a, b) < 1 || min(a, b) > 12 || max(a, b) > 31:
		return 0, 0, 0, errDate
	case a > 12:
		order = dayFirst
	case b > 12:
		order = monthFirst
	case order != "":
	case !t.final:
		return 0, 0, 0, errUndecided
	case dotted: // no country writes 01.02.2026 for the second of January
		order = dayFirst
	default:
		t.fatal = fmt.Errorf("line %d: %s, and %w", r.line, r.describe(column), ErrDateOrder)
		return 0, 0, 0, t.fatal
	}
	if t.order != "" && t.order != order {
		return 0, 0, 0, fmt.Errorf("that is not in the order %s, which --date-order or an earlier date has set", t.order)
	}
	t.order = order
	if order == dayFirst {
		return year, b, a, nil
	}
	return year, a, b, nil
}

// monthNamed returns the number of the month whose English name begins with text, or 0.
func monthNamed(text string) int {
	for month := time.January; month <= time.December && len(text) >= 3; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), text) {
			return int(month)
		}
	}
	return 0
}

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
