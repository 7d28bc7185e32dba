package compare

import (
	"flag"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/analysis/billing"
	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
)

func TestMain(m *testing.M) {
	// The command line can still ask for another seed or more checks.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "200")
	os.Exit(m.Run())
}

// A request is a turn before it is priced. Its prompt is read, lost and fresh together.
type request struct {
	model                        string
	read, lost, fresh, output    int64
	cause                        detect.Cause
	first, plainInput, longLived bool
	// markup is the percentage that the provider's own figure lies above the rates, if it gave one.
	markup int64
}

var (
	testModels = []string{"large", "medium", "small"}
	testCauses = []detect.Cause{detect.Expired, detect.Timestamp, detect.ToolsChanged}
)

// A priceList holds each model's rate for reads, in cents a million. The other rates are multiples of it.
type priceList map[string]int64

func listPrices() priceList { return priceList{"large": 50, "medium": 20, "small": 3, "new": 110} }

func (p priceList) rates(model string) *price.Rates {
	if p[model] == 0 {
		return nil
	}
	read := price.Rate(p[model]) * price.Rate(llm.Dollar/100)
	return &price.Rates{Read: read, Input: 10 * read, Write: 25 * read / 2, WriteLong: 20 * read, Output: 50 * read}
}

func (r request) turn(prices priceList) *detect.Turn {
	usage := llm.Usage{CacheRead: r.read, CacheWrite: r.lost + r.fresh, Output: r.output}
	if r.plainInput {
		usage.Input, usage.CacheWrite = usage.CacheWrite, 0
	} else if r.longLived {
		usage.CacheWriteLong = usage.CacheWrite
	}
	t := &detect.Turn{Call: &llm.Call{Model: r.model, Usage: usage}, Conversation: "c", Verdict: detect.Hit, Rates: prices.rates(r.model)}
	if !r.first {
		t.Previous = new(llm.Call)
	}
	if r.lost > 0 {
		t.Verdict, t.Cause, t.LostTokens = detect.Miss, r.cause, r.lost
	}
	if t.Rates != nil {
		t.Cost, t.Wasted = t.Rates.Cost(usage).Total(), t.Rates.Cost(t.Reloaded()).Total()-t.Rates.Read.Of(r.lost)
	}
	if r.markup > 0 {
		t.Cost = (t.Cost + 1) * llm.USD(100+r.markup) / 100
		t.Call.Billed = &t.Cost
	}
	return t
}

// drawRequests returns some traffic to every model, all of which bill their loads in one way.
func drawRequests(t *rapid.T) []request {
	tokens := rapid.Int64Range(1000, 200_000)
	var drawn []request
	for _, model := range testModels {
		r := request{model: model, plainInput: rapid.Bool().Draw(t, "plain input"), longLived: rapid.Bool().Draw(t, "long-lived")}
		for i := range rapid.IntRange(2, 6).Draw(t, "requests") {
			r.read, r.fresh, r.output, r.lost = tokens.Draw(t, "read"), tokens.Draw(t, "fresh"), tokens.Draw(t, "output"), 0
			r.first = i == 0
			if !r.first && rapid.Bool().Draw(t, "misses") {
				r.lost, r.cause = tokens.Draw(t, "lost"), rapid.SampledFrom(testCauses).Draw(t, "cause")
			}
			drawn = append(drawn, r)
		}
	}
	return drawn
}

// drawAnything adds what real logs have: models without a price, the provider's own figures, empty counts.
func drawAnything(t *rapid.T) []request {
	tokens := rapid.OneOf(rapid.Just[int64](0), rapid.Int64Range(0, 1e9))
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) request {
		return request{
			model: rapid.SampledFrom([]string{"large", "small", "new", "unpriced"}).Draw(t, "model"),
			read:  tokens.Draw(t, "read"), lost: tokens.Draw(t, "lost"), fresh: tokens.Draw(t, "fresh"), output: tokens.Draw(t, "output"),
			cause: rapid.SampledFrom(testCauses).Draw(t, "cause"), first: rapid.Bool().Draw(t, "first"),
			plainInput: rapid.Bool().Draw(t, "plain input"), longLived: rapid.Bool().Draw(t, "long-lived"),
			markup: rapid.SampledFrom([]int64{0, 0, 5, 70}).Draw(t, "markup"),
		}
	}), 0, 12).Draw(t, "requests")
}

// A form is how requests reach a ledger.
type form string

const (
	asCalls         form = "calls"
	asRows          form = "rows"
	asUncountedRows form = "rows that do not count requests"
)

var forms = rapid.SampledFrom([]form{asCalls, asRows, asUncountedRows})

func (f form) ledger(requests []request, prices priceList) *ledger {
	l := newLedger()
	for _, r := range requests {
		t := r.turn(prices)
		if f == asCalls {
			l.addTurn(t)
			continue
		}
		row := billing.Row{Bucket: &llm.Bucket{Model: r.model, Usage: t.Call.Usage}, Rates: t.Rates}
		if t.Priced() {
			row.Cost = &t.Cost
		}
		if f == asRows {
			row.Requests = 1
		}
		l.addRow(row)
	}
	return l
}

func moved(parts []Part) (names []string) {
	for _, p := range parts {
		if p.USD != 0 {
			names = append(names, p.Name)
		}
	}
	return names
}

func TestPartsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, dearer := forms.Draw(t, "form"), listPrices()
		dearer["large"] += rapid.Int64Range(0, 30).Draw(t, "price rise")
		first, second := drawAnything(t), drawAnything(t)
		var change llm.USD
		for _, r := range first {
			change -= r.turn(listPrices()).Cost
		}
		for _, r := range second {
			change += r.turn(dearer).Cost
		}
		before, after := f.ledger(first, listPrices()), f.ledger(second, dearer)
		parts := split(before, after, f != asCalls)
		for _, p := range parts {
			change -= p.USD
		}
		if change != 0 {
			t.Fatalf("the parts leave $%s: %v", change, parts)
		}

		// Settling would hide any error, so the steps must begin and end at the real bills.
		b := newBlend(before, after)
		start := b.cost()
		for _, step := range b.factors(f != asCalls) {
			b.moved[step] = true
		}
		for l, got := range map[*ledger]float64{before: start, after: b.cost()} {
			if want := l.cost - l.unsplit; abs(llm.USD(got)-want) > 100+want/1e12 {
				t.Fatalf("the factors multiply to $%s, and the bill is $%s", llm.USD(got), want)
			}
		}
	})
}

func TestEqualSidesGiveZeros(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, requests := forms.Draw(t, "form"), drawRequests(t)
		if rapid.Bool().Draw(t, "anything") {
			requests = drawAnything(t)
		}
		shuffled := rapid.Permutation(requests).Draw(t, "order")
		if parts := split(f.ledger(requests, listPrices()), f.ledger(shuffled, listPrices()), f != asCalls); moved(parts) != nil {
			t.Fatalf("got %v", parts)
		}
	})
}

func TestOneFactorMovesOnlyItsPart(t *testing.T) {
	// Each change but the first is made to the requests of one model, so that it cannot pass for the mix.
	each := func(change func(*request)) func([]request, string, priceList) []request {
		return func(requests []request, model string, _ priceList) []request {
			for i := range requests {
				if requests[i].model == model {
					change(&requests[i])
				}
			}
			return requests
		}
	}
	triple := func(requests []request, _ string, _ priceList) []request { return slices.Repeat(requests, 3) }
	reprice := func(requests []request, model string, prices priceList) []request {
		prices[model] += 7
		return requests
	}
	scale := each(func(r *request) { r.read, r.lost, r.fresh = 2*r.read, 2*r.lost, 2*r.fresh })
	talk := each(func(r *request) { r.output += 500 })
	swap := each(func(r *request) { r.model = "new" })
	for _, test := range []struct {
		name, part string
		form       form
		change     func(requests []request, model string, prices priceList) []request
	}{
		{"three times the requests", "requests", asCalls, triple},
		{"twice the prompts", "prompt-size", asCalls, scale},
		{"more output", "output", asCalls, talk},
		{"another model", "model-mix", asCalls, swap},
		{"a price rise", "prices", asCalls, reprice},
		{"another lifetime", "write-premium", asCalls, each(func(r *request) { r.longLived, r.plainInput = !r.longLived, false })},
		{"first calls read nothing", "first-loads", asCalls, each(func(r *request) {
			if r.first {
				r.read, r.fresh = 0, r.fresh+r.read
			}
		})},
		{"a cause loses more", "expired", asCalls, each(func(r *request) {
			if !r.first && (r.lost == 0 || r.cause == detect.Expired) {
				r.cause, r.read, r.lost = detect.Expired, 0, r.lost+r.read
			}
		})},
		{"a cause is gone", "timestamp", asCalls, each(func(r *request) {
			if r.cause == detect.Timestamp {
				r.read, r.lost = r.read+r.lost, 0
			}
		})},
		{"an export with three times the requests", "requests", asRows, triple},
		{"an export with twice the prompts", "prompt-size", asRows, scale},
		{"an export with more output", "output", asUncountedRows, talk},
		{"an export with another model", "model-mix", asUncountedRows, swap},
		{"an export with a price rise", "prices", asUncountedRows, reprice},
		{"an export with fewer reads", "cache-writes", asUncountedRows, each(func(r *request) {
			if !r.plainInput {
				r.read, r.fresh = 0, r.fresh+r.read
			}
		})},
	} {
		t.Run(test.name, func(t *testing.T) {
			var changed int
			rapid.Check(t, func(t *rapid.T) {
				requests, prices := drawRequests(t), listPrices()
				before := test.form.ledger(requests, prices)
				requests = test.change(requests, rapid.SampledFrom(testModels).Draw(t, "changed model"), prices)
				after := test.form.ledger(requests, prices)
				var want []string
				if after.cost != before.cost {
					want, changed = []string{test.part}, changed+1
				}
				if parts := split(before, after, test.form != asCalls); !slices.Equal(moved(parts), want) {
					t.Fatalf("want only %v to move, got %v", want, parts)
				}
			})
			if changed == 0 {
				t.Error("the change never moved the bill")
			}
		})
	}
}

func TestANewCauseCostsItsWaste(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, second := drawRequests(t), drawRequests(t)
		second[1].lost, second[1].cause = 9000, detect.Routing
		parts := split(asCalls.ledger(first, listPrices()), asCalls.ledger(second, listPrices()), false)
		got := parts[slices.IndexFunc(parts, func(p Part) bool { return p.Name == "routing" })].USD
		if want := second[1].turn(listPrices()).Wasted; abs(got-want) > 20 {
			t.Fatalf("got $%s, want $%s", got, want)
		}
	})
}

func TestRequestsThatChangeModelTakeTheirTokensWithThem(t *testing.T) {
	big, tiny := request{model: "large", read: 90_000, fresh: 2000, output: 900}, request{model: "small", read: 1000, fresh: 50, output: 10}
	rerouted := big
	rerouted.model = tiny.model
	parts := split(asCalls.ledger([]request{big, big, tiny}, listPrices()), asCalls.ledger([]request{big, rerouted, tiny}, listPrices()), false)
	if !slices.Equal(moved(parts), []string{"model-mix"}) {
		t.Errorf("got %v", parts)
	}
}
