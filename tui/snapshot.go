package tui

import (
	"math"
	"slices"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/analysis"
	"github.com/cachescope/cachescope/internal/analysis/limits"
	"github.com/cachescope/cachescope/internal/analysis/report"
	"github.com/cachescope/cachescope/internal/tally"
	results "github.com/cachescope/cachescope/internal/view"
	"github.com/cachescope/cachescope/llm"
)

// A snapshot is the answer to a query, ready to draw. It is never changed.
type snapshot struct {
	query  query
	status status
	*sums
	// summary is what `report` would show.
	summary *report.Summary
	all     *group
	// known counts all turns, selected or not. leftOut counts the archived ones that the selection
	// may cover but cannot be applied to.
	known, leftOut int
	// listed has the turns that are not archived, selected or not, in order of time.
	listed []*detect.Turn

	// These are in the query's orders; sortedTurns is its scope.
	findings         []*incident
	conversationList []*group
	breakdown        [len(dimensions)][]*group
	sortedTurns      []*detect.Turn
	// alerts are the latest turns that lost tokens or raised a flag, newest first.
	alerts []*detect.Turn
	// stakes are the selected sessions' dear contexts, and windows those of all subscriptions.
	stakes  []stake
	windows []*limits.Window
}

const (
	mostAlerts = 40
	// unsettled is how many of the latest turns are summed apart from the others, since they may yet be
	// revised. The last fresh of them mostly are, and are summed anew each time.
	unsettled, fresh = 1000, 50
)

// A builder makes snapshots. It remembers the sums of all but the latest turns.
type builder struct {
	selection selection
	// settled includes the selected part of archive. The turns of recent follow those of settled.
	archive         []*tally.Tally
	settled, recent prefix
	leftOut         int
}

// A prefix is the first turns of a list, with the sums of those that are selected.
type prefix struct {
	turns []*detect.Turn
	sums  *sums
}

// begins reports whether the prefix has been summed, and a list still begins with its turns.
func (p *prefix) begins(turns []*detect.Turn) bool {
	return p.sums != nil && slices.Equal(p.turns, first(len(p.turns), turns))
}

// extend returns the turns of a list that follow the prefix, which must begin it. Once they are more than
// twice the margin, it takes in all but that many.
func (p *prefix) extend(turns []*detect.Turn, chosen selection, margin int) (rest []*detect.Turn) {
	end := len(p.turns)
	if len(turns)-end > 2*margin {
		more := turns[end : len(turns)-margin]
		p.sums, end = p.sums.plus(sum(chosen.apply(more))), end+len(more)
	}
	p.turns = turns[:end]
	return turns[end:]
}

func (b *builder) build(h history, q query) *snapshot {
	s := &snapshot{query: q, known: len(h.turns), sums: b.sum(h, q.selection)}
	s.leftOut = b.leftOut
	s.listed = h.turns
	for _, archived := range h.archive {
		s.known += archived.Totals.Requests
	}
	s.summary, s.all = report.NewSummary(new(analysis.Input), s.tally, nil), s.whole()
	for _, f := range s.summary.Findings {
		s.findings = append(s.findings, &incident{Finding: *f, series: s.tally.WasteOverTime(f.Incident)})
	}
	s.findings = findingOrders[q.findingOrder].sorted(s.findings)
	s.conversationList = conversationOrders[q.conversationOrder].sorted(s.groups("conversation"))
	s.stakes = stakesOf(s.conversationList)
	for i, dimension := range dimensions {
		s.breakdown[i] = spendOrders[q.spendOrder].sorted(s.groups(dimension))
	}
	s.sortedTurns = turnOrders[q.turnOrder].sorted(s.turnsOf(q.scope))
	for _, turn := range slices.Backward(s.all.turns) {
		if turn.LostTokens > 0 || len(turn.Flags) > 0 {
			s.alerts = append(s.alerts, turn)
		}
		if len(s.alerts) == mostAlerts {
			break
		}
	}
	return s
}

// sum returns the sums of the selected part of a history.
func (b *builder) sum(h history, chosen selection) *sums {
	if chosen != b.selection || !slices.Equal(b.archive, h.archive) || !b.settled.begins(h.turns) {
		b.restart(h.archive, chosen)
	}
	rest := b.settled.extend(h.turns, chosen, unsettled)
	if !b.recent.begins(rest) {
		b.recent = prefix{sums: sum(nil)}
	}
	rest = b.recent.extend(rest, chosen, fresh)
	return b.settled.sums.plus(b.recent.sums.plus(sum(chosen.apply(rest))))
}

// restart makes the remembered sums those of an archive alone.
func (b *builder) restart(archive []*tally.Tally, chosen selection) {
	*b = builder{selection: chosen, archive: archive, settled: prefix{sums: sum(nil)}}
	for _, archived := range archive {
		switch totals := &archived.Totals; {
		case totals.Last.Before(chosen.since):
		case chosen.words != "" || totals.First.Before(chosen.since):
			b.leftOut += totals.Requests
		default:
			b.settled.sums.tally.Merge(archived)
		}
	}
	// Every snapshot copies the findings' sets of conversations. This makes those small, and keeps all names.
	b.settled.sums.tally.Trim(math.MaxInt)
}

// turnOf returns the listed turn of a call, or nil.
func (s *snapshot) turnOf(call *llm.Call) *detect.Turn {
	if call == nil {
		return nil
	}
	if i, found := slices.BinarySearchFunc(s.all.turns, &detect.Turn{Call: call}, byTime); found {
		return s.all.turns[i]
	}
	return nil
}

// turnsOf returns the turns of a scope in order of time. A finding whose turns have all been
// archived has its example.
func (s *snapshot) turnsOf(sc scope) []*detect.Turn {
	turns := s.list(sc)
	if len(turns) == 0 {
		for _, in := range s.findings {
			if in.Incident == sc.incident && results.HasExample(&in.Finding) {
				return []*detect.Turn{in.Example}
			}
		}
	}
	return turns
}
