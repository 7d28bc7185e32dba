package tui

import (
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/analysis"
	"github.com/cachescope/cachescope/internal/analysis/report"
	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/llm"
)

func reportOf(turns []*detect.Turn, by ...string) *report.Summary {
	return report.NewSummary(new(analysis.Input), tally.Sum(turns, tally.Options{Groupings: [][]string{by}}), by)
}

// checkAgainstReport fails unless a snapshot has the totals, findings and breakdowns that `report` gives for the turns.
func checkAgainstReport(t interface{ Fatalf(string, ...any) }, s *snapshot, turns []*detect.Turn) {
	want := reportOf(turns)
	if *s.all.totals != want.Totals {
		t.Fatalf("totals are\n%+v, want\n%+v", s.all.totals, want.Totals)
	}
	if len(s.findings) != len(want.Findings) {
		t.Fatalf("%d findings, want %d", len(s.findings), len(want.Findings))
	}
	for i, f := range want.Findings {
		if got := &s.findings[i].Finding; !reflect.DeepEqual(got, f) {
			t.Fatalf("finding %d is\n%+v, want\n%+v", i, got, f)
		}
	}
	for i, dimension := range dimensions {
		groups := reportOf(turns, dimension).Groups
		if len(s.breakdown[i]) != len(groups) {
			t.Fatalf("%d groups by %s, want %d", len(s.breakdown[i]), dimension, len(groups))
		}
		for _, g := range groups {
			got := s.tally.Group(dimension, g.Values[0]).Totals
			got.First, got.Last = time.Time{}, time.Time{} // A report's groups have no period.
			if got != g.Totals {
				t.Fatalf("%s %q is\n%+v, want\n%+v", dimension, g.Values[0], got, g.Totals)
			}
		}
	}
	var charted tally.Amounts
	for _, bar := range newAxis(s.all, 40).divide(s.all.series) {
		charted.Add(bar)
	}
	if charted != (tally.Amounts{
		Cost: want.Totals.Cost, Wasted: want.Totals.Wasted, Unjudged: want.Totals.UnjudgedCost,
	}) {
		t.Fatalf("the chart adds up to %+v, want %v and %v", charted, want.Totals.Cost, want.Totals.Wasted)
	}
}

func TestSumsEqualTheReportWhateverTheOrderOfArrival(t *testing.T) {
	turns, _ := demo()
	rapid.Check(t, func(t *rapid.T) {
		f := newFeed()
		for batch := range slices.Chunk(rapid.Permutation(turns).Draw(t, "order"),
			rapid.IntRange(20, 90).Draw(t, "batch")) {
			// The batch's first turn is a revision, and takes the place of a call that is retired.
			draft, twin := numbered(22), numbered(45)
			draft.Call.Key = batch[0].Call.Key
			f.take(Update{Turns: []*detect.Turn{draft, twin}}, true)
			if rapid.Bool().Draw(t, "drawn between") {
				f.snapshot()
			}
			f.take(Update{Turns: batch, Retired: []string{twin.Call.Key}}, true)
		}
		checkAgainstReport(t, f.snapshot(), turns)
	})
}

func TestFilteredSumsEqualTheReport(t *testing.T) {
	checkAgainstReport(t, demoScreen(narrow).keys("/ Contract-Review").snapshot, ofProject("contract-review"))
}

func TestSettledSumsTakeALateRevision(t *testing.T) {
	turns, f := stream(0, 5*unsettled), newFeed()
	for batch := range slices.Chunk(turns, 700) {
		f.take(Update{Turns: batch}, true)
		f.snapshot()
	}
	checkAgainstReport(t, f.snapshot(), turns)
	for _, n := range []int{len(turns) - 1, len(turns) - 3*fresh, 22} {
		turns[n] = numbered(n)
		turns[n].Wasted, turns[n].Cost = llm.Dollar, 2*llm.Dollar
		f.take(Update{Turns: turns[n : n+1]}, true)
		s := f.snapshot()
		checkAgainstReport(t, s, turns)
		project := turns[n].Call.Project
		want := slices.DeleteFunc(slices.Clone(turns), func(t *detect.Turn) bool { return t.Call.Project != project })
		if got := s.turnsOf(scope{dimension: "project", value: project}); !slices.Equal(got, want) {
			t.Errorf("after a revision of turn %d its project lists %d turns, want %d in order", n, len(got), len(want))
		}
	}
}

// pour gives a feed turns, of which all but the latest batch are forgotten.
func pour(f *feed, from, to int) {
	const batch = 2500
	for n := from; n < to; n += batch {
		f.take(Update{Turns: stream(n, n+batch), Forgotten: keysOf(stream(max(0, n-batch), n))}, true)
	}
}

func TestForgottenTurnsStayInTheSums(t *testing.T) {
	const total = 2 * forgottenListed
	f := newFeed()
	pour(f, 0, total)
	s := f.snapshot()
	if listed := len(s.all.turns); listed < forgottenListed || listed > total*3/4 {
		t.Errorf("%d of %d turns are listed", listed, total)
	}
	checkAgainstReport(t, s, stream(0, total))

	f.query.words = "project"
	s = f.snapshot()
	if s.leftOut == 0 || s.leftOut+s.all.totals.Requests != total {
		t.Errorf("a filter shows %d turns and owns up to leaving out %d, of %d", s.all.totals.Requests, s.leftOut,
			total)
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func TestMemoryLevelsOff(t *testing.T) {
	const step = 2 * forgottenListed
	f := newFeed()
	heapAt := func(from, to int) float64 {
		pour(f, from, to)
		f.snapshot()
		defer runtime.KeepAlive(f)
		return liveHeap()
	}
	empty := liveHeap()
	early, late := heapAt(0, step)-empty, heapAt(step, 3*step)-empty
	if late > 1.5*early {
		t.Errorf("the heap grew from %.0f to %.0f bytes when the turns tripled", early, late)
	}
}

func TestArchiveIsBounded(t *testing.T) {
	l := newLedger()
	turns := stream(0, 3*archivedDays+2*archivedNames)
	for i, turn := range turns {
		turn.Call.Start = turn.Call.Start.AddDate(0, 0, min(i, 3*archivedDays))
		turn.Call.Project, turn.Conversation = turn.Call.Key, turn.Call.Key
	}
	l.apply(Update{Turns: turns, Forgotten: keysOf(turns)})
	l.archive(len(turns))
	h := l.history()
	busiest := h.archive[len(h.archive)-1]
	conversations, projects := len(busiest.Groups("conversation")), len(busiest.Groups("project"))
	if len(h.archive) != archivedDays || conversations != archivedNames || projects != archivedNames+1 {
		t.Errorf("the archive has %d days, one with %d conversations and %d projects", len(h.archive), conversations,
			projects)
	}
	if got, want := *new(builder).build(h, query{}).all.totals, reportOf(turns).Totals; got != want {
		t.Errorf("totals are\n%+v, want\n%+v", got, want)
	}
}
