package tui

import (
	"context"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
	"github.com/cachescope/cachescope/samples"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

var narrow, wide = size{80, 24}, size{140, 40}

// A screen drives the model and the feed in one goroutine, with no terminal and a clock that stands still.
type screen struct {
	*model
	now     time.Time
	written strings.Builder
	quit    bool
}

func newScreen(room size, profile termenv.Profile, texts detect.Texts) *screen {
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(profile)
	feed := newFeed()
	close(feed.snapshots)
	s := &screen{}
	s.model = newModel(feed, newTheme(renderer), Options{
		Title: "test", Watching: []string{"logs/", "OTLP on 127.0.0.1:4318"}, Texts: texts, Now: func() time.Time { return s.now }, Output: &s.written,
	})
	s.ticking = true // No tick is ever waited for.
	s.send(tea.WindowSizeMsg{Width: room.width, Height: room.height})
	return s
}

// send delivers a message and all that follows from it.
func (s *screen) send(msg tea.Msg) {
	switch msg := msg.(type) {
	case nil:
	case tea.QuitMsg:
		s.quit = true
	case tea.BatchMsg:
		for _, cmd := range msg {
			s.send(cmd())
		}
	default:
		if _, cmd := s.Update(msg); cmd != nil {
			s.send(cmd())
		}
		select {
		case s.feed.query = <-s.feed.queries:
			s.send(s.feed.snapshot())
		default:
		}
	}
}

// give delivers an update, and moves the clock to just after its last turn.
func (s *screen) give(update Update) *screen {
	for _, turn := range update.Turns {
		s.now = later(s.now, turn.Call.Start.Add(5*time.Second))
	}
	s.feed.take(update, true)
	s.send(s.feed.snapshot())
	return s
}

var namedKeys = map[string]tea.KeyType{
	"enter": tea.KeyEnter, "esc": tea.KeyEsc, "up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight, "tab": tea.KeyTab,
	"pgup": tea.KeyPgUp, "pgdown": tea.KeyPgDown, "home": tea.KeyHome, "end": tea.KeyEnd, "space": tea.KeySpace, "ctrl+c": tea.KeyCtrlC,
}

func keyMsg(name string) tea.KeyMsg {
	if kind, ok := namedKeys[name]; ok && kind == tea.KeySpace {
		return tea.KeyMsg{Type: kind, Runes: []rune{' '}}
	} else if ok {
		return tea.KeyMsg{Type: kind}
	}
	return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(name)}
}

// keys presses named keys, and types any other words. A frame is drawn before each, as in a terminal.
func (s *screen) keys(names string) *screen {
	for name := range strings.FieldsSeq(names) {
		s.View()
		s.send(keyMsg(name))
	}
	return s
}

func (s *screen) text() string { return ansi.Strip(s.View()) }

// selectedRow returns the line that the cursor is on.
func (s *screen) selectedRow() string {
	for row := range strings.Lines(s.text()) {
		if _, rest, ok := strings.Cut(row, "▌"); ok {
			cells, _, _ := strings.Cut(rest, "│")
			return cells
		}
	}
	return ""
}

// expect checks that text has each phrase, and lacks each that begins with "!".
func expect(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if words, absent := strings.CutPrefix(phrase, "!"); strings.Contains(text, words) == absent {
			t.Fatalf("want %q in:\n%s", phrase, text)
		}
	}
}

// demo returns the turns of the synthetic samples.
var demo = sync.OnceValues(func() ([]*detect.Turn, detect.Texts) {
	reader := ingest.NewReader(ingest.Options{})
	batch, err := reader.ReadFS(context.Background(), samples.Demo())
	if err != nil {
		panic(err)
	}
	return detect.Analyse(batch.Calls, detect.Options{Texts: reader}), reader
})

func demoScreen(room size) *screen {
	turns, texts := demo()
	return newScreen(room, termenv.Ascii, texts).give(Update{Turns: turns})
}

func ofProject(project string) []*detect.Turn {
	turns, _ := demo()
	return slices.DeleteFunc(slices.Clone(turns), func(t *detect.Turn) bool { return t.Call.Project != project })
}

var (
	epoch     = time.Date(2026, 9, 14, 9, 0, 0, 0, time.UTC)
	flatRates = &price.Rates{Input: price.Rate(2 * llm.Dollar), Read: price.Rate(llm.Dollar / 5), Write: price.Rate(5 * llm.Dollar / 2)}
)

// numbered returns turn n of an endless synthetic stream: one every ten seconds, twenty to a
// conversation, and a miss in every 23.
func numbered(n int) *detect.Turn {
	t := &detect.Turn{
		Call: &llm.Call{
			Key: fmt.Sprint("call-", n), Start: epoch.Add(time.Duration(n) * 10 * time.Second), Model: "claude-sonnet-5",
			Project: fmt.Sprint("project-", n/20%7), Usage: llm.Usage{CacheRead: 20_000 + int64(n%20)*500, CacheWrite: 500},
		},
		Conversation: fmt.Sprint("thread-", n/20), Verdict: detect.Hit, Rates: flatRates, Lifetime: 5 * time.Minute,
	}
	usage := &t.Call.Usage
	t.CachedTokens = usage.Prompt()
	if n%23 == 22 {
		t.Verdict, t.Reason = detect.Miss, detect.Reason{Cause: []detect.Cause{detect.Expired, detect.Routing, detect.Unexplained}[n%3], Evidence: detect.Inferred}
		t.LostTokens, t.ReusableTokens, usage.CacheRead, usage.CacheWrite = usage.CacheRead, usage.CacheRead, 0, usage.Prompt()
		t.Wasted = flatRates.Write.Of(t.LostTokens) - flatRates.Read.Of(t.LostTokens)
	}
	t.Cost = flatRates.Read.Of(usage.CacheRead) + flatRates.Write.Of(usage.CacheWrite)
	return t
}

func stream(from, to int) []*detect.Turn {
	turns := make([]*detect.Turn, 0, to-from)
	for n := from; n < to; n++ {
		turns = append(turns, numbered(n))
	}
	return turns
}

func keysOf(turns []*detect.Turn) []string {
	keys := make([]string, len(turns))
	for i, t := range turns {
		keys[i] = t.Call.Key
	}
	return keys
}
