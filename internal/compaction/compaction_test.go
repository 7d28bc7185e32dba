package compaction

import (
	"math"
	"strings"
	"testing"

	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
)

const opening = 30_000

func replayOf(t *testing.T, model string, previous int64, usage llm.Usage) Replay {
	t.Helper()
	call := &llm.Call{Model: model, Usage: usage}
	quote, listed := price.Default().Quote(call)
	if !listed {
		t.Fatalf("%s has no price", model)
	}
	return Replay{Context: Context{call, &quote.Rates, opening}, Prices: price.Default(), Previous: previous}
}

// grown is a call to a model that reads at $0.50 a million, writes at $6.25 and answers at $25.
func grown(t *testing.T, previous, prompt int64) Replay {
	return replayOf(t, "claude-opus-4-8", previous, llm.Usage{CacheRead: previous, CacheWrite: prompt - previous})
}

func TestAtMatchesASessionThatCompacts(t *testing.T) {
	const threshold, step, after = 200_000, 1000, opening + 3600 + 5500 + 5500
	var billed, replayed, compacted llm.USD
	small := int64(opening)
	for prompt := int64(opening + step); prompt < 800_000; prompt += step {
		r := grown(t, prompt-step, prompt)
		cost := r.Rates.Cost(r.Call.Usage).Total()
		billed, replayed = billed+cost, replayed+cost+r.At(threshold, Cheap)

		usage := llm.Usage{CacheRead: small, CacheWrite: step}
		small += step
		if small > threshold {
			usage = llm.Usage{CacheRead: small + opening/2, CacheWrite: after - opening/2, Output: 3600}
			small = after
		}
		compacted += r.Rates.Cost(usage).Total()
	}
	if math.Abs(float64(replayed-compacted)) > 0.01*float64(compacted) || 2*compacted > billed {
		t.Errorf("billed $%s, replayed $%s, want within 1%% of $%s", billed, replayed, compacted)
	}
}

func TestAtLeavesAlone(t *testing.T) {
	for name, change := range map[string]llm.USD{
		"a prompt at the threshold":                 grown(t, 199_000, 200_000).At(200_000, Dear),
		"a first call":                              grown(t, 0, 300_000).At(200_000, Dear),
		"a threshold that no compaction gets under": grown(t, 199_000, 200_000).At(opening+14_600, Cheap),
	} {
		if change != 0 {
			t.Errorf("%s: got a change of $%s", name, change)
		}
	}
	if change := grown(t, 200_000, 200_001).At(200_000, Cheap); change <= 0 {
		t.Errorf("the call that compacts: got a change of $%s, want a cost", change)
	}
}

func TestRemovedTokensAreRefundedAsBilled(t *testing.T) {
	const removed = 200_000 - (opening + 14_600)
	if got := grown(t, 250_000, 251_000).At(200_000, Cheap); got != -removed*500 {
		t.Errorf("a hit: got $%s", got)
	}
	missed := replayOf(t, "claude-opus-4-8", 250_000, llm.Usage{CacheWrite: 251_000})
	if got := missed.At(200_000, Cheap); got != -removed*6250 {
		t.Errorf("a miss: got $%s", got)
	}
	// Above 200K this model reads at $0.60 a million, and else at $0.30.
	tiered := replayOf(t, "claude-sonnet-4-5", 250_000, llm.Usage{CacheRead: 250_000})
	if got := tiered.At(200_000, Cheap); got != (250_000-removed)*300-250_000*600 {
		t.Errorf("a long-context price: got $%s", got)
	}
}

func TestBeforePause(t *testing.T) {
	const after = opening + 14_600
	expired := replayOf(t, "claude-opus-4-8", 150_000, llm.Usage{CacheWrite: 151_000})
	change, removed := expired.BeforePause(true, 0, 149_999, Cheap)
	if want := llm.USD(150_000*500 + 3600*25_000 - (150_000-after)*6250); change != want || removed != 150_000-after {
		t.Errorf("got $%s and %d tokens, want $%s", change, removed, want)
	}
	if change, removed := expired.BeforePause(true, 0, 150_000, Cheap); change != 0 || removed != 0 {
		t.Errorf("a prompt that is short enough: got $%s and %d tokens", change, removed)
	}
	if change, _ := grown(t, 151_000, 152_000).BeforePause(false, removed, 0, Cheap); change != llm.USD(-removed*500) {
		t.Errorf("the next call: got $%s", change)
	}
}

func TestCarryingAndPayback(t *testing.T) {
	long := grown(t, 399_000, 400_000)
	// $0.20 to read, $0.09 for the summary and $0.1702 to write 29,600 tokens, against $0.1777 a call.
	if calls, pays := long.PaysWithin(Cheap); long.CarryCost() != llm.Dollar/5 || calls != 3 || !pays {
		t.Errorf("carrying costs $%s, and compacting pays within %d calls: %t", long.CarryCost(), calls, pays)
	}
	if _, pays := grown(t, 40_000, opening+14_600).PaysWithin(Cheap); pays {
		t.Error("compacting pays although it removes nothing")
	}
}

func TestWhatEachCaseCosts(t *testing.T) {
	// Worked out by hand for a prompt of 200,000 tokens, at $1 a million for a read, $10 for input and $100 for
	// output: the summary and 200 tokens for each extra call, the history, those calls' reads, and $9 more a million
	// for all of the new prompt but 15,000 tokens.
	perMillion := 2 * grown(t, 1, 2).Rates.Read
	rates := &price.Rates{Read: perMillion, Input: 10 * perMillion, Output: 100 * perMillion}
	for _, c := range []struct {
		model string
		guess Case
		after int64
		cost  string
	}{
		{"claude-opus-4-8", Cheap, 44_600, "0.8264"},
		{"claude-opus-4-8", Likely, 51_500, "1"},
		{"claude-opus-4-8", Dear, 67_500, "3.1975"},
		{"gpt-5.4", Cheap, 42_500, "0.6975"},
		{"gpt-5.4", Likely, 51_000, "0.995"},
		{"gpt-5.4", Dear, 63_500, "3.1535"},
	} {
		context := Context{&llm.Call{Model: c.model, Usage: llm.Usage{CacheRead: 200_000}}, rates, opening}
		after, cost := context.after(c.guess), context.cost(rates, c.guess, 200_000, true)
		if after != c.after || cost.String() != c.cost {
			t.Errorf("%s, case %d: $%s for a prompt of %d, want $%s for %d", c.model, c.guess, cost, after, c.cost, c.after)
		}
	}
}

func TestAnUnknownOpeningIsTheUsualOne(t *testing.T) {
	for prompt, want := range map[int64]int64{37_999: 37_999, 38_001: 38_000} {
		if got := (Context{Call: &llm.Call{Usage: llm.Usage{Input: prompt}}}).opening(); got != want {
			t.Errorf("of a prompt of %d: got %d", prompt, got)
		}
	}
}

func TestCompactionsLieSomeStepsApart(t *testing.T) {
	const threshold = opening + 14_600 + 100
	for past, compacts := range map[int64]bool{5000: false, 5001: true} {
		if change := grown(t, threshold+1, threshold+past).At(threshold, Cheap); (change > 0) != compacts {
			t.Errorf("%d tokens past the threshold: got a change of $%s", past, change)
		}
	}
}

func TestEachAgentsSetting(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{How("Claude Code", Advised("Claude Code")), `"autoCompactWindow": 200000`},
		{How("Claude Code", 100_000), `"autoCompactWindow": 100000`},
		{How("Claude Code", 99_999), "/compact"},
		{How("Codex", Advised("Codex")), "model_auto_compact_token_limit = 150000"},
		{How("Gemini CLI", 200_000), "compressionThreshold to 0.19"},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("got %q, want %q in it", c.got, c.want)
		}
	}
}
