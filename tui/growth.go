package tui

import (
	"slices"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/text/human"
)

// growthFrom is the least height of a growth panel.
const growthFrom = 6

// growthPanel charts the size of a conversation's prompt, a bar a turn, with the part that was read at
// the foot. It keeps the turn at the given index in view, and points to it if marked.
func growthPanel(s *scene, name line, turns []*detect.Turn, at int, marked bool, room size) []line {
	plot := size{room.inside().width - chartGutter, room.inside().height - 1}
	from := max(0, min(at-plot.width*3/4, len(turns)-plot.width))
	shown := first(plot.width, turns[from:])
	wide := min(6, plot.width/len(shown))
	gap := min(1, wide-1)

	bars, verdicts := make([]bar, len(shown)), space(chartGutter)
	for i, t := range shown {
		look := verdictLooks[t.Verdict]
		bars[i] = bar{whole: t.Call.Usage.Prompt(), foot: t.Call.Usage.CacheRead, role: look.role, footRole: good}
		sign := repeat(look.role, look.bar, 1)
		if gap > 0 {
			sign = repeat(look.role, look.sign, 1)
		}
		if t.Verdict == detect.Hit {
			bars[i].role = caution
		}
		if marked && from+i == at {
			sign = repeat(accent, "▲", 1)
		}
		verdicts = append(verdicts, sign.right((wide+1-gap)/2).left(wide)...)
	}
	top := tallest(bars)
	body := columns(bars, top, wide, gap, plot.height, s.colour)
	for row := range body {
		gutter := "│"
		if row == 0 {
			gutter = human.Tokens(top) + " ┐"
		}
		body[row] = join(text(muted, gutter).right(chartGutter), body[row])
	}
	extent := human.Plural(len(turns), "turn")
	if len(shown) < len(turns) {
		extent = human.Count(from+1) + " to " + human.Count(from+len(shown)) + " of " + extent
	}
	note := legend([]look{{role: good, bar: "■"}, {role: caution, bar: "■"}, {role: bad, bar: "■"},
		{role: neutral, bar: "■"}}, "read", "new", "miss", "uncached")
	if !s.colour {
		note = legend([]look{{bar: "█"}, {bar: "░"}}, "read", "not read")
	}
	return panel{title: join(text(strong, "Prompt size"), text(muted, " › "), name), note: note,
		foot: text(muted, extent), body: append(body, verdicts)}.draw(room)
}

// growthAround charts the conversation of a turn, or returns nil if there is no room or nothing to compare.
func growthAround(s *scene, t *detect.Turn, room size) []line {
	turns := s.list(scope{conversation: t.Conversation})
	if t.Conversation == "" || len(turns) < 2 || room.height < growthFrom {
		return nil
	}
	at, found := slices.BinarySearchFunc(turns, t, byTime)
	if !found {
		return nil
	}
	return growthPanel(s, text(plain, tail(t.Conversation, 22)), turns, at, true, room)
}
