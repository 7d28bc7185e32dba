package tui

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/text/terminal"
	"github.com/cachescope/cachescope/llm"
)

var update = flag.Bool("update", false, "rewrite the frames in testdata")

// tours holds the keys that lead to each view of the samples.
var tours = map[string]string{
	"findings":       "",
	"finding-turns":  "enter",
	"conversations":  "2 s",
	"turns":          "3",
	"spend":          "4",
	"why-tools":      "enter enter",
	"why-expired":    "down enter enter",
	"why-text":       "down down down enter enter",
	"why-hit":        "/ docs-assistant enter 3 enter",
	"no-misses":      "/ docs-assistant enter",
	"no-match":       "/ nothing",
	"profile":        "5",
	"profile-zoomed": "5 enter",
	"context":        "/ oncall enter 2 c",
	"help":           "?",
}

func TestFrames(t *testing.T) {
	for _, room := range []size{narrow, wide} {
		screens := map[string]*screen{
			"empty":   newScreen(room, termenv.Ascii, nil).give(Update{Problem: "calls.jsonl:3: not JSON"}),
			"loading": newScreen(room, termenv.Ascii, nil).give(Update{Loading: true, Done: 3, Total: 8}),
		}
		for name, keys := range tours {
			screens[name] = demoScreen(room).keys(keys)
		}
		for name, s := range screens {
			path, got := filepath.Join("testdata",
				fmt.Sprintf("%s-%dx%d.txt", name, room.width, room.height)), s.View()+"\n"
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(path); err != nil || got != string(want) {
				t.Errorf("%s differs (%v); `go test ./tui -update` rewrites it.\ngot:\n%s\nwant:\n%s", path, err, got,
					want)
			}
		}
	}
}

var styling = regexp.MustCompile("\x1b\\[[0-9;]*m")

// checkFrame fails unless the frame fills the screen exactly, with nothing but text and colours.
func checkFrame(t interface{ Fatalf(string, ...any) }, s *screen) {
	frame := styling.ReplaceAllString(s.View(), "")
	rows := strings.Split(frame, "\n")
	if len(rows) != s.size.height {
		t.Fatalf("%d rows at %v:\n%s", len(rows), s.size, frame)
	}
	for i, row := range rows {
		if strings.ContainsFunc(row, func(r rune) bool {
			return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
		}) {
			t.Fatalf("row %d has a control character: %q", i, row)
		}
		if cells := terminal.Width(row); cells != s.size.width {
			t.Fatalf("row %d has %d cells at %v:\n%s", i, cells, s.size, frame)
		}
		if cut := strings.TrimSpace(row); s.fits() && strings.ContainsAny(cut[:min(3, len(cut))], "│╭╰") &&
			strings.HasSuffix(cut, "…") {
			t.Fatalf("row %d has lost its edge at %v:\n%s", i, s.size, frame)
		}
	}
}

func TestEveryViewFillsEverySize(t *testing.T) {
	turns, texts := demo()
	for _, keys := range tours {
		s := newScreen(narrow, termenv.ANSI256, texts).give(Update{Turns: turns}).keys(keys)
		for _, room := range []size{
			{1, 1}, {40, 10}, {79, 60}, {80, 24}, {81, 31}, {99, 32}, {100, 34}, {123, 25}, {124, 24}, {125, 35},
			{240, 70},
		} {
			s.send(tea.WindowSizeMsg{Width: room.width, Height: room.height})
			checkFrame(t, s)
		}
	}
}

func TestSmallWindowKeepsTheHeadline(t *testing.T) {
	expect(t, demoScreen(size{40, 10}).text(), "Waste", "$1.79", "expired", "need 80×24")
	expect(t, demoScreen(size{}).text(), "Findings", "!need 80×24")
}

type fixedTexts map[*llm.Call]string

func (f fixedTexts) Text(call *llm.Call, _ *llm.Block) (string, bool) { return f[call], true }

// renamed returns a miss in which every name and text holds the given words.
func renamed(words string) (*detect.Turn, detect.Texts) {
	prompt := func(tool string) *llm.Prompt {
		return &llm.Prompt{Tools: llm.Section{Last: (*llm.Link)(nil).Append(&llm.Block{Name: tool, Bytes: 900}, 0)}}
	}
	t := numbered(22)
	t.Previous, t.Conversation = numbered(21).Call, words
	t.Previous.Key, t.Previous.Model, t.Previous.Prompt = "p"+words, "p"+words, prompt(words)
	call := t.Call
	call.Key, call.Model, call.Project, call.Source.File, call.Capture, call.Prompt = words, words, words, words, words, prompt(words)
	t.Reason = detect.Reason{Cause: detect.ModelChanged, Evidence: detect.Proven, Where: words, Detail: words}
	t.Flags = []detect.Reason{{Cause: detect.ToolsChanged, Where: words, Detail: words}}
	t.Difference = &detect.Difference{
		Before: t.Previous.Prompt.Tools.Last, After: call.Prompt.Tools.Last, Added: []string{words},
		Edited: []string{words},
	}
	return t, fixedTexts{t.Previous: words + " one " + words, call: words + " two " + words}
}

func TestNamesStayText(t *testing.T) {
	for words, shown := range map[string]string{
		"a\x1b[31m\x1b]0;title\a\r\n\t\u009b2J\u202e\xff": `a\x1b[31m`,
		strings.Repeat("顧客サポート", 30):                      "顧客サポート",
		"x" + strings.Repeat("👩‍💻e\u0301🇯🇵", 40):          "👩‍💻e\u0301",
	} {
		turn, texts := renamed(words)
		for _, room := range []size{narrow, {81, 24}, wide} {
			s := newScreen(room, termenv.ANSI256, texts)
			s.options.Title, s.options.Watching = words, []string{words}
			checkFrame(t, s.give(Update{Problem: words}))
			s.give(Update{Turns: []*detect.Turn{turn}})
			for _, keys := range []string{"", "enter", "enter", "end", "2", "enter", "3", "4 b b", "enter", "m", "c"} {
				checkFrame(t, s.keys(keys))
				expect(t, s.View(), "!\x1b[31m\x1b]")
				if room == wide {
					expect(t, s.text(), shown)
				}
			}
			s.keys("/").send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(words), Paste: true})
			checkFrame(t, s)
			checkFrame(t, s.keys("enter"))
		}
	}
}

func TestWhatIsNotKnownIsNotZero(t *testing.T) {
	turn := numbered(0)
	turn.Verdict, turn.Rates, turn.Cost, turn.Conversation = detect.Unknown, nil, 0, ""
	turn.Call.Start, turn.Call.Usage = time.Time{}, llm.Usage{Input: 900, Missing: llm.ReadCount | llm.WriteCount}
	for _, room := range []size{narrow, wide} {
		s := newScreen(room, termenv.Ascii, nil).give(Update{Turns: []*detect.Turn{turn}})
		expect(t, s.text(), "No request could be judged", "no cache counters", "No price is known for claude-sonnet-5")
		for _, keys := range []string{"", "2", "3", "enter", "4", "? end"} {
			checkFrame(t, s.keys(keys))
			expect(t, s.text(), "!$0.00", "!0.0%")
		}
		expect(t, s.text(), "No price is known")
	}
}

func TestNumbersAreNeverCut(t *testing.T) {
	for amount, shown := range map[llm.USD]string{12_345 * llm.Dollar: "$12,345.00", 10: "<$0.0001"} {
		turn := numbered(22)
		turn.Cost, turn.Wasted = amount, amount
		s := newScreen(narrow, termenv.Ascii, nil).give(Update{Turns: []*detect.Turn{turn}})
		for _, view := range []string{"2", "3", "4"} {
			if row := s.keys(view).selectedRow(); strings.Count(row, shown) != 2 {
				t.Errorf("want %s as the spend and the waste in %q", shown, row)
			}
		}
	}
}

func TestNoColour(t *testing.T) {
	t.Setenv("TERM", "xterm-256color")
	t.Setenv("CI", "")
	for value, coloured := range map[string]bool{"": true, "1": false} {
		t.Setenv("NO_COLOR", value)
		s := demoScreen(wide)
		s.theme = newTheme(lipgloss.NewRenderer(io.Discard, termenv.WithTTY(true)))
		if got := strings.Contains(s.View(), "\x1b"); got != coloured {
			t.Errorf("with NO_COLOR=%q, escapes are written: %t", value, got)
		}
	}
}

func TestOpeningViewNamesOnlyCausesThatOccurred(t *testing.T) {
	for project, occurred := range map[string]detect.Cause{
		"": "", "docs-assistant": "", "oncall-agent": detect.ToolsChanged, "support-bot": detect.Timestamp,
		"contract-review": detect.Expired, "sales-assistant": detect.ToolsReordered,
	} {
		for _, room := range []size{narrow, wide} {
			frame := newScreen(room, termenv.Ascii, nil).give(Update{Turns: ofProject(project)}).text()
			for _, cause := range detect.Causes() {
				if strings.Contains(frame, string(cause)) != (cause == occurred) {
					t.Errorf("only %q occurred, but see %q in:\n%s", occurred, cause, frame)
				}
			}
		}
	}
}
