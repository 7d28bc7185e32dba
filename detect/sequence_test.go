package detect_test

import (
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	"pgregory.net/rapid"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/llm"
)

func TestLettingConversationsAndTurnsGoChangesNoVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		calls, reader := read(t, traffic(t, true).Log())
		if rapid.Bool().Draw(t, "counters only") {
			for i, call := range calls {
				call.Prompt = nil
				if i > 0 && rapid.Bool().Draw(t, "has a parent") {
					call.Parent = calls[rapid.IntRange(0, i-1).Draw(t, "parent")].IDs[0].Value
				}
			}
		}
		options := detect.Options{Texts: reader}
		sequence := detect.NewSequence(options, 0)
		sequence.Expect(forecastOf(calls))
		var got []*detect.Turn
		for _, call := range calls {
			turn, previous := sequence.Next(call)
			if (previous == nil) != (turn.Previous == nil) || (previous != nil && previous.Call != turn.Previous) {
				t.Fatalf("%s follows %v, and came with the turn %v", call.Key, turn.Previous, previous)
			}
			if rapid.Bool().Draw(t, "recycled") {
				turn = new(*turn)
				sequence.Recycle()
			}
			got = append(got, turn)
		}
		wantSame(t, got, detect.Analyse(calls, options))
	})
}

func forecastOf(calls []*llm.Call) *detect.Forecast {
	var forecast detect.Forecast
	for _, call := range calls {
		forecast.Add(call)
	}
	return &forecast
}

// countedCall returns a call that wrote 50,000 tokens and read none.
func countedCall(key, conversation string, minute int) *llm.Call {
	return &llm.Call{
		Key: key, IDs: []llm.ID{{Kind: llm.ResponseID, Value: key}}, Conversation: conversation, Model: "claude-sonnet-5",
		Start: time.Date(2026, 9, 14, 9, minute, 0, 0, time.UTC), Usage: llm.Usage{CacheWrite: 50_000},
	}
}

func TestAnEndedConversationIsFreed(t *testing.T) {
	calls := []*llm.Call{countedCall("a1", "a", 0), countedCall("b1", "b", 1), countedCall("c1", "c", 2), countedCall("b2", "b", 3)}
	sequence := detect.NewSequence(detect.Options{}, 0)
	sequence.Expect(forecastOf(calls))
	var turns []weak.Pointer[detect.Turn]
	for _, call := range calls[:3] {
		turn, _ := sequence.Next(call)
		turns = append(turns, weak.Make(turn))
	}
	runtime.GC()
	if ended, open := turns[0].Value(), turns[1].Value(); ended != nil || open == nil {
		t.Errorf("held the ended conversation: %t; held the open one: %t", ended != nil, open != nil)
	}
	runtime.KeepAlive(sequence)
}

func TestARecycledTurnServesAgainOnceNoCallCanFollowIt(t *testing.T) {
	calls := []*llm.Call{
		countedCall("a1", "a", 0), countedCall("b1", "b", 1), countedCall("a2", "a", 2), countedCall("b2", "b", 3),
	}
	sequence := detect.NewSequence(detect.Options{}, 0)
	sequence.Expect(forecastOf(calls))
	a1, _ := sequence.Next(calls[0])
	sequence.Recycle()
	var reused []bool
	for _, call := range calls[1:] {
		turn, _ := sequence.Next(call)
		reused = append(reused, turn == a1)
	}
	if want := []bool{false, false, true}; !slices.Equal(reused, want) {
		t.Errorf("the later turns took the first one's memory: %v, want %v", reused, want)
	}
}

func TestAPredecessorBeyondTheLimitMustBeRecalled(t *testing.T) {
	calls := []*llm.Call{countedCall("a1", "a", 0), countedCall("b1", "b", 1), countedCall("c1", "c", 2), countedCall("a2", "a", 3)}
	for _, c := range []struct {
		limit  int
		recall bool
		want   detect.Verdict
	}{{3, false, detect.Miss}, {2, false, detect.Cold}, {2, true, detect.Miss}} {
		sequence := detect.NewSequence(detect.Options{}, c.limit)
		var turns []*detect.Turn
		for call := range slices.Values(calls[:3]) {
			turn, _ := sequence.Next(call)
			turns = append(turns, turn)
		}
		if c.recall {
			sequence.Recall(turns[0])
		}
		if turn, _ := sequence.Next(calls[3]); turn.Verdict != c.want {
			t.Errorf("limit %d, recalled %t: got %s, want %s", c.limit, c.recall, turn.Verdict, c.want)
		}
	}
}
