package tui

import (
	"fmt"

	"github.com/cachescope/cachescope/internal/text/human"
)

// drawEmpty says why there is nothing to show, and what to do about it.
func drawEmpty(s *scene, watching []string, room size) []line {
	inside := room.inside()
	var lines []line
	switch {
	case s.known > 0:
		lines = []line{
			text(strong, "Nothing matches among "+human.Plural(s.known, "request")+"."), nil,
			hintLine(saying(keyBack, "clear"), keyFilter, keyPeriod),
		}
	case s.status.loading:
		lines = append([]line{text(strong, "Reading history…"), nil, progressBar(s.status, 48)},
			sources("From", watching, inside)...)
	case s.status.ended:
		lines = append(append([]line{text(strong, "The input has ended, and held no LLM calls.")},
			sources("Read", watching, inside)...), howToFeed()...)
	default:
		lines = append(append([]line{text(strong, "Waiting for the first LLM call…")},
			sources("Watching", watching, inside)...), howToFeed()...)
	}
	return panel{body: centred(lines, inside)}.draw(room)
}

func sources(label string, watching []string, room size) []line {
	if len(watching) == 0 {
		return nil
	}
	lines, shown := []line{nil, text(muted, label)}, first(room.height-12, watching)
	for _, source := range shown {
		lines = append(lines, text(place, "  "+tail(source, room.width-2)))
	}
	if more := len(watching) - len(shown); more > 0 {
		lines = append(lines, text(muted, fmt.Sprintf("  and %d more", more)))
	}
	return lines
}

func howToFeed() []line {
	lines := []line{nil, text(muted, "To feed it")}
	for _, way := range [...][2]string{
		{"cachescope", "follow this machine's coding agents"},
		{"cachescope tail PATH", "follow a file, a folder, or - for a pipe"},
		{"cachescope tail --otlp", "receive OpenTelemetry spans"},
		{"cachescope record -- COMMAND", "capture a program's requests"},
		{"cachescope demo", "play the samples"},
	} {
		lines = append(lines, join(text(plain, "  "+way[0]).left(33), text(muted, way[1])))
	}
	return lines
}

// tooSmall asks for room, and meanwhile gives the headline and the latest miss.
func tooSmall(s *snapshot, have size) []line {
	var figures []line
	for _, f := range headlineFigures(s.all.totals) {
		figures = append(figures, join(text(muted, f.label).left(12), f.value))
	}
	if len(s.alerts) > 0 {
		figures = append(figures, join(text(muted, "Latest").left(12), causeCell(s.alerts[0]), space(1),
			turnWaste(s.alerts[0])))
	}
	plea := text(muted, fmt.Sprintf("The views need %d×%d; this is %d×%d.", smallest.width, smallest.height, have.width,
		have.height))
	return fill(centred(paragraphs(figures, []line{plea, hintLine(keyQuit)}), have), have)
}

// centred moves a block of lines to the middle of the room.
func centred(lines []line, room size) []line {
	var widest int
	for _, l := range lines {
		widest = max(widest, l.width())
	}
	moved := make([]line, max(0, room.height-len(lines))/2)
	for _, l := range lines {
		moved = append(moved, join(space((room.width-widest)/2), l))
	}
	return moved
}
