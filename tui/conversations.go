package tui

import (
	"cmp"
	"slices"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/expiry"
	"github.com/cachescope/cachescope/internal/provider"
	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/internal/text/human"
	"github.com/cachescope/cachescope/llm"
)

// conversationsView has a row for each conversation, with a countdown while its cache lives.
type conversationsView struct {
	list[*group, string]
	order int
}

func newConversationsView() *conversationsView {
	return &conversationsView{list: list[*group, string]{key: func(g *group) string { return g.name }}}
}

// show keeps a cursor that is on the first row there, so that the newest conversations stay in view.
func (v *conversationsView) show(s *snapshot) {
	if v.at == 0 || v.order != s.query.conversationOrder {
		v.rows, v.at, v.order = s.conversationList, 0, s.query.conversationOrder
	} else {
		v.set(s.conversationList)
	}
}

func (v *conversationsView) hints() []key.Binding {
	return []key.Binding{saying(keyOpen, "turns"), keyContext, keySort, keyLatest}
}

func (v *conversationsView) press(msg tea.KeyMsg, m *model) tea.Cmd {
	if key.Matches(msg, keySort) {
		m.query.conversationOrder = (m.query.conversationOrder + 1) % len(conversationOrders)
	} else if g, ok := v.selected(); ok && key.Matches(msg, keyOpen) {
		name := cmp.Or(tally.Titles(m.options.Titles).Of(g.name), g.name)
		m.push(newTurnsView(scope{conversation: g.name}, name))
	}
	return nil
}

// countsDown reports whether a countdown may be on a screen of the given height.
func (v *conversationsView) countsDown(now time.Time, height int) bool {
	return slices.ContainsFunc(first(2*height, v.rows[max(0, v.at-height):]), func(g *group) bool {
		return timeLeft(g, now) > 0
	})
}

// timeLeft returns how long what a conversation has cached will still live.
func timeLeft(g *group, now time.Time) time.Duration {
	if len(g.turns) == 0 {
		return 0
	}
	latest := g.turns[len(g.turns)-1]
	return max(0, min(latest.Lifetime, expiry.At(latest).Sub(now)))
}

// missCost estimates the waste if the conversation's next turn finds nothing cached.
func missCost(g *group) (cost llm.USD, known bool) { return expiry.Stake(last(100, g.turns)) }

var verdictLegend = legend([]look{readLook, lostLook, writtenLook, uncachedLook}, "hit", "miss", "cold", "uncached")

func (v *conversationsView) draw(s *scene, room size) []line {
	sortedBy := conversationOrders[v.order].name
	p := panel{
		title: join(text(accent, "Conversations"), text(muted, " by "+sortedBy)), note: verdictLegend,
		foot: v.position(),
	}
	if len(v.rows) == 0 {
		p.body = centred([]line{text(muted, "These requests have neither a conversation id nor a prompt to follow.")},
			room.inside())
		return p.draw(room)
	}
	latest := func(g *group) *llm.Call {
		if len(g.turns) == 0 {
			return &llm.Call{}
		}
		return g.turns[len(g.turns)-1].Call
	}
	expiryCells := 7
	if room.width >= sideBySideFrom {
		expiryCells = 14
	}
	var growth []line
	if g, _ := v.selected(); room.height >= previewFrom && len(g.turns) > 0 {
		box := size{room.width, max(room.height/3, min(room.height-len(v.rows)-3, room.height/2))}
		growth = growthPanel(s, s.conversationName(g.name, latest(g), room.width/3), g.turns, len(g.turns)-1, false, box)
		room.height -= box.height
	}
	titleGrowth := 1
	if slices.ContainsFunc(first(room.height, v.rows), func(g *group) bool { return s.titles.Of(g.name) != "" }) {
		titleGrowth = 4
	}
	type col = column[*group]
	t := newTable(room.inside().width, v.visible(room.inside().height-1),
		col{title: "conversation", cells: 24, grow: titleGrowth, draw: func(g *group, cells int) line {
			return s.conversationName(g.name, latest(g), cells)
		}},
		col{title: "model", cells: 17, from: 130, draw: func(g *group, _ int) line {
			return text(muted, provider.Canonical(latest(g).Model))
		}},
		col{title: "last seen", cells: max(10, s.clockCells()), from: 100, draw: func(g *group, _ int) line {
			return text(muted, clock(g.totals.Last, s.now))
		}},
		col{title: "turns", cells: 5, numeric: true, from: 86, draw: func(g *group, _ int) line {
			return text(plain, human.Count(g.totals.Requests))
		}},
		col{title: "verdicts", cells: 8, grow: 2, draw: func(g *group, cells int) line {
			return verdictStrip(g.turns, cells)
		}},
		col{title: "spend", cells: 7, numeric: true, draw: func(g *group, _ int) line {
			return dollars(plain, g.totals.Cost, g.totals.KnowsCost())
		}},
		col{title: "waste", cells: 7, numeric: true, draw: func(g *group, _ int) line {
			return totalWaste(g.totals)
		}},
		col{title: "expires", cells: expiryCells, numeric: true, draw: func(g *group, cells int) line {
			return countdown(g, s.now, cells)
		}},
		col{title: "at stake", cells: 8, numeric: true, draw: func(g *group, _ int) line {
			if timeLeft(g, s.now) <= 0 {
				return nil
			}
			cost, known := missCost(g)
			if !known {
				return dollars(plain, cost, known)
			}
			return text(plain, "~"+human.Dollars(cost))
		}},
	)
	p.body = v.list.draw(t, sortedBy, room.inside().height)
	return slices.Concat(p.draw(room), growth)
}

// conversationName gives the project, and as much of the title, or else of the end of the id, as fits.
func (s *scene) conversationName(id string, call *llm.Call, cells int) line {
	name := text(plain, call.Project).clip(cells - 6)
	if call.Role == llm.Subagent {
		name = join(text(muted, "↳ "), name).clip(cells - 6)
	}
	if title := s.titles.Of(id); title != "" {
		return join(name.clip(cells/3), text(muted, " "+title)).clip(cells)
	}
	if name.width() == 0 {
		return text(plain, tail(id, cells))
	}
	return join(name, text(muted, " "+tail(id, min(18, cells-name.width()-1))))
}

// verdictStrip has a cell for each turn. Where they are too many, a cell stands for several and
// shows the worst of them.
func verdictStrip(turns []*detect.Turn, cells int) line {
	const mostPerCell = 50
	worstLast := []detect.Verdict{detect.Hit, detect.Unknown, detect.Uncached, detect.Cold, detect.Miss}
	turns = last(cells*mostPerCell, turns)
	var strip line
	for i, n := 0, min(cells, len(turns)); i < n; i++ {
		var worst int
		for _, t := range turns[i*len(turns)/n : (i+1)*len(turns)/n] {
			worst = max(worst, slices.Index(worstLast, t.Verdict))
		}
		look := verdictLooks[worstLast[worst]]
		strip = append(strip, repeat(look.role, look.bar, 1)...)
	}
	return strip
}

// countdown writes the time left, behind a gauge if there is room.
func countdown(g *group, now time.Time, cells int) line {
	left := timeLeft(g, now)
	if left <= 0 {
		return text(muted, "–")
	}
	r := good
	if left < time.Minute {
		r = caution
	}
	gauge := cells - 7
	full := min(gauge, 1+int(time.Duration(gauge)*left/g.turns[len(g.turns)-1].Lifetime))
	return join(repeat(r, "━", full), repeat(muted, "─", gauge-full), text(r, human.Duration(left)).right(7))
}
