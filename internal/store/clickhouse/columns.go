package clickhouse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/provider"
	"github.com/cachescope/cachescope/internal/replay"
	"github.com/cachescope/cachescope/internal/store"
	"github.com/cachescope/cachescope/internal/tally"
)

// A callColumn is a column of stored_calls, with its value in a row.
type callColumn struct {
	name  string
	value func(*store.CallRow) any
	// kind is the type of a column that a migration adds unasked, and empty if a script creates it.
	kind string
	// filled reports whether a row's value differs from the zero that the server puts in a column
	// which an insert leaves out. It is nil for a column that is always sent.
	filled func(*store.CallRow) bool
}

// scalarColumn returns a column that is sent only if a row needs it.
func scalarColumn[T comparable](name, kind string, value func(*store.CallRow) T) callColumn {
	var zero T
	return callColumn{
		name: name, kind: kind,
		value:  func(row *store.CallRow) any { return value(row) },
		filled: func(row *store.CallRow) bool { return value(row) != zero },
	}
}

// callColumns lists every column of stored_calls that a call's row fills, but for its stamp.
var callColumns = slices.Concat(ownColumns(), derivedColumns())

// ownColumns returns those that SQLite's tables lack, which are mostly for the views.
func ownColumns() []callColumn {
	type row = *store.CallRow
	column := func(name string, value func(row) any) callColumn { return callColumn{name: name, value: value} }
	word := func(name string, value func(row) string) callColumn { return scalarColumn(name, "", value) }
	type share = *store.ShareRow
	text := func(name string, value func(share) string) callColumn {
		return shareColumn(name, "", func(_ row, s share) string { return value(s) })
	}
	return []callColumn{
		column("time", func(r row) any { return instant(r.Time) }),
		column("id", func(r row) any { return uint64(r.ID) }),
		column("digest", func(r row) any { return uint64(r.Digest) }),
		column("fragment", func(r row) any { return r.Turn.Call.Fragment }),
		column("record", func(r row) any { return r.Record }),
		column("key", func(r row) any { return r.Turn.Call.Key }),
		column("revision", func(r row) any { return uint32(r.Turn.Revision) }),
		column("canonical_model", func(r row) any { return provider.Canonical(r.Turn.Call.Model) }),
		word("user", func(r row) string { return r.Turn.Call.Label("user") }),
		word("trace_id", func(r row) string { return r.Turn.Call.TraceID() }),
		word("excerpt_before", func(r row) string { return r.Excerpt.Before }),
		word("excerpt_after", func(r row) string { return r.Excerpt.After }),
		column("labels", func(r row) any { return r.Labels() }),
		column("billed_by", func(r row) any { return r.Key.Value(tally.Biller) }),
		column("previous", previousKey),
		column("verdict", func(r row) any { return string(r.Turn.Verdict) }),
		word("actor", func(r row) string { return string(r.Turn.Cause.Page().Actor) }),
		word("evidence", func(r row) string { return string(r.Turn.Evidence) }),
		word("place", func(r row) string { return r.Turn.Where }),
		word("detail", func(r row) string { return r.Turn.Detail }),
		column("flags", flagCauses),
		column("missing", func(r row) any { return uint8(r.Turn.Call.Usage.Missing) }),
		column("has_rates", func(r row) any { return r.Turn.Rates != nil }),
		column("both_lifetimes", func(r row) any { return replay.OffersBothLifetimes(r.Turn.Call) }),

		text("finding", func(s share) string { return s.ID() }),
		text("cause", func(s share) string { return string(s.Cause) }),
		text("place", func(s share) string { return s.Place }),
		text("project", func(s share) string { return s.Project }),
		text("agent", func(s share) string { return s.Agent }),
		text("model", func(s share) string { return s.Model }),
		text("app", func(s share) string { return s.App }),
		text("evidence", func(s share) string { return string(s.Evidence) }),
		text("detail", func(s share) string { return s.Detail }),
		text("summary", func(s share) string { return s.Cause.Page().Summary }),
		text("actor", func(s share) string { return string(s.Cause.Page().Actor) }),
		shareColumn("fix", "", func(r row, s share) string {
			return detect.Fix(detect.Reason{Cause: s.Cause, Where: s.Where, Detail: s.Detail}, r.Turn.Call)
		}),
	}
}

// derivedColumns returns those that follow from the store's lists.
func derivedColumns() (columns []callColumn) {
	for _, c := range store.Columns {
		if c.Name != dayColumn {
			value := func(r *store.CallRow) string { return c.Get(&r.Key) }
			columns = append(columns, scalarColumn(c.Name, "LowCardinality(String)", value))
		}
	}
	for _, m := range tally.Measures {
		columns = append(columns, scalarColumn(m.Name, "Int64", func(r *store.CallRow) int64 { return m.Get(&r.Totals) }))
	}
	for _, m := range store.ShareMeasures {
		value := func(_ *store.CallRow, s *store.ShareRow) int64 { return m.Get(&s.Sums) }
		columns = append(columns, shareColumn(m.Name, "Array(Int64)", value))
	}
	return columns
}

// shareColumn returns a part of the nested column shares, which has a value for each share. The server fills
// a part that is left out with as many zeros as the other parts have values.
func shareColumn[T comparable](name, kind string, value func(*store.CallRow, *store.ShareRow) T) callColumn {
	column := callColumn{name: "shares." + name, kind: kind}
	column.value = func(row *store.CallRow) any {
		values := make([]T, len(row.Shares))
		for i := range row.Shares {
			values[i] = value(row, &row.Shares[i])
		}
		return values
	}
	column.filled = func(row *store.CallRow) bool {
		var zero T
		for i := range row.Shares {
			if value(row, &row.Shares[i]) != zero {
				return true
			}
		}
		return false
	}
	return column
}

// isNeeded reports whether an insert of some rows must name the column.
func (c *callColumn) isNeeded(rows []store.CallRow) bool {
	for i := range rows {
		if c.filled == nil || c.filled(&rows[i]) {
			return true
		}
	}
	return false
}

func previousKey(row *store.CallRow) any {
	if row.Turn.Previous == nil {
		return ""
	}
	return row.Turn.Previous.Key
}

func flagCauses(row *store.CallRow) any {
	causes := make([]string, len(row.Turn.Flags))
	for i, flag := range row.Turn.Flags {
		causes[i] = string(flag.Cause)
	}
	return causes
}

// addDerivedColumns returns the statement that adds those which the table lacks.
func addDerivedColumns() string {
	var additions []string
	for _, column := range callColumns {
		if column.kind != "" {
			additions = append(additions, "ADD COLUMN IF NOT EXISTS "+identifier(column.name)+" "+column.kind)
		}
	}
	return "ALTER TABLE stored_calls " + strings.Join(additions, ", ")
}

// insertCalls gives the stamp to the rows that have none of their own.
func insertCalls(w *inserter, rows []store.CallRow, stamp int64) {
	names := []string{"stamp"}
	var columns []callColumn
	for _, column := range callColumns {
		if column.isNeeded(rows) {
			names, columns = append(names, column.name), append(columns, column)
		}
	}
	values := make([]any, 0, len(names))
	insert(w, "stored_calls", strings.Join(names, ", "), rows, func(row *store.CallRow) []any {
		values = append(values[:0], cmp.Or(row.Stamp, stamp))
		for _, column := range columns {
			values = append(values, column.value(row))
		}
		return values
	})
}
