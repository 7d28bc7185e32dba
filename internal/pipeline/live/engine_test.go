package live

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/internal/testkit/simulate"
	results "github.com/cachescope/cachescope/internal/view"
	"github.com/cachescope/cachescope/llm"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns the calls of a log, and the reader that holds their text.
func read(t testing.TB, log []byte) ([]*llm.Call, *ingest.Reader) {
	t.Helper()
	reader := ingest.NewReader(ingest.Options{Stdin: bytes.NewReader(log)})
	batch, err := reader.Read(t.Context(), "-")
	check(t, err)
	return batch.Calls, reader
}

// story returns the lines of interleaved conversations with faults of several kinds. One seed gives
// the same calls as requests and as spans.
func story(seed uint64, traces bool) [][]byte {
	random, p := rand.New(rand.NewPCG(seed, 0)), simulate.New(seed)
	p.Traces = traces
	app := simulate.App{Model: "claude-sonnet-5", Tools: p.Tools(3, 200), System: p.Text(1500)}
	conversations := []*simulate.Conversation{p.Open("a", app), p.Open("b", app), p.Open("", app)}
	for range 20 {
		c := conversations[random.IntN(len(conversations))]
		switch random.IntN(9) {
		case 0:
			p.Wait(6 * time.Minute)
		case 1:
			c.Tools = slices.Concat(c.Tools, p.Tools(1, 100))
		case 2:
			c.System = "It is " + p.Now().Format(time.RFC3339) + ". " + app.System
		}
		c.Say(p.Text(100))
	}
	return slices.Collect(bytes.Lines(p.Log()))
}

// describe gives a turn as --json does, but for what depends on how its records arrived.
func describe(t *detect.Turn) string {
	turn, call := *t, *t.Call
	turn.Revision, turn.Call, call.Source = 0, &call, llm.Source{}
	text, _ := json.Marshal(results.Turns().JSON(&turn))
	return string(text)
}

func TestRecordsInAnyOrderGiveTheTurnsOfAReport(t *testing.T) {
	revisions, misses := 0, 0
	for seed := range uint64(15) {
		random := rand.New(rand.NewPCG(seed, 1))
		// Each call is described by a request, a span or both, and some records come twice.
		var lines [][]byte
		requests, spans := story(seed, false), story(seed, true)
		for i := range requests {
			lines = append(lines, [][][]byte{{requests[i]}, {spans[i]}, {requests[i], spans[i]}, {spans[i], spans[i]}}[random.IntN(4)]...)
		}
		calls, reader := read(t, slices.Concat(lines...))
		options, want := detect.Options{Texts: reader}, map[string]string{}
		for _, turn := range detect.Analyse(calls, options) {
			want[turn.Call.Key] = describe(turn)
			if turn.Verdict == detect.Miss {
				misses++
			}
		}

		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		watch, got, history := NewFeed(New(Options{Detect: options}), tally.Filter{}), map[string]string{}, random.IntN(len(lines))
		for i, line := range lines {
			records, _ := read(t, line)
			for _, change := range watch.take(&ingest.Batch{Calls: records}, i < history).Changes {
				if change.After == nil {
					delete(got, change.Before.Call.Key)
					continue
				}
				got[change.After.Call.Key] = describe(change.After)
				if change.Before != nil {
					revisions++
					if change.After.Revision <= change.Before.Revision {
						t.Errorf("seed %d: revision %d follows %d", seed, change.After.Revision, change.Before.Revision)
					}
				}
			}
		}
		if len(got) != len(requests) || !maps.Equal(got, want) {
			for key := range want {
				if got[key] != want[key] {
					t.Fatalf("seed %d:\n  live %s\nreport %s", seed, got[key], want[key])
				}
			}
			t.Fatalf("seed %d: %d turns live and %d in the report, of %d calls", seed, len(got), len(want), len(requests))
		}
	}
	if revisions < 50 || misses < 30 {
		t.Errorf("the stories hold only %d revisions and %d misses", revisions, misses)
	}
}

// counted returns a call that is known by its counters alone.
func counted(id, conversation string, second int, read, written int64) *llm.Call {
	return &llm.Call{
		IDs: []llm.ID{{Kind: llm.ResponseID, Value: id}}, Source: llm.Source{Format: "requests", File: "a.jsonl", Line: second + 1},
		Start: time.Date(2026, 9, 14, 9, 0, second, 0, time.UTC), Provider: "anthropic", Model: "claude-sonnet-5", Conversation: conversation,
		Usage: llm.Usage{Input: 3, CacheRead: read, CacheWrite: written, Output: int64(second)},
	}
}

func TestForgettingKeepsTheLimitAndCountsNothingTwice(t *testing.T) {
	const limit, busy = 8, 60
	engine, turns, forgotten := New(Options{MaxCalls: limit}), 0, 0
	busyCall := func(n int) *llm.Call { return counted(fmt.Sprint("busy", n), "busy", n+1, 9000, 0) }
	engine.Add([]*llm.Call{counted("quiet0", "quiet", 0, 0, 9000)})
	for n := range busy {
		update := engine.Add([]*llm.Call{busyCall(n)})
		turns, forgotten = turns+len(update.Turns), forgotten+len(update.Forgotten)
		if engine.Len() > limit {
			t.Fatalf("%d calls are held", engine.Len())
		}
	}
	if turns != busy || forgotten != busy+1-limit {
		t.Errorf("got %d turns, and %d were forgotten", turns, forgotten)
	}
	if again := engine.Add([]*llm.Call{busyCall(0), busyCall(busy - 1)}); len(again.Turns) > 0 {
		t.Errorf("calls that were read again gave %s", describe(again.Turns[0]))
	}
	resumed := engine.Add([]*llm.Call{counted("quiet1", "quiet", 100, 0, 9000)}).Turns
	if len(resumed) != 1 || resumed[0].Verdict != detect.Miss {
		t.Errorf("the quiet conversation was forgotten: %s", describe(resumed[0]))
	}
}

func TestHistoryPastTheLimitIsAllJudged(t *testing.T) {
	engine := New(Options{MaxCalls: 10})
	for n := judgedAtOnce + 5; n >= 0; n-- {
		engine.Hold([]*llm.Call{counted(fmt.Sprint("m", n), "c", n, 0, 9000)})
	}
	update := engine.Add(nil)
	misses := slices.DeleteFunc(update.Turns, func(turn *detect.Turn) bool { return turn.Verdict != detect.Miss })
	if len(misses) != judgedAtOnce+5 || engine.Len() != 10 {
		t.Errorf("got %d misses, and %d calls are held", len(misses), engine.Len())
	}
}

func TestNotesAreToldOnce(t *testing.T) {
	watch := NewFeed(New(Options{}), tally.Filter{})
	twin := counted("other", "", 1, 0, 9000)
	twin.Source.Format, twin.IDs[0].Kind, twin.Start = "otlp", llm.SpanID, twin.Start.Add(time.Minute)
	var notes []string
	for _, loading := range []bool{true, false, false} {
		batch := &ingest.Batch{Notes: []string{"Mind."}, Buckets: []llm.Bucket{{}}, Calls: []*llm.Call{counted("one", "", 1, 0, 9000), new(*twin)}}
		notes = append(notes, watch.take(batch, loading).Notes...)
	}
	if len(notes) != 3 || notes[0] != "Mind." || notes[1] != exportNote || !strings.Contains(notes[2], "counted twice") {
		t.Errorf("got %q", notes)
	}
}

func TestFewerCallsAreHeldByDefaultWhereTheyShowTheirMessages(t *testing.T) {
	messages := &llm.Prompt{Messages: llm.Section{Last: (*llm.Link)(nil).Append(new(llm.Block), 0)}}
	for _, c := range []struct {
		prompt         *llm.Prompt
		maxCalls, want int
	}{{nil, 0, DefaultMaxCalls}, {messages, 0, DefaultMaxCalls / messagesWeight}, {messages, 30_000, 30_000}} {
		h := newHolding(c.maxCalls)
		for i := range c.want + 1 {
			h.add(&llm.Call{Key: strconv.Itoa(i), Prompt: c.prompt})
		}
		if forgotten := slices.Collect(h.surplus); len(forgotten) != 1 || forgotten[0].Key != "0" {
			t.Errorf("with a limit of %d, %d of %d calls are forgotten", c.maxCalls, len(forgotten), c.want+1)
		}
	}
}
