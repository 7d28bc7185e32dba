package tui

import (
	"fmt"
	"slices"

	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/internal/text/human"
)

// brand leaves out the name where the tabs and the state need its room.
func (m *model) brand() line {
	const namedFrom = 90
	if m.size.width < namedFrom {
		return text(accent, " ◆ ")
	}
	return join(space(1), text(accent, "◆ "), text(strong, "cachescope"), space(1))
}

// tallFrom is the height from which the header's figures get a box each.
const tallFrom = 32

func (m *model) headerHeight() int {
	if m.size.height >= tallFrom {
		return 5
	}
	return 3
}

func (m *model) header(s *scene) []line {
	tabs := join(m.brand(), join(m.tabLabels()...))
	state := m.state(s)
	if title := join(text(muted, m.options.Title), space(2), state); tabs.width()+title.width() < m.size.width {
		state = title
	}
	top := []line{apart(tabs, state, m.size.width)}

	figures, boxed := headlineFigures(s.all.totals), m.size.height >= tallFrom
	var blocks [][]line
	room := m.size.width
	for _, f := range figures {
		block := fill([]line{join(space(1), text(muted, f.label)), join(space(1), f.value)},
			size{max(len(f.label), f.value.width(), 7) + 4, 2})
		if boxed {
			block = panel{title: text(muted, f.label),
				body: []line{f.value, text(muted, f.remark)}}.draw(size{max(15, m.size.width/7, f.value.width()+4), 4})
		}
		blocks, room = append(blocks, block), room-block[0].width()
	}
	if !boxed {
		return slices.Concat(top, beside(append(blocks, sparkline(s, s.all.series, size{room - 1, 2}))...))
	}
	box := size{room, 4}
	trend := panel{
		title: text(muted, "Spend"+per(newAxis(s.all, box.inside().width))),
		body:  sparkline(s, s.all.series, box.inside()),
	}
	return slices.Concat(top, beside(append(blocks, trend.draw(box))...))
}

func (m *model) tabLabels() []line {
	s := m.snapshot
	counts := [len(tabNames)]int{len(s.findings), len(s.conversationList), len(s.all.turns)}
	var labels []line
	for i, name := range tabNames {
		var count string
		if counts[i] > 0 {
			count = human.Tokens(int64(counts[i])) + " "
		}
		label := join(text(plain, " "+name+" "), text(muted, count))
		if i == m.tab && m.theme.colour {
			label = text(badge, " "+name+" "+count)
		} else if i == m.tab {
			label = text(badge, "["+(name + " " + count)[:len(name)+len(count)]+"]")
		}
		if m.size.width >= 100 {
			label = join(space(1), label)
		}
		labels = append(labels, label)
	}
	return labels
}

func (m *model) state(s *scene) line {
	switch {
	case m.query.paused:
		return text(caution, "‖ paused ")
	case s.status.loading:
		return text(caution, "◌ loading ")
	case s.status.ended:
		return text(muted, "■ ended ")
	default:
		return text(good, "● live ")
	}
}

// A figure is one of the header's numbers. The remark is shown where there is room.
type figure struct {
	label  string
	value  line
	remark string
}

func headlineFigures(t *tally.Totals) []figure {
	if t.Requests == 0 {
		none := text(muted, "–")
		return []figure{{"Spend", none, ""}, {"Waste", none, ""}, {"Not judged", none, ""}, {"Hit rate", none, ""}}
	}
	spend := figure{"Spend", dollars(strong, t.Cost, t.KnowsCost()), human.Plural(t.Requests, "request")}
	switch {
	case t.SelfHosted == t.Requests:
		spend.value = text(muted, "none")
	case t.UnpricedRequests > t.SelfHosted && t.KnowsCost():
		spend.value = join(spend.value, text(caution, " + ?"))
		spend.remark = human.Count(t.UnpricedRequests-t.SelfHosted) + " unpriced"
	case t.Doubted > 0:
		spend.value = join(text(caution, "~"), spend.value)
		spend.remark = human.Count(t.Doubted) + " not exact"
	}
	waste := figure{"Waste", dollars(strong, t.Wasted, t.KnowsWaste()), human.Plural(t.Misses, "miss")}
	if t.Wasted > 0 {
		waste.value = join(dollars(alarm, t.Wasted, true), text(bad, " "+human.Percent(t.Wasted, t.Cost)))
	}
	rate := figure{label: "Hit rate", value: text(strong, human.Percent(t.CacheRead, t.CountedPrompt))}
	if t.Saved > 0 {
		rate.remark = "saved " + human.Dollars(t.Saved)
	}
	unjudged := figure{label: "Not judged", value: text(muted, "none")}
	if t.UnjudgedRequests > 0 {
		unjudged.value = join(dollars(caution, t.UnjudgedCost, t.UnjudgedCost > 0),
			text(muted, fmt.Sprintf(" (%s)", human.Count(t.UnjudgedRequests))))
		unjudged.remark = "may hide misses"
	}
	lost := figure{"Time lost", timeCell(alarm, t.LostTime), waste.remark}
	switch {
	case t.LostTime == 0:
		return []figure{spend, waste, unjudged, rate}
	case t.Wasted == 0 && !t.KnowsWaste():
		return []figure{spend, lost, unjudged, rate}
	default:
		lost.remark = human.Plural(t.TimedMisses, "miss")
		return []figure{spend, waste, lost, unjudged, rate}
	}
}
