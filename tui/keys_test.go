package tui

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"
	"pgregory.net/rapid"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/render"
	results "github.com/cachescope/cachescope/internal/view"
)

func streamScreen(turns int) *screen {
	return newScreen(narrow, termenv.Ascii, nil).give(Update{Turns: stream(0, turns)})
}

func TestEnterGoesToTheDifferenceAndEscComesBack(t *testing.T) {
	s := demoScreen(narrow).keys("j j j")
	findings := s.text()
	turns := s.keys("enter").text()
	expect(t, turns, "Turns › timestamp")
	expect(t, s.keys("enter").text(), "Why › ✗ miss timestamp", "- before", "+ now", "^^^")
	if got := s.keys("esc").text(); got != turns {
		t.Errorf("Esc led from the difference to:\n%s", got)
	}
	if got := s.keys("esc").text(); got != findings {
		t.Errorf("Esc led from the turns to:\n%s", got)
	}
}

func TestNewMissIsTwoKeysFromItsDifference(t *testing.T) {
	_, texts := demo()
	s := newScreen(narrow, termenv.Ascii, texts).give(Update{Turns: ofProject("contract-review")})
	next := ofProject("support-bot")[1]
	call := *next.Call
	call.Start = s.now
	late := *next
	late.Call = &call
	expect(t, s.give(Update{Turns: []*detect.Turn{&late}}).selectedRow(), "timestamp")
	expect(t, s.keys("enter enter").text(), "- before", "+ now")
}

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		keys string
		want []string
	}{
		{"right", []string{"[Conversations"}},
		{"l l h tab", []string{"[Turns"}},
		{"left", []string{"[Profile"}},
		{"3 k up", []string{"164 of 166", "end follow"}},
		{"3 g", []string{" 1 of 166"}},
		{"3 home pgdown j", []string{" 19 of 166"}},
		{"3 g G", []string{"following  166 of 166"}},
		{"3 pgup", []string{"149 of 166"}},
		{"m", []string{"Why › ✗ miss expired", "gone for 1m01s", "1-hour lifetime"}},
		{"enter enter p", []string{"status_update_notice"}},
		{"enter enter p n", []string{"db_get_replica"}},
		{"enter enter end", []string{"↑ more", "previous"}},
		{"2 s enter", []string{"Turns › incident-2291", "16 of 16"}},
		{"4 b b enter", []string{"Turns › claude-opus-5"}},
		{"/ support enter", []string{"timestamp", "!tools-changed", "/support"}},
		{"/ !support space miss enter", []string{"!timestamp", "!below-minimum", "tools-changed"}},
		{"/ support enter esc", []string{"tools-changed", "!/support"}},
		{"/ support esc", []string{"tools-changed"}},
		{"? esc", []string{"!Help"}},
		{"? 3", []string{"!Help", "[Findings"}},
		{"/ docs enter m", []string{"No miss so far"}},
	} {
		t.Run(c.keys, func(t *testing.T) { expect(t, demoScreen(narrow).keys(c.keys).text(), c.want...) })
	}
}

func TestSortingPutsTheLargestUnderTheCursor(t *testing.T) {
	for keys, want := range map[string]string{
		"s": "below-minimum", "s s s": "tools-changed", "2 s": "$0.56", "3 s": "09:17:48", "3 s s s s": "09:28:17",
		"4 s home down": "tools-changed",
	} {
		expect(t, demoScreen(narrow).keys(keys).selectedRow(), want)
	}
}

func TestQuit(t *testing.T) {
	for keys, want := range map[string]bool{
		"q": true, "ctrl+c": true, "? q": true, "/ q": false, "/ ctrl+c": true, "esc esc": false,
	} {
		if got := streamScreen(1).keys(keys).quit; got != want {
			t.Errorf("%s quits: %t", keys, got)
		}
	}
}

func TestEscReadTogetherWithTheNextKey(t *testing.T) {
	s := demoScreen(narrow).keys("/ nothing")
	s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{'3'}, Alt: true})
	expect(t, s.text(), "166 of 166")
}

func TestMouse(t *testing.T) {
	s := demoScreen(narrow)
	s.send(tea.MouseMsg{Button: tea.MouseButtonWheelDown})
	expect(t, s.selectedRow(), "expired")
	s.send(tea.MouseMsg{Button: tea.MouseButtonWheelUp})
	expect(t, s.selectedRow(), "tools-changed")
	click := func(words string) *screen {
		ahead, _, _ := strings.Cut(s.text(), words)
		rows := strings.Split(ahead, "\n")
		s.send(tea.MouseMsg{
			Button: tea.MouseButtonLeft, Action: tea.MouseActionPress, X: len([]rune(rows[len(rows)-1])),
			Y: len(rows) - 1,
		})
		return s
	}
	expect(t, click("timestamp").selectedRow(), "timestamp")
	expect(t, click("evidence").selectedRow(), "timestamp")
	expect(t, click("timestamp").text(), "Turns › timestamp")
	expect(t, click("Turns").text(), "[Turns")
}

func TestTurnsFollowUntilScrolled(t *testing.T) {
	s := streamScreen(50).keys("3")
	expect(t, s.give(Update{Turns: stream(50, 60)}).text(), "following  60 of 60")
	row := s.keys("up").selectedRow()
	s.give(Update{Turns: stream(60, 70), Retired: []string{"call-0"}})
	expect(t, s.text(), "58 of 69")
	if s.selectedRow() != row {
		t.Errorf("the cursor left %q for %q", row, s.selectedRow())
	}
	expect(t, s.keys("end").give(Update{Turns: stream(70, 71)}).text(), "following  70 of 70")
}

func TestPauseHoldsTheScreenAndLosesNothing(t *testing.T) {
	s := streamScreen(10).keys("3 space")
	expect(t, s.give(Update{Turns: stream(10, 30)}).text(), "paused", "20 waiting", "10 of 10")
	expect(t, s.keys("space").text(), "live", "30 of 30", "!waiting")
}

func TestTimeRangeMovesWithTheClock(t *testing.T) {
	s := streamScreen(720).keys("3 t") // two hours, and the clock at 10:59:55
	expect(t, s.text(), "last 15 minutes", "96 of 96")
	expect(t, s.keys("t").text(), "last hour", "366 of 366")
	s.now = s.now.Add(30 * time.Minute)
	s.send(tea.FocusMsg{})
	expect(t, s.text(), "186 of 186")
	expect(t, s.keys("esc").text(), "720 of 720")
}

func TestCountdown(t *testing.T) {
	s := streamScreen(1).keys("2")
	// 20,500 tokens at $2.50 − $0.20 a million.
	expect(t, s.selectedRow(), "4m55s", "~$0.0472")
	s.ticking = false
	if s.tick() == nil {
		t.Error("a countdown does not tick")
	}
	s.now = s.now.Add(5 * time.Minute)
	expect(t, s.selectedRow(), "!~$")
	s.ticking = false
	if s.tick() != nil {
		t.Error("the screen wakes with nothing to count down")
	}
}

func TestWhyTakesUpARevision(t *testing.T) {
	s := streamScreen(23).keys("m")
	expect(t, s.text(), "✗ miss")
	revised := numbered(21)
	revised.Call.Key, revised.Revision = "call-22", 1
	expect(t, s.give(Update{Turns: []*detect.Turn{revised}}).text(), "Why › ✓ hit")
}

func TestCopy(t *testing.T) {
	t.Setenv("TMUX", "")
	copied := func(keys string) string {
		s := demoScreen(narrow).keys(keys)
		expect(t, s.text(), "Copied")
		content, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(strings.TrimPrefix(s.written.String(),
			"\x1b]52;c;"), "\a"))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	turns, _ := demo()
	if got, want := copied("down y"), render.FindingMarkdown(results.NewFinding(reportOf(turns).Findings[1])); got != want {
		t.Errorf("copied:\n%s\nwant:\n%s", got, want)
	}
	expect(t, copied("j j j enter enter y"), "timestamp", "You answer")
}

func TestProgressProblemsAndTheEnd(t *testing.T) {
	s := streamScreen(5).give(Update{Loading: true, Done: 1, Total: 4}).give(Update{Loading: true})
	expect(t, s.keys("3").text(), "loading", " 25%", "5 of 5")
	expect(t, s.give(Update{Problem: "a.jsonl:1: torn"}).give(Update{Problem: "a.jsonl:2: torn"}).text(),
		"(2) a.jsonl:2: torn", "!25%")
	expect(t, s.keys("up").text(), "!torn")
	s.feed.take(Update{}, false)
	s.send(s.feed.snapshot())
	expect(t, s.text(), "ended", "4 of 5")
}

func TestAnyKeysOnChangingData(t *testing.T) {
	turns, texts := demo()
	names := slices.Concat(slices.Sorted(maps.Keys(namedKeys)),
		strings.Fields("enter enter enter 1 2 3 4 m n p b s s t y ? / miss"))
	rapid.Check(t, func(t *rapid.T) {
		s := newScreen(rapid.SampledFrom([]size{narrow, {124, 34}}).Draw(t, "size"), termenv.Ascii, texts)
		for range 12 {
			from := rapid.IntRange(0, len(turns)).Draw(t, "from")
			switch rapid.IntRange(0, 7).Draw(t, "step") {
			case 0, 1:
				s.give(Update{Turns: first(30, turns[from:])})
			case 2:
				s.give(Update{Retired: keysOf(turns[from:])})
			default:
				s.send(keyMsg(rapid.SampledFrom(names).Draw(t, "key")))
			}
			checkFrame(t, s)
		}
	})
}
