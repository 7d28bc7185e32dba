package writer_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/internal/analysis"
	"github.com/cachescope/cachescope/internal/store"
	"github.com/cachescope/cachescope/internal/store/storetest"
	"github.com/cachescope/cachescope/internal/store/writer"
	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/internal/testkit/simulate"
	"github.com/cachescope/cachescope/internal/view"
	"github.com/cachescope/cachescope/llm"
)

// The tests in this file are the conformance suite: they run on SQLite, on one ClickHouse and on two shards.

var midnight = time.Date(2026, time.October, 1, 0, 0, 0, 0, time.UTC)

// counted returns a call that has only counters, and reads all that the one a step before it left.
func counted(conversation string, step int, start time.Time) *llm.Call {
	return &llm.Call{
		IDs: []llm.ID{{Kind: llm.ResponseID, Value: fmt.Sprint(conversation, "-", step)}}, Source: llm.Source{Format: "test", File: "test", Line: step + 1},
		Start: start, Provider: "anthropic", Model: "claude-sonnet-5", Conversation: conversation,
		Usage: llm.Usage{Input: 3, CacheRead: 5000 * int64(step), CacheWrite: 5000, Output: 10},
	}
}

func thread(conversation string, steps int, start time.Time) (calls []*llm.Call) {
	for step := range steps {
		calls = append(calls, counted(conversation, step, start.Add(time.Duration(step)*time.Minute)))
	}
	return calls
}

func TestSamplesGiveTheirReport(t *testing.T) {
	const samples = "../../../samples"
	reader := ingest.NewReader(ingest.Options{})
	batch, err := reader.Read(t.Context(), samples)
	check(t, err)
	want := &contents{Turns: detect.Analyse(batch.Calls, detect.Options{Texts: reader})}
	want.Buckets, want.Notes, want.Skipped = batch.Buckets, batch.Notes, tally.Skipped{Records: batch.SkippedRecords, Files: batch.SkippedFiles}
	middle := batch.Calls[len(batch.Calls)/2]

	storetest.Each(t, func(t *testing.T, location string) {
		db := storetest.Open(t, location, store.Write)
		if tally := importAll(t, db, writer.Options{}, samples); tally.Calls != (writer.Counts{writer.Added: len(batch.Calls)}) || tally.Buckets[writer.Added] != len(batch.Buckets) {
			t.Fatalf("the first import: calls %v, buckets %v", tally.Calls, tally.Buckets)
		}
		if tally := importAll(t, db, writer.Options{}, samples); tally.Calls != (writer.Counts{}) || tally.Read.Files != 0 || tally.Read.UnchangedFiles != batch.Files {
			t.Fatalf("the second import: calls %v, %+v", tally.Calls, tally.Read)
		}
		// Other options make the checkpoints void.
		if tally := importAll(t, db, writer.Options{Read: ingest.Options{DateOrder: "dmy"}}, samples); tally.Calls != (writer.Counts{writer.Known: len(batch.Calls)}) {
			t.Fatalf("reading all again: calls %v", tally.Calls)
		}
		for _, c := range []struct {
			filter tally.Filter
			by     []string
		}{
			{by: []string{"day", "model", "project"}},
			{tally.Filter{Since: middle.Start}, []string{"conversation", "cause", "team"}},
			{tally.Filter{Until: middle.Start, Models: []string{"sonnet"}}, nil},
			{tally.Filter{Projects: []string{middle.Project}}, nil},
			{tally.Filter{Projects: []string{"none"}}, []string{"day"}},
		} {
			shown := *want
			shown.Filter = c.filter
			wantReport(t, db, &shown, c.by...)
		}
	})
}

func TestNamesStayText(t *testing.T) {
	const name = "it's a \\ \"name\" ? $1 @x {a:String} `--\x00é"
	calls := slices.Concat(thread("odd", 2, midnight), thread("plain", 1, midnight))
	for _, call := range calls[:2] {
		call.Project, call.Labels = name, []llm.Label{{Key: name, Value: name}}
	}
	want := judged(calls, detect.Options{})
	want.Filter.Projects = []string{name}
	storetest.Each(t, func(t *testing.T, location string) {
		db := storetest.Open(t, location, store.Write)
		keepAll(t, writer.New(db, writer.Options{}), calls...)
		wantReport(t, db, want, name, "project")
	})
}

func TestWritesThatGoUnreadAreFound(t *testing.T) {
	var calls []*llm.Call
	for i := range 6 {
		calls = append(calls, counted(fmt.Sprint("c", i), 0, midnight.Add(time.Duration(i-3)*time.Hour)))
	}
	want := judged(calls, detect.Options{})
	if findings := detect.Findings(want.Turns); len(findings) != 1 || findings[0].Cause != detect.UnreadWrites {
		t.Fatalf("the calls have the findings %v", findings)
	}
	storetest.Each(t, func(t *testing.T, location string) {
		db := storetest.Open(t, location, store.Write)
		keepAll(t, writer.New(db, writer.Options{}), calls...)
		wantReport(t, db, want)
	})
}

func TestCallsThatShareAnIDStayApart(t *testing.T) {
	calls := thread("scrubbed", 40, midnight)
	for _, call := range calls {
		call.IDs = []llm.ID{{Kind: llm.ResponseID, Value: "redacted"}}
	}
	storetest.Each(t, func(t *testing.T, location string) {
		db := storetest.Open(t, location, store.Write)
		for _, batch := range [][]*llm.Call{calls[:30], calls[30:], calls[:5]} {
			keepAll(t, writer.New(db, writer.Options{}), batch...)
		}
		wantReport(t, db, judged(calls, detect.Options{}))
	})
}

func TestWritersThatRaceLeaveEachCallOnce(t *testing.T) {
	// Two sources have the same calls, under other keys and on either side of a month's end.
	ours, theirs := thread("c", 6, midnight), thread("c", 6, midnight.Add(-time.Second))
	for i, call := range theirs {
		call.Source.Format, call.IDs = "other", append(call.IDs, llm.ID{Kind: llm.RequestID, Value: fmt.Sprint("request-", i)})
	}
	storetest.Each(t, func(t *testing.T, location string) {
		db := storetest.Open(t, location, store.Write)
		var writers errgroup.Group
		for _, calls := range [][]*llm.Call{ours, theirs} {
			keeper := writer.New(storetest.Open(t, location, store.Write), writer.Options{})
			writers.Go(func() error {
				for batch := range slices.Chunk(calls, 3) {
					if _, err := keeper.Write(t.Context(), &ingest.Batch{Calls: batch}); err != nil {
						return err
					}
				}
				return nil
			})
		}
		check(t, writers.Wait())
		wantReport(t, db, judged(slices.Concat(ours, theirs), detect.Options{}))
	})
}

// clockInPrompt returns the log of a conversation whose system prompt has the time, after a secret.
func clockInPrompt(turns int) []simulate.Call {
	p := simulate.New(1)
	rules := p.Text(1500)
	c := p.Open("", simulate.App{Model: "claude-sonnet-5", Tools: p.Tools(2, 50)})
	for turn := range turns {
		c.System = fmt.Sprintf("The password is swordfish. It is 2026-09-14 10:%02d. %s", turn, rules)
		c.Say(fmt.Sprint("my secret question ", turn))
	}
	return p.Calls()
}

func lines(calls []simulate.Call) (log []byte) {
	for _, call := range calls {
		log = append(log, call.Line...)
	}
	return log
}

func TestALaterImportGoesOn(t *testing.T) {
	calls := clockInPrompt(20)
	log := lines(calls)
	storetest.Each(t, func(t *testing.T, location string) {
		// The first import finds the last line half written.
		path := save(t, log[:len(lines(calls[:18]))+100])
		if tally := importAll(t, storetest.Open(t, location, store.Write), writer.Options{}, path); tally.Calls[writer.Added] != 18 {
			t.Fatalf("the first import: %v", tally.Calls)
		}
		check(t, os.WriteFile(path, log, 0o600))
		db := storetest.Open(t, location, store.Write)
		if tally := importAll(t, db, writer.Options{}, path); tally.Calls != (writer.Counts{writer.Added: 2}) {
			t.Fatalf("the second import: %v", tally.Calls)
		}
		reader := ingest.NewReader(ingest.Options{})
		batch, err := reader.Read(t.Context(), path)
		check(t, err)
		wantReport(t, storetest.Open(t, location, store.Read), &contents{Turns: detect.Analyse(batch.Calls, detect.Options{Texts: reader})})
	})
}

func TestTextIsStoredOnlyOnRequest(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		db, path := storetest.Open(t, location, store.Write), save(t, lines(clockInPrompt(3)))
		for _, excerpts := range []bool{false, true} {
			importAll(t, db, writer.Options{Excerpts: excerpts}, path)
			all := storetest.Dump(t, location)
			if bytes.Contains(all, []byte("swordfish")) != excerpts || bytes.Contains(all, []byte("secret question")) {
				t.Errorf("with excerpts %v, the store has the wrong text", excerpts)
			}
			data := stored(t, db)
			x := view.NewDifference(data.Turns[1], nil).Excerpts(90)
			if shown := x != nil; shown != excerpts || (shown && !strings.Contains(x.Lead, "It is")) {
				t.Errorf("with excerpts %v: got %+v, %v", excerpts, x, shown)
			}
		}
	})
}

func TestReanalysisNeedsNoLogs(t *testing.T) {
	reader, calls := records(t, lines(clockInPrompt(4)))
	storetest.Each(t, func(t *testing.T, location string) {
		db := storetest.Open(t, location, store.Write)
		keepAll(t, writer.New(db, writer.Options{Detect: detect.Options{Texts: reader}}), calls...)
		for _, step := range []struct {
			minLoss int64
			changed int
		}{{0, 0}, {1e6, 3}} {
			got, err := writer.New(db, writer.Options{Detect: detect.Options{MinLoss: step.minLoss}}).Reanalyse(t.Context(), func(int, int) {})
			check(t, err)
			if got.Calls != 4 || got.Changed != step.changed {
				t.Fatalf("with a least loss of %d: %+v", step.minLoss, got)
			}
			wantReport(t, db, judged(calls, detect.Options{Texts: reader, MinLoss: step.minLoss}))
		}
	})
}

func TestRetentionLeavesVerdicts(t *testing.T) {
	calls := append(thread("c", 4, midnight.Add(-2*time.Minute)), counted("timeless", 0, time.Time{}))
	calls[2].Usage.CacheRead, calls[2].Usage.CacheWrite = 0, 15000 // A miss, whose predecessor expires.
	want := judged(calls, detect.Options{})
	want.Turns = slices.Delete(want.Turns, 1, 3)
	storetest.Each(t, func(t *testing.T, location string) {
		db := storetest.Open(t, location, store.Write)
		keeper := writer.New(db, writer.Options{})
		day := func(start time.Time) llm.Bucket {
			return llm.Bucket{Start: start, End: start.AddDate(0, 0, 1), Provider: "anthropic", Usage: llm.Usage{Input: 1}}
		}
		_, err := keeper.Write(t.Context(), &ingest.Batch{Calls: calls, Buckets: []llm.Bucket{day(midnight.AddDate(0, 0, -1)), day(midnight)}})
		check(t, err)
		expiry, err := keeper.Expire(t.Context(), midnight)
		check(t, err)
		if expiry.Calls != 2 {
			t.Errorf("deleted %d calls, want 2", expiry.Calls)
		}
		_, err = keeper.Reanalyse(t.Context(), func(int, int) {})
		check(t, err)
		want.Buckets = []llm.Bucket{day(midnight)}
		wantReport(t, db, want)
	})
}

func TestALaterExportSupersedes(t *testing.T) {
	row := func(day int, input int64) llm.Bucket {
		start := midnight.AddDate(0, 0, day)
		return llm.Bucket{Start: start, End: start.AddDate(0, 0, 1), Provider: "anthropic", Model: "claude-sonnet-5", Usage: llm.Usage{Input: input}}
	}
	storetest.Each(t, func(t *testing.T, location string) {
		db := storetest.Open(t, location, store.Write)
		for _, step := range []struct {
			rows []llm.Bucket
			want writer.Counts
		}{
			{[]llm.Bucket{row(0, 100), row(1, 10)}, writer.Counts{writer.Added: 2}},
			{[]llm.Bucket{row(0, 100), row(1, 200), row(2, 400)}, writer.Counts{1, 1, 1}},
			{[]llm.Bucket{row(1, 50)}, writer.Counts{writer.Known: 1}},
		} {
			result, err := writer.New(db, writer.Options{}).Write(t.Context(), &ingest.Batch{Buckets: step.rows})
			check(t, err)
			if result.Buckets != step.want {
				t.Fatalf("got %v, want %v", result.Buckets, step.want)
			}
		}
		if got := summarise(t, input(t, db, tally.Filter{})).Exports.Totals.Usage.Input; got != 700 {
			t.Errorf("the exports have %d input tokens, want 700", got)
		}
	})
}

func TestAnImportPassesOverItsOwnStore(t *testing.T) {
	folder := filepath.Dir(save(t, lines(clockInPrompt(2))))
	db := storetest.Open(t, filepath.Join(folder, "store.db"), store.Write)
	if tally := importAll(t, db, writer.Options{}, folder); tally.Calls[writer.Added] != 2 || tally.Read.SkippedFiles > 0 {
		t.Fatalf("calls %v, %+v", tally.Calls, tally.Read)
	}
}

func TestSourcesThatOverlapAreNoted(t *testing.T) {
	log := lines(clockInPrompt(3))
	_, twins := records(t, log)
	for i, call := range twins {
		call.Source.Format, call.Prompt, call.IDs = "other", nil, []llm.ID{{Kind: llm.RecordID, Value: fmt.Sprint("row-", i)}}
		call.Start, call.End, call.Conversation = call.Start.Add(-5*time.Minute), time.Time{}, "" // Too far to be merged.
	}
	db := storetest.Open(t, filepath.Join(t.TempDir(), "store.db"), store.Write)
	keepAll(t, writer.New(db, writer.Options{}), twins...)
	_, unimported := records(t, log)
	before := overlay(t, db, detect.Options{}, unimported)
	importAll(t, db, writer.Options{}, save(t, log))
	for _, in := range []*analysis.Input{before, input(t, db, tally.Filter{})} {
		summary := summarise(t, in)
		if len(summary.Notes) != 1 || !strings.Contains(summary.Notes[0], "3 requests may be counted twice") {
			t.Errorf("the notes are %q", summary.Notes)
		}
	}
}
