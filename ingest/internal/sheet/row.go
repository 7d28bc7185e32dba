package sheet

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/cachescope/cachescope/internal/text/human"
)

// A Row is one row of a table. Its methods take a column's name, give the zero value for a cell
// that is missing or cannot be read, and keep the first error for Err.
type Row struct {
	table  *table
	header *header
	line   int
	cells  []string
	err    error
	dated  bool // a date was read, so this is no row of sums
}

// Err returns the first error. It names the column.
func (r *Row) Err() error { return r.err }

// Section counts the headers that were repeated above the row. Each begins another export.
func (r *Row) Section() int { return r.header.section }

// Has reports whether the table has a column.
func (r *Row) Has(column string) bool { return r.header.index(column) >= 0 }

// Text returns a cell, or "" for the signs of "not applicable". It keeps the whole line in memory.
func (r *Row) Text(column string) string {
	i := r.header.index(column)
	if i < 0 || i >= len(r.cells) || r.cells[i] == "--" || r.cells[i] == "-" {
		return ""
	}
	return r.cells[i]
}

// Name returns a cell whose value recurs, such as a model, in memory shared by all its rows.
func (r *Row) Name(column string) string {
	return intern(r.table.names, r.Text(column), norm.NFC.String)
}

// Keyword is Name in lower case.
func (r *Row) Keyword(column string) string {
	return intern(r.table.keywords, r.Text(column), func(text string) string {
		return strings.TrimSuffix(strings.ToLower(norm.NFKC.String(text)), ".")
	})
}

func intern(known map[string]string, text string, respell func(string) string) string {
	const most = 1 << 16
	name, ok := known[text]
	if !ok {
		text = strings.Clone(text)
		name = respell(text)
		if len(known) < most {
			known[text] = name
		}
	}
	return name
}

func (r *Row) checkWidth() error {
	width := len(r.header.names)
	if len(r.cells) < r.header.needed || (len(r.cells) > width && !isBlank(r.cells[width:])) {
		return fmt.Errorf("the row has %s, and the header %d", human.Plural(len(r.cells), "cell"), width)
	}
	return nil
}

// fail records what is wrong with a cell. A plain error outranks a wait for evidence.
func (r *Row) fail(column string, err error) {
	if r.err == nil || (errors.Is(r.err, errUndecided) && !errors.Is(err, errUndecided)) {
		r.err = fmt.Errorf("%s: %w", r.describe(column), err)
	}
}

func (r *Row) describe(column string) string {
	const shownRunes = 40
	return fmt.Sprintf("%s is %.*q", r.header.spelling(column), shownRunes, r.Text(column))
}

// noteOnce tells the user about a cell, the first time that the file gives this reason.
func (r *Row) noteOnce(column, reason string) {
	if t := r.table; !t.noted[reason] {
		t.noted[reason] = true
		t.env.Note(fmt.Sprintf("%s: %s: %s", t.env.At, r.describe(column), reason))
	}
}
