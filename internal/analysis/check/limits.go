package check

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/cachescope/cachescope/internal/text/lazy"
	"github.com/cachescope/cachescope/llm"
)

var limitPattern = lazy.Regexp(`^(\$?) *(\d{1,9}(?:\.\d*)?|\.\d+) *(%?)$`)

// parseLimit reads a number that is not negative, and its unit: "$", "%" or none.
func parseLimit(text string) (number float64, unit string, ok bool) {
	match := limitPattern().FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return 0, "", false
	}
	number, err := strconv.ParseFloat(match[2], 64)
	unit = match[1] + match[3]
	return number, unit, err == nil && len(unit) <= 1 && (unit != "%" || number <= 100)
}

// A WasteLimit is an amount or a share of spend, as a command-line flag. The zero value is no limit.
type WasteLimit struct {
	number float64
	unit   string
}

// Set reads "5", "$5" or "10%".
func (l *WasteLimit) Set(text string) error {
	number, unit, ok := parseLimit(text)
	if !ok {
		return errors.New("want dollars, such as 5 or 0.25, or a share of spend up to 100%, such as 10%")
	}
	*l = WasteLimit{number, unit}
	if unit == "" {
		l.unit = "$"
	}
	return nil
}

// Type names the flag's value in help.
func (*WasteLimit) Type() string { return "LIMIT" }

func (l *WasteLimit) String() string {
	switch number := strconv.FormatFloat(l.number, 'f', -1, 64); l.unit {
	case "$":
		return "$" + number
	case "%":
		return number + "%"
	default:
		return ""
	}
}

// of returns the most waste that is allowed at a given spend.
func (l *WasteLimit) of(spend llm.USD) llm.USD {
	if l.unit == "%" {
		return llm.USD(math.Round(float64(spend) * l.number / 100))
	}
	return llm.USD(math.Round(l.number * float64(llm.Dollar)))
}

// A RateLimit is a share of prompt tokens, as a command-line flag. The zero value is no limit.
type RateLimit struct {
	percent float64
	set     bool
}

// Set reads "80%", "80" or "0.8". A bare number up to 1 is a fraction.
func (l *RateLimit) Set(text string) error {
	number, unit, ok := parseLimit(text)
	if !ok || unit == "$" || number > 100 {
		return errors.New("want a share up to 100%, such as 80% or 0.8")
	}
	if unit == "" && number <= 1 {
		number = math.Round(number*1e8) / 1e6
	}
	*l = RateLimit{number, true}
	return nil
}

// Type names the flag's value in help.
func (*RateLimit) Type() string { return "SHARE" }

func (l *RateLimit) String() string {
	if !l.set {
		return ""
	}
	return strconv.FormatFloat(l.percent, 'f', -1, 64) + "%"
}

func (l *RateLimit) met(read, prompt int64) bool {
	return 100*float64(read) >= l.percent*float64(prompt)
}
