package main

import (
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/cellbuf"
)

// Sizes are in pixels.
const (
	cellWidth, cellHeight = 8, 16
	baseline              = 12
	margin                = 12
)

// A block is a glyph that fills a rectangle of its cell, from top to bottom.
type block struct {
	top, bottom, width int
	opacity            float64
}

var blocks = map[rune]block{
	'▁': {14, 16, 8, 1}, '▂': {12, 16, 8, 1}, '▃': {10, 16, 8, 1}, '▄': {8, 16, 8, 1}, '▅': {6, 16, 8, 1},
	'▆': {4, 16, 8, 1}, '▇': {2, 16, 8, 1},
	'█': {0, 16, 8, 1}, '▓': {0, 16, 8, 0.8}, '░': {0, 16, 8, 0.3}, '▌': {0, 16, 4, 1}, '━': {6, 10, 8, 1},
	'─': {8, 9, 8, 1}, '■': {4, 12, 7, 1}, '▏': {0, 16, 1, 1},
}

// strokes are paths from a cell's top left corner.
var strokes = map[rune]string{
	'│': "m4.5 0v16", '┤': "m4.5 0v16m0-7.5h-4.5", '┬': "m0 8.5h8m-3.5 0v7.5", '┐': "m0 8.5h4.5v7.5",
	'└': "m4.5 0v8.5h3.5",
	'□': "m1.5 4.5v7h5v-7z", '═': "m0 6.5h8m-8 3h8",
	'╭': "m4.5 16v-4q0-3.5 3.5-3.5", '╮': "m4.5 16v-3q0-4.5-4.5-4.5", '╰': "m4.5 0v5q0 3.5 3.5 3.5",
	'╯': "m4.5 0v4q0 4.5-4.5 4.5",
}

// A layer gathers what is drawn, by the attributes that it is drawn with.
type layer map[string]string

func (l layer) write(svg *strings.Builder, element string) {
	for _, attributes := range slices.Sorted(maps.Keys(l)) {
		fmt.Fprintf(svg, element+"\n", attributes, l[attributes])
	}
}

func rectangle(x, y, width, height int) string {
	return fmt.Sprintf("M%d %dh%dv%dh-%[3]dz", x, y, width, height)
}

// secondsPerScreen is how long each of several screens is shown.
const secondsPerScreen = 5

// picture draws screens of one size. Where nothing is animated, only the first is seen.
func picture(screens []*cellbuf.Buffer, p palette) string {
	var svg strings.Builder
	width, height := screens[0].Width()*cellWidth+2*margin, screens[0].Height()*cellHeight+2*margin
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">`+"\n",
		width, height)
	if len(screens) > 1 {
		fmt.Fprintf(&svg, "<style>.screen+.screen{opacity:0}@keyframes turn{0%%{opacity:1}%.3f%%,to{opacity:0}}"+
			"@media(prefers-reduced-motion:no-preference){.screen{animation:turn %ds step-end infinite}}</style>\n",
			100/float64(len(screens)), secondsPerScreen*len(screens))
	}
	fmt.Fprintf(&svg, `<rect x=".5" y=".5" width="%d" height="%d" rx="8" fill=%q stroke=%q/>`+"\n", width-1, height-1,
		p.background, p.edge)
	fmt.Fprintf(&svg, `<g transform="translate(%d %[1]d)" font-size="13.3" font-family="Menlo,'DejaVu Sans Mono',Consolas,monospace">`+"\n", margin)
	for i, screen := range screens {
		fmt.Fprintf(&svg, `<g class="screen" style="animation-delay:%ds">`+"\n", i*secondsPerScreen)
		draw(&svg, screen, p)
		svg.WriteString("</g>\n")
	}
	return svg.String() + "</g></svg>\n"
}

func draw(svg *strings.Builder, screen *cellbuf.Buffer, p palette) {
	papers, shapes, words := layer{}, layer{}, layer{}
	for row := range screen.Height() {
		for column := 0; column < screen.Width(); {
			cell, x, y := screen.Cell(column, row), column*cellWidth, row*cellHeight
			content, cells := run(screen, column, row)
			column += cells
			ink, paper := p.colours(cell.Style)
			if paper != p.background {
				papers[fmt.Sprintf("fill=%q", paper)] += rectangle(x, y, cells*cellWidth, cellHeight+1) // Underscores hang below the cell.
			}
			attributes := fmt.Sprintf("fill=%q", ink)
			if b, ok := blocks[cell.Rune]; ok {
				shapes[fmt.Sprintf(`%s opacity="%g"`, attributes, b.opacity)] += rectangle(x, y+b.top, cells*b.width,
					b.bottom-b.top)
			} else if path, ok := strokes[cell.Rune]; ok {
				shapes[fmt.Sprintf(`fill="none" stroke=%q`, ink)] += fmt.Sprintf("M%d %d%s", x, y, path)
			} else if text := strings.TrimSpace(content); text != "" {
				if cell.Style.Attrs&cellbuf.BoldAttr != 0 {
					attributes += ` font-weight="bold"`
				}
				words[attributes] += fmt.Sprintf(`<text x="%d" y="%d" textLength="%d">%s</text>`, x, y+baseline,
					cells*cellWidth, html.EscapeString(text))
			}
		}
	}
	papers.write(svg, `<path %s d="%s"/>`)
	shapes.write(svg, `<path %s d="%s"/>`)
	words.write(svg, `<g %s>%s</g>`)
}

// run returns the cells from a place on that can be drawn as one: a repeated block, or ASCII words
// with single spaces between them. Other glyphs stand alone, since their widths vary with the font.
func run(screen *cellbuf.Buffer, column, row int) (content string, cells int) {
	first := screen.Cell(column, row)
	tiles := blocks[first.Rune].width == cellWidth
	alike := func(ahead int) rune {
		if cell := screen.Cell(column+ahead, row); cell != nil && cell.Style.Equal(&first.Style) {
			return cell.Rune
		}
		return 0
	}
	inWord := func(r rune) bool { return r > ' ' && r <= '~' }
	for content, cells = first.String(), max(1, first.Width); ; cells++ {
		next := alike(cells)
		repeats := next == first.Rune && (tiles || next == ' ')
		continues := inWord(first.Rune) && (inWord(next) || next == ' ' && inWord(alike(cells+1)))
		if !repeats && !continues {
			return content, cells
		}
		content += string(next)
	}
}
