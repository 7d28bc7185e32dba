package tui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/llm"
)

// A query is what the user has asked to see. The zero query shows everything in the usual order.
type query struct {
	selection
	paused bool
	// These index findingOrders, conversationOrders, spendOrders and turnOrders.
	findingOrder, conversationOrder, spendOrder, turnOrder int
	// scope is the list that turnOrder applies to.
	scope scope
}

// A selection chooses turns by words and by time.
type selection struct {
	words string
	since time.Time
}

// apply keeps the turns in the period that match every word, and no word that follows a "!".
func (s selection) apply(turns []*detect.Turn) []*detect.Turn {
	from, _ := slices.BinarySearchFunc(turns, s.since, func(t *detect.Turn, since time.Time) int {
		return t.Call.Start.Compare(since)
	})
	if s.since.IsZero() {
		from = 0
	}
	turns = turns[from:]
	for word := range strings.FieldsSeq(strings.ToLower(s.words)) {
		if word, without := strings.CutPrefix(word, "!"); word != "" {
			turns = slices.DeleteFunc(slices.Clone(turns), func(t *detect.Turn) bool {
				return mentions(t, word) == without
			})
		}
	}
	return turns
}

// mentions reports whether a word in lower case describes a turn.
func mentions(t *detect.Turn, word string) bool {
	if _, isVerdict := verdictLooks[detect.Verdict(word)]; isVerdict {
		return t.Verdict == detect.Verdict(word)
	}
	in := func(text string) bool { return len(text) >= len(word) && strings.Contains(strings.ToLower(text), word) }
	call := t.Call
	return strings.HasPrefix(string(t.Verdict), word) || in(string(t.Cause)) || in(t.Where) || in(t.Conversation) ||
		in(call.Model) || in(call.Project) || in(call.Agent) || in(call.Provider) ||
		strings.EqualFold(call.Key, word) ||
		slices.ContainsFunc(t.Flags, func(flag detect.Reason) bool { return in(string(flag.Cause)) }) ||
		slices.ContainsFunc(call.Labels, func(label llm.Label) bool { return in(label.Value) })
}

// A period is a time range that ends now.
type period struct {
	name   string
	length time.Duration
	// grain is what the start is rounded down to. Longer periods are whole days, as the archive is.
	grain time.Duration
}

var periods = []period{
	{name: "all time"}, {"last 15 minutes", 15 * time.Minute, time.Minute}, {"last hour", time.Hour, time.Minute},
	{"today (UTC)", 0, day}, {"last 7 days", 6 * day, day}, {"last 30 days", 29 * day, day},
}

func (p period) since(now time.Time) time.Time {
	if p.grain == 0 {
		return time.Time{}
	}
	return now.UTC().Add(-p.length).Truncate(p.grain)
}

// A scope names a list of turns: those of a finding, of a conversation, or of a value in one of the
// dimensions. The zero scope is all turns.
type scope struct {
	incident     detect.Incident
	conversation string
	// dimension is one of dimensions.
	dimension, value string
}

// An order sorts a list, and is named as the column that it sorts by. Without compare, the list stays as it is.
type order[T any] struct {
	name    string
	compare func(a, b T) int
}

func (o order[T]) sorted(list []T) []T {
	if o.compare == nil {
		return list
	}
	list = slices.Clone(list)
	slices.SortFunc(list, o.compare)
	return list
}

var findingOrders = []order[*incident]{
	{name: "waste"},
	{"turns", func(a, b *incident) int { return cmp.Or(cmp.Compare(b.Turns, a.Turns), cmp.Compare(a.ID(), b.ID())) }},
	{"last seen", func(a, b *incident) int { return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(a.ID(), b.ID())) }},
}

var (
	conversationOrders = []order[*group]{{"last seen", byLastSeen}, {"waste", byWaste}, {"spend", bySpend}}
	spendOrders        = []order[*group]{{"waste", byWaste}, {"spend", bySpend}}
)

func byLastSeen(a, b *group) int {
	if order := b.totals.Last.Compare(a.totals.Last); order != 0 {
		return order
	}
	return cmp.Compare(a.name, b.name)
}

func bySpend(a, b *group) int {
	return cmp.Or(cmp.Compare(b.totals.Cost, a.totals.Cost), byLastSeen(a, b))
}

func byWaste(a, b *group) int {
	x, y := a.totals, b.totals
	return cmp.Or(cmp.Compare(y.Wasted, x.Wasted), cmp.Compare(y.LostTime, x.LostTime), bySpend(a, b))
}

var turnOrders = []order[*detect.Turn]{
	{name: "UTC"},
	{"waste", largestFirst(func(t *detect.Turn) int64 { return int64(t.Wasted) })},
	{"cost", largestFirst(func(t *detect.Turn) int64 { return int64(t.Cost) })},
	{"prompt", largestFirst(func(t *detect.Turn) int64 { return t.Call.Usage.Prompt() })},
}

func largestFirst(size func(*detect.Turn) int64) func(a, b *detect.Turn) int {
	return func(a, b *detect.Turn) int {
		if order := cmp.Compare(size(b), size(a)); order != 0 {
			return order
		}
		return byTime(b, a)
	}
}
