package tui

import (
	"math"
	"slices"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/analysis"
	"github.com/cachescope/cachescope/internal/analysis/limits"
	"github.com/cachescope/cachescope/internal/analysis/report"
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
	// settled sums the selected part of covered.
	covered history
	settled *sums
	leftOut int
	// recent sums the selected part of recentTurns, which follow those that are covered.
	recentTurns []*detect.Turn
	recent      *sums
}

func (b *builder) build(h history, q query) *snapshot {
	b.settle(h, q.selection)
	latest := b.sumUnsettled(h.turns[len(b.covered.turns):])
	s := &snapshot{query: q, known: len(h.turns), leftOut: b.leftOut, sums: b.settled.plus(latest)}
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

// settle makes the remembered sums cover the archive and a beginning of the turns.
func (b *builder) settle(h history, chosen selection) {
	if b.settled == nil || chosen != b.selection || !slices.Equal(b.covered.archive, h.archive) ||
		!slices.Equal(b.covered.turns, first(len(b.covered.turns), h.turns)) {
		*b = builder{selection: chosen, covered: history{archive: h.archive}, settled: sum(nil)}
		for _, archived := range h.archive {
			switch totals := &archived.Totals; {
			case totals.Last.Before(chosen.since):
			case chosen.words != "" || totals.First.Before(chosen.since):
				b.leftOut += totals.Requests
			default:
				b.settled.tally.Merge(archived)
			}
		}
		// Every snapshot copies the findings' sets of conversations. This makes those small, and keeps all names.
		b.settled.tally.Trim(math.MaxInt)
	}
	end := len(b.covered.turns)
	if len(h.turns)-end > 2*unsettled {
		more := h.turns[end : len(h.turns)-unsettled]
		b.settled, end = b.settled.plus(sum(chosen.apply(more))), end+len(more)
	}
	b.covered.turns = h.turns[:end]
}

// sumUnsettled sums the selected part of the turns that follow the covered ones.
func (b *builder) sumUnsettled(turns []*detect.Turn) *sums {
	if b.recent == nil || !slices.Equal(b.recentTurns, first(len(b.recentTurns), turns)) {
		b.recentTurns, b.recent = nil, sum(nil)
	}
	if end := len(turns) - fresh; end-len(b.recentTurns) > fresh {
		b.recent = b.recent.plus(sum(b.selection.apply(turns[len(b.recentTurns):end])))
		b.recentTurns = slices.Clone(turns[:end]) // A part of the history would keep all of it alive.
	}
	return b.recent.plus(sum(b.selection.apply(turns[len(b.recentTurns):])))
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
