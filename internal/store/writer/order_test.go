package writer_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/internal/store"
	"github.com/cachescope/cachescope/internal/store/storetest"
	"github.com/cachescope/cachescope/internal/store/writer"
	"github.com/cachescope/cachescope/internal/testkit/simulate"
	"github.com/cachescope/cachescope/llm"
)

// traffic plays interleaved conversations of one app, with anything going wrong between turns.
func traffic(t *rapid.T) []byte {
	p := simulate.New(rapid.Uint64().Draw(t, "seed"))
	app := simulate.App{Model: rapid.SampledFrom([]string{"claude-sonnet-5", "gpt-5.2"}).Draw(t, "model"), Tools: p.Tools(3, 100), System: p.Text(1200)}
	var open []*simulate.Conversation
	for step := range rapid.IntRange(6, 24).Draw(t, "steps") {
		n := rapid.IntRange(0, min(len(open), 2)).Draw(t, "conversation")
		if n == len(open) {
			open = append(open, p.Open(rapid.SampledFrom([]string{"", fmt.Sprint("c", n)}).Draw(t, "id"), app))
		}
		switch c := open[n]; rapid.IntRange(0, 8).Draw(t, "fault") {
		case 1:
			p.Wait(rapid.SampledFrom([]time.Duration{20 * time.Minute, 35 * 24 * time.Hour}).Draw(t, "pause"))
		case 2:
			c.System = fmt.Sprintf("It is 10:%02d. %s", step, app.System)
		case 3:
			c.Tools = slices.Concat(c.Tools[1:], c.Tools[:1])
		case 4:
			open[(n+1)%len(open)] = c.Fork("")
		}
		open[n].Say(p.Text(rapid.IntRange(5, 300).Draw(t, "tokens")))
	}
	return p.Log()
}

// asSourcesGiveThem turns each call into records: whole, without its prompt, repeated, or in parts.
func asSourcesGiveThem(t *rapid.T, calls []*llm.Call) (records []*llm.Call) {
	clock := rapid.SampledFrom([]time.Duration{0, 0, time.Minute, -1}).Draw(t, "clock")
	for i, call := range calls {
		call.Start = call.Start.Truncate(clock)
		if clock < 0 {
			call.Start = time.Time{}
		}
		other := *call
		switch rapid.IntRange(0, 6).Draw(t, "form") {
		case 1:
			call.Prompt = nil
		case 2:
			records = append(records, &other)
		case 3: // The body comes apart from the counts.
			other.Fragment, other.Usage, call.Prompt = true, llm.Usage{Missing: llm.AllCounts}, nil
			records = append(records, &other)
		case 4: // Another source knows a better id, and an earlier start.
			other.Source.Format, other.Prompt = "other", nil
			other.IDs = append(slices.Clone(call.IDs), llm.ID{Kind: llm.RequestID, Value: fmt.Sprint("request-", i)})
			if clock == 0 {
				other.Start = other.Start.Add(-3 * time.Second)
			}
			records = append(records, &other)
		case 5: // A gateway shares nothing with the client but counts and time.
			other.Source.Format, other.Prompt, other.Conversation = "gateway", nil, ""
			other.IDs = []llm.ID{{Kind: llm.RecordID, Value: fmt.Sprint("row-", i)}}
			if clock == 0 {
				records = append(records, &other)
			}
		}
		records = append(records, call)
	}
	return records
}

// A delivery is records in batches of any size and order.
type delivery struct {
	reader  *ingest.Reader
	batches [][]*llm.Call
}

var deliveries = rapid.Custom(func(t *rapid.T) delivery {
	reader, calls := records(t, traffic(t))
	all := rapid.Permutation(asSourcesGiveThem(t, calls)).Draw(t, "order")
	return delivery{reader, slices.Collect(slices.Chunk(all, rapid.IntRange(1, len(all)).Draw(t, "batch")))}
})

// anyOrder keeps a delivery. The store must then equal one analysis,
// and so must the store with the last batch only laid over it.
func anyOrder(t failer, db *store.Store, d delivery) {
	reader, all, batches := d.reader, slices.Concat(d.batches...), d.batches
	options := detect.Options{Texts: reader}
	want, keeper := judged(all, options), writer.New(db, writer.Options{Detect: options})
	for i, batch := range batches {
		if i == len(batches)-1 {
			wantInput(t, overlay(t, db, options, batch), want, "model", "conversation")
		}
		keepAll(t, keeper, batch...)
	}
	wantReport(t, db, want, "day", "conversation")

	again := keepAll(t, keeper, all...)
	if len(again.Turns) > 0 || slices.ContainsFunc(again.Calls, func(o writer.Outcome) bool { return o.Status != writer.Known }) {
		t.Fatalf("the same records changed %d turns: %v", len(again.Turns), again.Calls)
	}
}

func TestAnyOrderGivesOneAnalysis(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		anyOrder(rt, storetest.Open(t, filepath.Join(t.TempDir(), "store.db"), store.Write), deliveries.Draw(rt, "delivery"))
	})
	// A database costs a server too much for many cases.
	seed := 0
	storetest.Each(t, func(t *testing.T, location string) {
		seed++
		anyOrder(t, storetest.Open(t, location, store.Write), deliveries.Example(seed))
	})
}
