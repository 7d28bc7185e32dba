package tui

import (
	"slices"
	"strings"
	"testing"

	"github.com/muesli/termenv"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/analysis"
	"github.com/cachescope/cachescope/internal/analysis/profile"
	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/llm"
)

func TestProfileEqualsTheCommands(t *testing.T) {
	turns, texts := demo()
	var calls []*llm.Call
	for _, turn := range turns {
		calls = append(calls, turn.Call)
	}
	middle := turns[len(turns)/2].Call.Start
	for _, c := range []struct {
		selection
		filter tally.Filter
	}{
		{},
		{selection{words: "oncall-agent"}, tally.Filter{Projects: []string{"oncall-agent"}}},
		{selection{since: middle}, tally.Filter{Since: middle}},
	} {
		want, err := profile.Of(t.Context(), analysis.OfCalls(calls, detect.Options{Texts: texts}, c.filter), profile.Options{})
		if err != nil {
			t.Fatal(err)
		}
		s := new(builder).build(history{turns: turns}, query{selection: c.selection})
		got := takeProfile(t.Context(), subject{selection: c.selection}, s).Root
		if !slices.EqualFunc(got.Children, want.Kinds, func(f *profile.Frame, kind *profile.Item) bool {
			return f.Sum.Kind == kind.Kind && f.Sum.Amounts == kind.Amounts
		}) || got.Sum.Total() != s.all.totals.Cost || len(want.Kinds) == 0 {
			t.Errorf("%+v: got %+v, want %+v", c.selection, got.Sum, want.Whole)
		}
	}
}

func TestProfileKeys(t *testing.T) {
	s := demoScreen(wide)
	expect(t, s.keys("5").selectedRow(), "tool-result")
	expect(t, s.keys("down enter").text(), "everything › instructions")
	expect(t, s.keys("enter").text(), "has no parts")
	expect(t, s.keys("esc").selectedRow(), "instructions")
	dearest := s.keys("c").text()
	expect(t, dearest, "Context in tokens", "✗─")
	if s.keys("enter n").text() == dearest || s.keys("p p").text() != dearest {
		t.Errorf("n and p do not lead away and back:\n%s", s.text())
	}
	expect(t, s.keys("esc").text(), "Profile › everything", "!Context in tokens")
	expect(t, s.keys("home enter / review-tagger enter").text(), "No listed request")
}

func TestProfileFollowsNewAndRevisedTurns(t *testing.T) {
	s := newScreen(narrow, termenv.Ascii, nil).give(Update{Turns: stream(0, 5)}).keys("5")
	revised := numbered(4)
	revised.Cost += 7 * llm.Dollar
	s.give(Update{Turns: append(stream(5, 8), revised)})
	expect(t, s.text(), "8 requests")
	if got := s.profiler.latest.Root.Sum.Total(); got != s.snapshot.all.totals.Cost {
		t.Errorf("the profile has %v of %v", got, s.snapshot.all.totals.Cost)
	}
	s.keys("1")
	if s.profiler.from != nil {
		t.Error("a snapshot is kept for a view that is closed")
	}
}

func TestProfileSaysWhatItLeavesOut(t *testing.T) {
	turns := stream(0, 30)
	s := newScreen(narrow, termenv.Ascii, nil).give(Update{Turns: turns, Forgotten: keysOf(turns)})
	s.feed.ledger.archive(10)
	expect(t, s.give(Update{}).keys("5").text(), "20 requests; 10 older left out")
}

func TestProfileWithoutPricesShowsTokens(t *testing.T) {
	turn := numbered(0)
	turn.Rates, turn.Cost = nil, 0
	s := newScreen(narrow, termenv.Ascii, nil).give(Update{Turns: []*detect.Turn{turn}})
	expect(t, s.keys("5").text(), "Prompt tokens by item", "20.5K", "!$0.00")
}

func TestContextKeepsEveryMarkOfALongConversation(t *testing.T) {
	turns := stream(0, 500)
	for i, turn := range turns {
		turn.Conversation, turn.Verdict = "long", detect.Hit
		if i == 101 || i == 377 {
			turn.Verdict = detect.Miss
		}
	}
	turns[250].Call.Events = llm.Compacted
	frame := newScreen(narrow, termenv.Ascii, nil).give(Update{Turns: turns}).keys("2 c").text()
	if strings.Count(frame, "─✗─") != 2 || strings.Count(frame, "▼") != 2 { // One is in the legend.
		t.Errorf("want two misses and a compaction in:\n%s", frame)
	}
}

func TestEveryKindHasItsOwnLook(t *testing.T) {
	kinds, glyphs := map[llm.PieceKind]bool{}, map[string]bool{"": true}
	for _, look := range kindLooks {
		kinds[look.kind], glyphs[look.glyph] = true, true
	}
	if len(kinds) != llm.PieceKinds || len(glyphs) != llm.PieceKinds+1 {
		t.Errorf("got %d kinds and %d glyphs", len(kinds), len(glyphs)-1)
	}
}

func BenchmarkProfile(b *testing.B) {
	turns := stream(0, 100_000)
	for i, turn := range turns {
		if i%20 > 0 {
			turn.Previous = turns[i-1].Call
		}
	}
	s := new(builder).build(history{turns: turns}, query{})
	b.ReportAllocs()
	for b.Loop() {
		takeProfile(b.Context(), subject{}, s)
	}
}
