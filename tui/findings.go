package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/analysis/report"
	"github.com/cachescope/cachescope/internal/render"
	"github.com/cachescope/cachescope/internal/text/human"
	results "github.com/cachescope/cachescope/internal/view"
	"github.com/cachescope/cachescope/llm"
)

// findingsView is the opening view: the findings by cost, the selected one in full, and the latest misses.
type findingsView struct {
	list[*incident, detect.Incident]
	// Until the user has moved it, the cursor goes to each finding when it first strikes after the
	// history has been read. struck holds those that have.
	moved  bool
	struck map[detect.Incident]bool
	shown  *snapshot
}

// sideBySideFrom is the width from which views set their panels in two columns.
const sideBySideFrom = 124

// statusFrom is the width from which the list of findings has room for their status.
const statusFrom = 72

// previewFrom is the height from which a list gives up rows to a preview of the selected one.
const previewFrom = 28

func newFindingsView() *findingsView {
	return &findingsView{
		list:   list[*incident, detect.Incident]{key: func(in *incident) detect.Incident { return in.Incident }},
		struck: map[detect.Incident]bool{},
	}
}

func (v *findingsView) show(s *snapshot) {
	before := v.shown
	v.shown = s
	v.set(s.findings)
	if before != nil && before.query.findingOrder != s.query.findingOrder || !v.moved && len(v.struck) == 0 {
		v.moveTo(0)
	}
	if v.moved || before == nil || !before.status.started || before.status.loading ||
		before.query.selection != s.query.selection {
		return
	}
	for _, turn := range slices.Backward(s.alerts) {
		isNew := len(before.alerts) == 0 || byTime(turn, before.alerts[0]) > 0
		if in := incidentOf(turn); isNew && !v.struck[in] && len(v.struck) < archivedNames {
			v.struck[in] = true
			v.seek(in)
		}
	}
}

func (v *findingsView) move(m motion) {
	v.moved = true
	v.list.move(m)
}

func (v *findingsView) hints() []key.Binding {
	if len(v.rows) == 0 {
		return nil
	}
	return []key.Binding{saying(keyOpen, "turns"), keyLatest, keyCopy, keySort}
}

func (v *findingsView) press(msg tea.KeyMsg, m *model) tea.Cmd {
	in, ok := v.selected()
	switch {
	case key.Matches(msg, keySort):
		m.query.findingOrder = (m.query.findingOrder + 1) % len(findingOrders)
	case ok && key.Matches(msg, keyOpen):
		m.push(newFindingTurns(in.Incident))
	case ok && key.Matches(msg, keyCopy):
		return m.copyOut("the finding", func() (string, error) {
			return render.FindingMarkdown(results.NewFinding(&in.Finding)), nil
		})
	}
	return nil
}

func findingDetailWidth(room size) int {
	if room.width < sideBySideFrom {
		return room.width
	}
	return room.width * 45 / 100
}

func (v *findingsView) quotes(room size) (*detect.Turn, int) {
	if in, ok := v.selected(); ok && in.Example.Cause == in.Cause {
		return in.Example, findingDetailWidth(room) - 4
	}
	return nil, 0
}

func (v *findingsView) draw(s *scene, room size) []line {
	in, ok := v.selected()
	if !ok {
		return panel{title: text(accent, "Findings"),
			body: centred(noFindings(s, room.inside().width), room.inside())}.draw(room)
	}
	const chrome = 3 // a panel's edges and a table's heading
	if detail := findingDetailWidth(room); detail < room.width {
		left := room.width - detail
		actors := drawActors(s, left)
		listed := min(len(v.rows)+chrome, room.height/2)
		if room.height-listed-len(actors) < 7 {
			actors = nil
		}
		return beside(
			slices.Concat(v.drawList(s, size{left, listed}), actors,
				drawAlerts(s, size{left, room.height - listed - len(actors)})),
			v.drawDetail(s, in, size{detail, room.height}),
		)
	}
	alerts := 2 + max(1, (room.height-18)/4)
	listed := min(len(v.rows)+chrome, (room.height-alerts)/2)
	return slices.Concat(
		v.drawList(s, size{room.width, listed}), v.drawDetail(s, in, size{room.width, room.height - listed - alerts}),
		drawAlerts(s, size{room.width, alerts}),
	)
}

func noFindings(s *scene, cells int) []line {
	t := s.all.totals
	judged := t.Requests - t.UnjudgedRequests
	lines := []line{text(good, "✓ No miss in "+human.Plural(judged, "request")+".")}
	if judged == 0 {
		lines = []line{text(caution, "? No request could be judged.")}
	}
	return paragraphs(lines, footnotes(s, min(cells, 72)), []line{hintLine(bind("3", "watch the turns"))})
}

// footnotes say what the figures leave out.
func footnotes(s *scene, cells int) []line {
	var lines []line
	for _, note := range s.summary.Footnotes() {
		lines = paragraphs(lines, wrap(nil, muted, note, cells))
	}
	return lines
}

func findingRole(in *incident) role {
	if in.LostTokens > 0 {
		return alarm
	}
	return caution
}

func (v *findingsView) drawList(s *scene, room size) []line {
	var costliest llm.USD
	rows, causeCells := v.visible(room.inside().height-1), len("cause")
	for _, in := range rows {
		costliest, causeCells = max(costliest, in.dollars()), max(causeCells, len(in.Cause))
	}
	type col = column[*incident]
	t := newTable(room.inside().width, rows,
		col{title: "waste", cells: 7, numeric: true, draw: func(in *incident, _ int) line {
			return text(strong, report.Amount(&in.Finding))
		}},
		col{cells: 5, grow: 1, draw: func(in *incident, cells int) line {
			return meter(bad, in.dollars(), max(costliest, v.rows[0].dollars()), cells)
		}},
		col{title: "cause", cells: causeCells, draw: func(in *incident, _ int) line {
			return text(findingRole(in), string(in.Cause))
		}},
		col{title: "where", cells: 8, grow: 8, draw: func(in *incident, _ int) line {
			owner := text(plain, cmp.Or(in.Project, in.Agent, in.Model))
			return join(owner, space(min(1, owner.width())), text(place, in.Where))
		}},
		col{title: "status", cells: len(detect.Ongoing), from: statusFrom, draw: func(in *incident, _ int) line {
			if in.Status == detect.Fixed {
				return text(good, string(in.Status))
			}
			return text(muted, string(in.Status))
		}},
		col{title: "turns", cells: 6, numeric: true, draw: func(in *incident, _ int) line {
			return text(plain, human.Count(in.Turns))
		}},
		col{title: "last seen", cells: max(10, s.clockCells()), numeric: true, from: 76 + s.clockCells(),
			draw: func(in *incident, _ int) line {
				return text(muted, clock(in.Last, s.now))
			}},
	)
	sortedBy := findingOrders[s.query.findingOrder].name
	body := v.list.draw(t, sortedBy, room.inside().height)
	return panel{title: text(accent, "Findings"), note: text(muted, "by "+sortedBy), foot: v.position(),
		body: body}.draw(room)
}

func (v *findingsView) drawDetail(s *scene, in *incident, room size) []line {
	f, inside := &in.Finding, room.inside()
	evidence, fix := labelled("evidence", plain, results.Evidence(f), inside.width), fixLines(f.Fix, inside.width)
	for _, fact := range results.FindingFacts(f) {
		evidence = append(evidence, labelled(fact.Label, plain, fact.Text, inside.width)...)
	}
	source := tail(f.Example.Call.Source.String(), inside.width-labelCells)
	var where []line
	if results.HasExample(f) {
		where = labelled("example", place, source, inside.width)
	}
	extent := labelled("extent", plain, results.Extent(f), inside.width)
	var status []line
	for _, fact := range results.StatusFacts(f) {
		status = append(status, labelled(fact.Label, plain, fact.Text, inside.width)...)
	}
	headline := wrap(nil, strong, results.FindingSummary(f), inside.width)
	var change []line
	if in.Example.Cause == in.Cause {
		change = first(8, drawDifference(s, in.Example, inside.width))
	}
	// The fullest layout that fits is taken.
	var body []line
	for _, body = range [][]line{
		paragraphs(headline, change, slices.Concat(evidence, extent, status, where), fix),
		slices.Concat(headline, change, evidence, extent, status, where, fix),
		paragraphs(headline, slices.Concat(evidence, extent, status, where), fix),
		slices.Concat(headline, evidence, extent, status, where, fix),
		slices.Concat(headline, evidence, extent, where, fix),
		slices.Concat(headline, evidence, extent, fix),
		slices.Concat(headline, evidence, fix),
		slices.Concat(first(max(1, inside.height-len(fix)), evidence), fix),
	} {
		if len(body) <= inside.height {
			break
		}
	}
	if spare := inside.height - len(body) - 2; spare >= 6 && len(in.series.Points) > 0 {
		plot := size{inside.width, min(spare, 12)}
		body = slices.Concat(fill(body, size{inside.width, inside.height - plot.height - 1}),
			[]line{text(muted, "Waste"+per(chartAxis(s, plot)))}, chart(s, in.series, plot))
	}
	return panel{title: join(text(findingRole(in), string(f.Cause)), text(strong, " "+report.Amount(f))),
		note: text(muted, strings.TrimSpace(string(f.Status)+" "+f.ID())), body: body}.draw(room)
}

// paragraphs puts an empty line between blocks.
func paragraphs(blocks ...[]line) []line {
	var lines []line
	for _, block := range blocks {
		if len(lines) > 0 && len(block) > 0 {
			lines = append(lines, nil)
		}
		lines = append(lines, block...)
	}
	return lines
}
