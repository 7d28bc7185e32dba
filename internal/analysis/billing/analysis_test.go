package billing

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cachescope/cachescope/internal/text/human"
	"github.com/cachescope/cachescope/llm"
)

const sonnet = "api/claude-sonnet-5"

// daily returns a day of a workload, which reads and writes the given percentages of its prompt tokens.
func daily(d int, prompt int64, read, write int) llm.Bucket {
	b := row(sonnet, 24*d, 24, prompt/100*int64(100-read-write))
	b.Usage.CacheRead, b.Usage.CacheWrite = prompt/100*int64(read), prompt/100*int64(write)
	return b
}

// series returns days of ten million tokens with the given hit rates. The rest is written.
func series(rates ...int) (buckets []llm.Bucket) {
	for d, rate := range rates {
		buckets = append(buckets, daily(d, 10*million, rate, 100-rate))
	}
	return buckets
}

func changed(buckets []llm.Bucket, change func(d int, b *llm.Bucket)) []llm.Bucket {
	for d := range buckets {
		change(d, &buckets[d])
	}
	return buckets
}

func summary(a *Analysis) string {
	var lines []string
	for _, f := range a.Findings {
		lines = append(lines, fmt.Sprint(f.Cause.Name, " ", f.First.Format("01-02"), " ", f.Last.Format("01-02"), " ", f.Estimated))
	}
	return strings.Join(lines, "\n")
}

func TestFindings(t *testing.T) {
	plain := func() []llm.Bucket { return []llm.Bucket{daily(0, 10*million, 0, 0), daily(1, 10*million, 0, 0)} }
	unpriced := func(_ int, b *llm.Bucket) { b.Model = "" }
	for _, test := range []struct {
		name    string
		buckets []llm.Bucket
		want    string
	}{
		// A day at 40% in place of 90% writes five million tokens that it would have read: 5 × $2.30.
		{"a fall", series(90, 90, 90, 40, 40), "hit-rate-fell 09-10 09-11 23"},
		{"a fall on a Saturday", series(90, 90, 90, 90, 90, 40, 40, 40, 40), "hit-rate-fell 09-12 09-15 46"},
		{"a fall that was mended", series(90, 90, 90, 90, 90, 90, 90, 40, 40, 40, 90, 90), "hit-rate-fell 09-14 09-16 34.5"},
		{"a small fall that triples the writes", series(97, 97, 97, 91, 91), "hit-rate-fell 09-10 09-11 2.76"},
		{"a fall after slow weekends", series(90, 90, 90, 90, 90, 60, 60, 90, 90, 40, 40, 40, 10, 10), "hit-rate-fell 09-16 09-20 57.5"},
		{"a fall to nothing is one finding", series(90, 90, 90, 0, 0), "hit-rate-fell 09-10 09-11 41.4"},
		{"a fall without a price", changed(series(90, 90, 90, 40, 40), unpriced), "hit-rate-fell 09-10 09-11 <nil>"},
		{"one bad day", series(90, 90, 90, 90, 40, 90, 90, 90), ""},
		{"a bad last day", series(90, 90, 90, 90, 40), ""},
		{"weekends", series(90, 90, 90, 90, 90, 50, 50, 90, 90, 90, 90, 90, 50, 50), ""},
		{"the first weekend", series(90, 90, 90, 90, 90, 50, 50), ""},
		{"a rise", series(40, 40, 40, 90, 90, 90), ""},
		{"a drift", series(90, 88, 86, 84, 82, 80, 78, 76, 74, 72, 70, 68, 66, 64, 62, 60, 58, 56, 54, 52), ""},
		{"holidays", append(series(90, 90, 90), daily(3, 2*million, 40, 60), daily(4, 2*million, 40, 60)), ""},
		{"a tiny workload", changed(series(90, 90, 90, 40, 40), func(d int, b *llm.Bucket) { *b = daily(d, 200_000, int(b.Usage.CacheRead/100_000), 10) }), ""},

		// Each day pays $0.50 more on 9.9 million writes and $1.80 less on 0.1 million reads.
		{"unread writes", series(1, 1), "unread-writes 09-07 09-08 9.54"},
		{"unread writes without a price", changed(series(1, 1), unpriced), "unread-writes 09-07 09-08 <nil>"},
		{"writes that just pay", series(23, 23), ""},
		{"few unread writes", []llm.Bucket{daily(0, 500_000, 0, 100)}, ""},
		{"unread writes that were mended", series(append(slices.Repeat([]int{0}, 20), 90, 90, 90)...), ""},

		// Ten of twenty million tokens at $1.80 less.
		{"never cached", plain(), "never-cached 09-07 09-08 18"},
		{"prompts too short to cache", changed(plain(), func(_ int, b *llm.Bucket) { b.Requests = 20_000 }), ""},
		{"no read counts", changed(plain(), func(_ int, b *llm.Bucket) { b.Usage.Missing = llm.ReadCount }), ""},
		{"little plain traffic", []llm.Bucket{daily(0, 2*million, 0, 0)}, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := summary(Analyse(test.buckets, Options{})); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestNoiseIsNoFallAndHidesNone(t *testing.T) {
	const runs = 1000
	alarms, found := 0, 0
	for seed := range uint64(runs) {
		random := rand.New(rand.NewPCG(seed, 2))
		rates, weekendDip := make([]int, 30), random.IntN(20)
		for d := range rates {
			rates[d] = min(100, 80+int(5*random.NormFloat64()))
			if d%7 >= 5 {
				rates[d] -= weekendDip
			}
		}
		alarms += len(Analyse(series(rates...), Options{}).Findings)
		fall := 7 + random.IntN(18)
		for d := fall; d < len(rates); d++ {
			rates[d] -= 35
		}
		if findings := Analyse(series(rates...), Options{}).Findings; len(findings) == 1 && findings[0].First.Equal(monday.AddDate(0, 0, fall)) {
			found++
		}
	}
	t.Logf("%d false alarms and %d falls dated rightly in %d runs", alarms, found, runs)
	if alarms > runs/200 || found < runs*95/100 {
		t.Fail()
	}
}

func TestFiltersChangeNoFinding(t *testing.T) {
	buckets := series(90, 90, 90, 40, 40)
	lastDay := Analyse(buckets, Options{Shown: func(b *llm.Bucket) bool { return b.Start.Equal(buckets[4].Start) }})
	if got := summary(lastDay); got != "hit-rate-fell 09-10 09-11 23" || lastDay.Totals.Usage.CacheRead != 4*million {
		t.Errorf("the last day shows %q and %d reads", got, lastDay.Totals.Usage.CacheRead)
	}
	if got := summary(Analyse(buckets, Options{Shown: func(b *llm.Bucket) bool { return b.Start.Equal(monday) }})); got != "" {
		t.Errorf("the first day shows %q", got)
	}
}

func TestABillIsNotAddedToItsUsage(t *testing.T) {
	// The usage costs $2 and is billed at $1.80. The next day has only a bill, of $3.
	totals := Analyse([]llm.Bucket{row(sonnet, 0, 24, million), bill(sonnet, 0, "input", 180), bill(sonnet, 1, "input", 300)}, Options{}).Totals
	if got := fmt.Sprint(totals.Total(), " ", totals.Billed); got != "5 4.8" {
		t.Errorf("got a cost and a billed amount of %s, want 5 and 4.8", got)
	}
}

func TestAbsurdCountsDoNotOverflow(t *testing.T) {
	var buckets []llm.Bucket
	for d := range 100 {
		buckets = append(buckets, row(sonnet, 24*d, 24, 100*million*million))
	}
	if a := Analyse(buckets, Options{}); a.Totals.Cost.Input <= 0 || !strings.Contains(strings.Join(a.Notes, " "), "too large") {
		t.Errorf("got a cost of %s and notes %q", a.Totals.Cost.Input, a.Notes)
	}
}

func TestPriceChecks(t *testing.T) {
	priority := row(sonnet, 48, 24, million)
	priority.Service.Tier = "priority"
	a := Analyse([]llm.Bucket{
		daily(0, 10*million, 50, 0), bill("csv/Claude Sonnet 5", 0, "input", 1000), bill("csv/Claude Sonnet 5", 0, "cache_read", 80),
		daily(1, 10*million, 0, 0), // no bill for this day
		priority, bill("csv/Claude Sonnet 5", 2, "input", 1),
		row("api/own-model", 72, 24, million), bill("csv/own-model", 3, "input", 700),
	}, Options{})
	var got []string
	for _, c := range a.PriceChecks {
		got = append(got, fmt.Sprint(c.Model, " ", c.Class, " ", c.Ours, " ", c.Billed, " ", c.Agrees()))
	}
	want := []string{"claude-sonnet-5 cache_read 1 0.8 false", "claude-sonnet-5 input 10 10 true", "own-model input <nil> 7 false"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPricesAreCheckedOnlyAgainstWhatWasBilledAlike(t *testing.T) {
	free, failed := row(sonnet, 0, 24, million), row("cursor/claude-sonnet-5", 0, 24, million)
	free.Provider, free.Service.Tier = "openai", "incentivized"
	failed.Provider, failed.Billed = "cursor", new(llm.USD)
	freeBill := bill("csv/claude-sonnet-5", 0, "input", 1)
	freeBill.Provider = "openai"
	a := Analyse([]llm.Bucket{
		free, freeBill, failed, row(sonnet, 0, 24, million), bill("csv/claude-sonnet-5", 0, "input", 50), bill("csv/claude-sonnet-5", 0, "other", 150),
	}, Options{})
	if len(a.PriceChecks) != 1 || a.PriceChecks[0].Class != "" || !a.PriceChecks[0].Agrees() {
		t.Errorf("got %+v, want one check of the model's whole bill, which agrees", a.PriceChecks)
	}
}

func TestReconciliation(t *testing.T) {
	logged := func(d int, model string, input int64) Logged {
		return Logged{Day: monday.AddDate(0, 0, d), Model: model, Requests: 1, Usage: llm.Usage{Input: input}, Cost: new(llm.USD(2000 * input))}
	}
	logs := []Logged{
		logged(0, "claude-sonnet-5-20260101", 2*million), logged(0, "claude-sonnet-5", million), logged(0, "claude-opus-5", million),
		logged(9, "claude-sonnet-5", million), logged(0, "gpt-5", million),
	}
	for name, test := range map[string]struct {
		buckets []llm.Bucket
		want    []string
	}{
		"by model": {
			[]llm.Bucket{row(sonnet, 0, 24, 4*million), row(sonnet, 24, 24, million)},
			[]string{"2026-09-07 claude-opus-5 0 1.0M ? $0.00 $2.00 ?", "2026-09-07 claude-sonnet-5 4.0M 3.0M 75.0% $8.00 $6.00 75.0%", "2026-09-08 claude-sonnet-5 1.0M 0 0.0% $2.00 $0.00 0.0%"},
		},
		"a week of all models": {[]llm.Bucket{row("api", 0, 168, 8*million)}, []string{"2026-09-07 to 2026-09-13 (all) 8.0M 4.0M 50.0% ? $8.00 ?"}},
		"a bill alone":         {[]llm.Bucket{bill("api", 0, "", 1000)}, []string{"2026-09-07 (all) ? 4.0M ? $10.00 $8.00 80.0%"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := Analyse(test.buckets, Options{Logs: logs})
			if total := TotalCoverage(a.Reconciliation); total.LoggedTokens != 4*million {
				t.Errorf("got %d logged tokens in all, want 4 million", total.LoggedTokens)
			}
			var got []string
			percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
			for _, c := range a.Reconciliation {
				got = append(got, strings.Join([]string{
					c.Day, cmp.Or(c.Model, "(all)"),
					show(c.Tokens, human.Tokens), human.Tokens(c.LoggedTokens), show(c.TokenShare(), percent),
					show(c.Cost, human.Dollars), show(c.LoggedCost, human.Dollars), show(c.CostShare(), percent),
				}, " "))
			}
			if !slices.Equal(got, test.want) || !strings.Contains(strings.Join(a.Notes, " "), "of 2 requests") {
				t.Errorf("got %q and notes %q, want %q", got, a.Notes, test.want)
			}
		})
	}
}

func show[T any](value *T, format func(T) string) string {
	if value == nil {
		return human.Unknown
	}
	return format(*value)
}
