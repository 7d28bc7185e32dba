package billing

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cachescope/cachescope/llm"
)

const million = 1_000_000

// monday is the first day of every test. Claude Sonnet 5 costs $2 a million tokens of input,
// $0.20 of reads, $2.50 of writes and $10 of output.
var monday = time.Date(2026, time.September, 7, 0, 0, 0, 0, time.UTC)

// row returns a bucket of plain input. Its name is "format/model/workspace/key", or the start of that.
func row(name string, fromHour, hours int, input int64) llm.Bucket {
	parts := strings.Split(name+"///", "/")
	start := monday.Add(time.Duration(fromHour) * time.Hour)
	return llm.Bucket{
		Source: llm.Source{Format: parts[0]}, Start: start, End: start.Add(time.Duration(hours) * time.Hour),
		Provider: "anthropic", Model: parts[1], Workspace: parts[2], APIKey: parts[3], Usage: llm.Usage{Input: input},
	}
}

// bill returns a line of a cost export for one day.
func bill(name string, day int, class string, cents llm.USD) llm.Bucket {
	b := row(name, 24*day, 24, 0)
	b.Usage, b.Billed = (llm.Usage{Missing: llm.AllCounts}), new(cents*llm.Dollar/100)
	if class != "" {
		b.Item = llm.Class(class).Item()
	}
	return b
}

func TestOnce(t *testing.T) {
	withQuantity := bill("cost/a", 0, "input", 100)
	withQuantity.Usage = llm.Usage{Input: 12}
	elsewhere := row("api/a", 0, 24, 10)
	elsewhere.Provider = "bedrock"
	contradicting := row("api/a", 0, 24, 5)
	contradicting.Usage.Output = 1
	for _, test := range []struct {
		name    string
		buckets []llm.Bucket
		input   int64
		cents   llm.USD
		rows    int
		note    string
	}{
		{"overlapping days", []llm.Bucket{row("csv/a", 0, 24, 1), row("csv/a", 24, 24, 2), row("csv/a", 24, 24, 2), row("csv/a", 48, 24, 4)}, 7, 0, 3, "overlap"},
		{"a partial day", []llm.Bucket{row("csv/a", 0, 24, 4), row("csv/a", 0, 24, 10)}, 10, 0, 1, "overlap"},
		{"ids and names", []llm.Bucket{row("api/a/wrkspc_1/apikey_1", 0, 24, 10), row("csv/a/Sales/bot", 0, 24, 10)}, 10, 0, 1, "overlap"},
		{"hours and days", []llm.Bucket{row("api/a", 0, 24, 10), row("api/a", 3, 1, 4), row("api/a", 9, 1, 6), row("api/a", 30, 1, 1)}, 11, 0, 3, "overlap"},
		{"a few hours of a day", []llm.Bucket{row("api/a", 0, 24, 10), row("api/a", 3, 1, 4)}, 10, 0, 1, "disagree about 2026-09-07"},
		{"by model and by workspace", []llm.Bucket{row("api/a", 0, 24, 10), row("api//w", 0, 24, 4), row("api//v", 0, 24, 6)}, 10, 0, 1, "overlap"},
		{"a total taken a moment later", []llm.Bucket{row("api/a", 0, 24, 1000), row("api", 0, 24, 1001)}, 1000, 0, 1, "overlap"},
		{"different workspaces", []llm.Bucket{row("api/a/w", 0, 24, 4), row("api/a/v/k", 0, 24, 6)}, 10, 0, 2, ""},
		{"different models", []llm.Bucket{row("api/a", 0, 24, 4), row("api/b", 5, 1, 6)}, 10, 0, 2, ""},
		{"different providers", []llm.Bucket{row("api/a", 0, 24, 10), elsewhere}, 20, 0, 2, ""},
		{"shifted weeks", []llm.Bucket{row("api/a", 0, 168, 10), row("api/a", 72, 168, 12)}, 12, 0, 1, "disagree"},
		{"usage and its bill", []llm.Bucket{row("api/a", 0, 24, 10), bill("api/a", 0, "", 100)}, 10, 100, 2, ""},
		{"a bill in two forms", []llm.Bucket{bill("api", 0, "", 100), bill("csv/a", 0, "input", 60), bill("csv/a", 0, "output", 40)}, 0, 100, 2, "overlap"},
		{"a bill that one form rounds", []llm.Bucket{bill("api/a", 0, "", 1001), bill("api/a", 1, "", 998), bill("csv/a/w", 0, "", 1000), bill("csv/a/w", 1, "", 999)}, 0, 1999, 2, "overlap"},
		{"a bill with quantities", []llm.Bucket{row("api/a", 0, 24, 10), withQuantity}, 10, 100, 2, ""},
		{"two organisations", []llm.Bucket{row("api/a", 0, 24, 10), contradicting}, 10, 0, 1, "--label organisation=NAME"},
	} {
		t.Run(test.name, func(t *testing.T) {
			kept, notes := Once(test.buckets)
			var input int64
			var billed llm.USD
			for _, b := range kept {
				input, billed = input+b.Usage.Input, billed+billedOf(b)
			}
			if input != test.input || billed != test.cents*llm.Dollar/100 || len(kept) != test.rows {
				t.Errorf("got %d tokens and $%s in %d rows, want %d and %d cents in %d", input, billed, len(kept), test.input, test.cents, test.rows)
			}
			if said := strings.Join(notes, " "); !strings.Contains(said, test.note) || test.note == "" && said != "" {
				t.Errorf("got notes %q, want %q", said, test.note)
			}
		})
	}
}

// Any mix of whole-day exports of the same traffic gives that traffic, in any order.
func TestAnyExportsOfTheSameTrafficCountOnce(t *testing.T) {
	const days = 4
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		var traffic []llm.Bucket
		for range 30 {
			name := "/" + string(rune('a'+random.IntN(2))) + "/" + string(rune('v'+random.IntN(2))) + "/" + string(rune('k'+random.IntN(3)))
			traffic = append(traffic, row(name, random.IntN(24*days), 1, 1+random.Int64N(million)))
		}
		var buckets []llm.Bucket
		var covered [days]bool
		for range 1 + random.IntN(4) {
			first := random.IntN(days)
			last := first + random.IntN(days-first)
			for d := first; d <= last; d++ {
				covered[d] = true
			}
			buckets = append(buckets, exportOf(traffic, first, last, random)...)
		}
		var want, got int64
		for _, b := range traffic {
			if covered[b.Start.Sub(monday)/day] {
				want += b.Usage.Input
			}
		}
		kept, _ := Once(slices.Clone(buckets))
		for _, b := range kept {
			got += b.Usage.Input
		}
		random.Shuffle(len(buckets), func(i, j int) { buckets[i], buckets[j] = buckets[j], buckets[i] })
		if again, _ := Once(buckets); got != want || !reflect.DeepEqual(kept, again) {
			t.Fatalf("seed %d: got %d tokens, want %d; the same when shuffled: %t", seed, got, want, reflect.DeepEqual(kept, again))
		}
	}
}

// exportOf sums some days of traffic in a random form, grain and grouping.
func exportOf(traffic []llm.Bucket, first, last int, random *rand.Rand) (export []llm.Bucket) {
	format, grain, dropped := []string{"api", "csv"}[random.IntN(2)], []time.Duration{time.Hour, day}[random.IntN(2)], random.IntN(8)
	for _, b := range traffic {
		if d := int(b.Start.Sub(monday) / day); d < first || d > last {
			continue
		}
		b.Source.Format, b.Start, b.End = format, b.Start.Truncate(grain), b.Start.Truncate(grain).Add(grain)
		for i, name := range []*string{&b.Model, &b.Workspace, &b.APIKey} {
			*name += format
			if dropped>>i&1 == 1 {
				*name = ""
			}
		}
		if i := slices.IndexFunc(export, func(e llm.Bucket) bool { return ID(&e) == ID(&b) }); i >= 0 {
			export[i].Usage.Input += b.Usage.Input
		} else {
			export = append(export, b)
		}
	}
	return export
}

func TestIDIgnoresTheFileAndTheCounts(t *testing.T) {
	early, late, other := row("csv/a/w", 0, 24, 4), row("csv/a/w", 0, 24, 10), row("csv/a//w", 0, 24, 4)
	late.Source.File, late.Source.Line = "later.csv", 9
	if ID(&early) != ID(&late) || ID(&early) == ID(&other) || !Supersedes(&late, &early) || Supersedes(&early, &late) {
		t.Errorf("got ids %s, %s and %s, or the wrong version won", ID(&early), ID(&late), ID(&other))
	}
}
