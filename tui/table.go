package tui

import (
	"slices"

	"github.com/cachescope/cachescope/internal/text/human"
)

// A column says how to draw one field of a table's rows.
type column[T any] struct {
	title string
	// cells is the least width. What is left over is shared among the columns in proportion to grow.
	cells, grow int
	numeric     bool
	// from is the narrowest table that has room for the column.
	from int
	draw func(row T, cells int) line
}

// A table is columns that have been fitted to a width.
type table[T any] []column[T]

const columnGap = 2

// newTable fits columns to a width. A numeric one is widened for the given rows, so that no number is cut.
func newTable[T any](cells int, rows []T, columns ...column[T]) table[T] {
	columns = slices.DeleteFunc(columns, func(c column[T]) bool { return c.from > cells })
	spare, shares := cells+columnGap, 0
	for i := range columns {
		c := &columns[i]
		if c.numeric {
			for _, row := range rows {
				c.cells = max(c.cells, c.draw(row, c.cells).width())
			}
		}
		spare, shares = spare-c.cells-columnGap, shares+c.grow
	}
	for i, c := range columns {
		if c.grow > 0 {
			more := spare * c.grow / shares
			columns[i].cells, spare, shares = max(1, c.cells+more), spare-more, shares-c.grow
		}
	}
	return columns
}

func (t table[T]) line(cell func(column[T]) line) line {
	var l line
	for i, c := range t {
		if i > 0 {
			l = append(l, space(columnGap)...)
		}
		if c.numeric {
			l = append(l, cell(c).right(c.cells)...)
		} else {
			l = append(l, cell(c).left(c.cells)...)
		}
	}
	return l
}

// heading marks the column that the rows are sorted by.
func (t table[T]) heading(sortedBy string) line {
	return t.line(func(c column[T]) line {
		if c.title == sortedBy {
			return text(plain, c.title+"▾")
		}
		return text(muted, c.title)
	})
}

func (t table[T]) row(row T) line {
	return t.line(func(c column[T]) line { return c.draw(row, c.cells) })
}

// A list is rows with a cursor, which stays on its row when the rows change.
type list[T any, K comparable] struct {
	rows []T
	key  func(T) K
	// at is the selected row, and top the first on the screen.
	at, top int
	// page is how many rows were last drawn.
	page int
}

func (l *list[T, K]) selected() (row T, ok bool) {
	if len(l.rows) == 0 {
		return row, false
	}
	return l.rows[l.at], true
}

func (l *list[T, K]) moveTo(row int) { l.at = max(0, min(row, len(l.rows)-1)) }

func (l *list[T, K]) move(m motion) { l.moveTo(m.from(l.at, l.page, len(l.rows))) }

func (l *list[T, K]) set(rows []T) {
	was, had := l.selected()
	before := l.at
	l.rows = rows
	l.moveTo(before)
	if had {
		l.seek(l.key(was))
	}
	l.top += l.at - before
}

// seek selects the row with a key, if there is one. It looks outwards, since rows seldom move far.
func (l *list[T, K]) seek(key K) {
	for distance := range len(l.rows) {
		for _, i := range [...]int{l.at + distance, l.at - distance} {
			if i >= 0 && i < len(l.rows) && l.key(l.rows[i]) == key {
				l.at = i
				return
			}
		}
	}
}

// visible scrolls so that the cursor is among so many rows, and returns them.
func (l *list[T, K]) visible(height int) []T {
	l.page = max(1, height)
	l.top = max(0, l.at-l.page+1, min(l.top, l.at, len(l.rows)-l.page))
	return first(l.page, l.rows[l.top:])
}

func (l *list[T, K]) draw(t table[T], sortedBy string, height int) []line {
	lines := []line{t.heading(sortedBy)}
	for i, row := range l.visible(height - 1) {
		lines = append(lines, t.row(row).asRow(l.top+i == l.at))
	}
	return lines
}

// position says where the cursor is.
func (l *list[T, K]) position() line {
	if len(l.rows) == 0 {
		return nil
	}
	return text(muted, human.Count(l.at+1)+" of "+human.Count(len(l.rows)))
}

// A motion is a move of a cursor: so many rows, pages, and times the whole list.
type motion struct{ rows, pages, ends int }

func (m motion) from(row, page, length int) int { return row + m.rows + m.pages*page + m.ends*length }
