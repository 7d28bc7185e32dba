package tui

import (
	"cmp"
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/cachescope/cachescope/internal/text/human"
)

// spendView charts spend and waste over time: all of it, or that of the selected cause, model or project.
type spendView struct{ list[slice, scope] }

// A slice is the part of the spend that lies in a scope.
type slice struct {
	*group
	scope scope
	// opens is true for the first slice of a dimension.
	opens bool
}

func newSpendView() *spendView {
	return &spendView{list[slice, scope]{key: func(s slice) scope { return s.scope }}}
}

func (v *spendView) show(s *snapshot) {
	rows := []slice{{group: s.all}}
	for i, dimension := range dimensions {
		opens := true
		for _, g := range first(archivedNames, s.breakdown[i]) {
			if dimension != "cause" || g.name != "" {
				rows, opens = append(rows, slice{g, scope{dimension: dimension, value: g.name}, opens}), false
			}
		}
	}
	v.set(rows)
}

func (s slice) label() string {
	if s.scope.dimension == "" {
		return "everything"
	}
	return cmp.Or(s.name, "(none)")
}

func (v *spendView) hints() []key.Binding {
	return []key.Binding{bind("↑↓", "chart"), keyBy, saying(keyOpen, "turns"), keySort}
}

func (v *spendView) press(msg tea.KeyMsg, m *model) tea.Cmd {
	switch {
	case key.Matches(msg, keySort):
		m.query.spendOrder = (m.query.spendOrder + 1) % len(spendOrders)
	case key.Matches(msg, keyOpen):
		m.push(newTurnsView(v.rows[v.at].scope, v.rows[v.at].label()))
	case key.Matches(msg, keyBy):
		if ahead := slices.IndexFunc(v.rows[v.at+1:], func(s slice) bool { return s.opens }); ahead >= 0 {
			v.at += 1 + ahead
		} else {
			v.at = 0
		}
		v.top = v.at
	}
	return nil
}

func (v *spendView) draw(s *scene, room size) []line {
	below := size{room.width, min(len(v.rows)+3, room.height/2)}
	above := size{room.width, room.height - below.height}
	chosen := v.rows[v.at]
	waste, rest := look{role: bad, bar: "■"}, look{role: neutral, bar: "■"}
	if !s.colour {
		waste.bar, rest.bar = "█", "░"
	}
	plot := panel{
		title: join(text(accent, "Spend"), text(muted, per(chartAxis(s, above.inside()))+" › "),
			text(strong, chosen.label())),
		note: legend([]look{waste, rest}, "waste", "other spend"), foot: text(muted, "UTC"),
		body: chart(s, chosen.series, above.inside()),
	}

	type col = column[slice]
	t := newTable(below.inside().width, v.visible(below.inside().height-1),
		col{title: "by", cells: 7, draw: func(row slice, _ int) line {
			if row.opens || row.scope == v.rows[v.top].scope {
				return text(muted, row.scope.dimension)
			}
			return nil
		}},
		col{cells: 20, grow: 1, draw: func(row slice, _ int) line { return text(plain, row.label()) }},
		col{title: "turns", cells: 7, numeric: true, from: 100, draw: func(row slice, _ int) line {
			return text(plain, human.Count(row.totals.Requests))
		}},
		col{title: "hit rate", cells: 8, numeric: true, from: 100, draw: func(row slice, _ int) line {
			return text(plain, human.Percent(row.totals.CacheRead, row.totals.CountedPrompt))
		}},
		col{title: "spend", cells: 9, numeric: true, draw: func(row slice, _ int) line {
			return dollars(plain, row.totals.Cost, row.totals.KnowsCost())
		}},
		col{title: "waste", cells: 9, numeric: true, draw: func(row slice, _ int) line {
			return totalWaste(row.totals)
		}},
		col{title: "share", cells: 16, grow: 1, from: 120, draw: func(row slice, cells int) line {
			wasted := meter(bad, row.totals.Wasted, s.all.totals.Cost, cells)
			return join(wasted, repeat(neutral, "─",
				meter(neutral, row.totals.Cost, s.all.totals.Cost, cells).width()-wasted.width()))
		}},
		col{title: "over time", cells: 20, grow: 3, draw: func(row slice, cells int) line {
			return sparkline(s, row.series, size{cells, 1})[0]
		}},
	)
	body := v.list.draw(t, spendOrders[s.query.spendOrder].name, below.inside().height)
	return slices.Concat(plot.draw(above), panel{title: text(strong, "By cause, model and project"), foot: v.position(),
		body: body}.draw(below))
}
