package price

import (
	"cmp"
	"time"

	"github.com/cachescope/cachescope/llm"
)

// A Quote holds the likeliest rates of a call or a bucket, and how sure the price at those rates is.
type Quote struct {
	Rates  Rates
	Margin Margin
}

// A Margin says how far a bill may lie below and above a price. It is zero for a price that is
// known, and the margin of a sum is the sum of the margins.
type Margin struct {
	Below, Above llm.USD
	Doubts       Doubts
}

// Plus returns the margin of the sum of two prices.
func (m Margin) Plus(n Margin) Margin {
	return Margin{Below: m.Below + n.Below, Above: m.Above + n.Above, Doubts: m.Doubts | n.Doubts}
}

// Bounded reports whether Above is the most that the bill can exceed the price by.
func (m Margin) Bounded() bool { return !m.Doubts.Has(UnlistedTier | UnlistedSearch | UncountedOutput) }

// Range returns the least and the most that the bill for a cost can be. High is nil where nothing bounds
// it, as when some of the usage has no price and so is not in the cost.
func (m Margin) Range(cost llm.USD, allPriced bool) (low llm.USD, high *llm.USD) {
	if !allPriced || !m.Bounded() {
		return cost - m.Below, nil
	}
	return cost - m.Below, new(cost + m.Above)
}

// Doubts is a set of reasons why a price cannot be known. The bits are stored.
type Doubts uint8

// The doubts.
const (
	UnlistedTier     Doubts = 1 << iota // the service tier has no list price, and may cost more
	UnlistedDiscount                    // the model has no listed factor for a batch, flex or a window
	UnlistedSearch                      // the model's web searches have no list price
	PromptSize                          // a sum may hold prompts on both sides of the long-context threshold
	PriceChange                         // the price changed within the span of time, or the time is unknown
	PeakHours                           // the span of time holds peak and off-peak hours
	WriteLifetime                       // tokens were written for a lifetime that the source does not name
	UncountedOutput                     // the source gives no count of a call's output
)

// Has reports whether any of the given doubts is in the set.
func (d Doubts) Has(doubts Doubts) bool { return d&doubts != 0 }

// Quote prices a call, or returns false if its model has no price. It does not look at call.Billed.
func (t *Table) Quote(call *llm.Call) (Quote, bool) {
	p := purchase{
		start: call.Start, end: call.Start, service: call.Service, usage: &call.Usage,
		prompt: call.Usage.Prompt(), requests: 1,
	}
	switch passes := call.Passes; {
	case call.Summed:
		p.requests = 0
	case passes != nil && passes.Listed:
		p.prompt = max(passes.First.Prompt(), passes.Last.Prompt())
	case passes != nil:
		p.passes = true
	}
	quote, ok := t.schedule(call.Provider, call.Model).quote(&p)
	// A call without any count has no price to doubt, and a free model's output changes none.
	if quote.Rates.Output > 0 && call.Usage.Has(llm.InputCount) && !call.Usage.Has(llm.OutputCount) {
		quote.Margin.Doubts |= UncountedOutput
	}
	return quote, ok
}

// BucketQuote prices a bucket, or returns false if its model has no price. The rates are those at
// its start, off-peak unless all of it is in peak hours, and for a prompt of its average size.
// It does not look at b.Billed.
func (t *Table) BucketQuote(b *llm.Bucket) (Quote, bool) {
	return t.schedule(b.Provider, b.Model).quote(&purchase{
		start: b.Start, end: b.End, service: b.Service, usage: &b.Usage,
		prompt: b.Usage.Prompt(), requests: b.Requests, maxPrompt: b.MaxPrompt, long: b.LongContext,
	})
}

// A purchase is what is known of the requests to be priced.
type purchase struct {
	// start and end are equal for one call, and zero if it has no time.
	start, end time.Time
	service    llm.Service
	usage      *llm.Usage
	// prompt sums the prompts of so many requests. Requests and maxPrompt are 0 when unknown.
	prompt, requests, maxPrompt int64
	// long is true if the source says that the long-context rates apply, and passes if prompt
	// sums the passes of one request.
	long, passes bool
}

func (s *schedule) quote(p *purchase) (Quote, bool) {
	if p.service.Free {
		return Quote{}, true
	}
	first := s.at(p.start)
	if first == nil && p.end.After(p.start) {
		first = s.at(p.end.Add(-1)) // The model came out within the span.
	}
	if first == nil {
		return Quote{}, false
	}
	regional := s.regional(p.service.Region)
	quote := first.quote(p, regional)
	if len(s.periods) == 1 || (!p.start.IsZero() && !p.end.After(p.start)) {
		return quote, true
	}

	cost := quote.Rates.Cost(*p.usage).Total()
	until := cmp.Or(p.end, time.Now())
	for i := range s.periods {
		period := &s.periods[i]
		if period == first || (period.From.Before(first.From) && !p.start.IsZero()) || !period.From.Before(until) {
			continue
		}
		other := period.quote(p, regional)
		change := other.Rates.Cost(*p.usage).Total() - cost
		quote.Margin.Below = max(quote.Margin.Below, other.Margin.Below-change)
		quote.Margin.Above = max(quote.Margin.Above, other.Margin.Above+change)
		quote.Margin.Doubts |= other.Margin.Doubts
		if change != 0 {
			quote.Margin.Doubts |= PriceChange
		}
	}
	return quote, true
}

// quote prices a purchase as if all of it lay in the period.
func (p *Period) quote(bought *purchase, regional bool) Quote {
	tier, doubts := p.tier(bought.service)
	adjust := func(rates Rates) Rates {
		if tier.Factor != 1 || tier.ReadFactor != 1 {
			rates = rates.times(tier.Factor, tier.ReadFactor)
		}
		if regional {
			rates = rates.times(p.Regional, p.Regional)
		}
		return rates
	}
	peak, offPeak := false, true
	if p.Peak != nil {
		peak, offPeak = p.Peak.during(bought.start, bought.end)
	}
	short := p.Rates
	if !offPeak {
		short = p.Peak.Rates
	}
	share := bought.longShare(p.LongAbove)
	rates := short
	if share.likely {
		rates = p.Long
	}
	rates = adjust(rates)

	usage := *bought.usage
	if usage.WebSearches > 0 && !p.searchListed {
		doubts |= UnlistedSearch
	}
	if share.least != share.most {
		doubts |= PromptSize
	}
	if peak && offPeak && share.least < 1 {
		doubts |= PeakHours
	}
	dearest := usage
	if !usage.Has(llm.WriteLifetime) && usage.CacheWrite > usage.CacheWriteLong && rates.WriteLong > rates.Write {
		doubts |= WriteLifetime
		dearest.CacheWriteLong = usage.CacheWrite
	}
	if doubts == 0 || usage.Prompt()+usage.Output+usage.WebSearches == 0 {
		return Quote{Rates: rates}
	}

	mixed := func(short Rates, longShare float64, usage llm.Usage) llm.USD {
		shortCost, longCost := adjust(short).Cost(usage).Total(), adjust(p.Long).Cost(usage).Total()
		return shortCost + llm.USD(longShare*float64(longCost-shortCost))
	}
	low, high := mixed(short, share.least, usage), mixed(short, share.most, dearest)
	if doubts.Has(PeakHours) {
		low = min(low, mixed(p.Peak.Rates, share.least, usage))
		high = max(high, mixed(p.Peak.Rates, share.most, dearest))
	}
	if doubts.Has(UnlistedTier | UnlistedDiscount) {
		low = llm.USD(leastFactor(TierName(bought.service)) * float64(low))
	}
	cost := rates.Cost(usage).Total()
	return Quote{Rates: rates, Margin: Margin{Below: max(0, cost-low), Above: max(0, high-cost), Doubts: doubts}}
}

// A share bounds the part of the tokens, from 0 to 1, that pays the long-context rates.
type share struct {
	least, most float64
	// likely is true if those rates are the better guess for all of them.
	likely bool
}

const (
	// largestPrompt is the largest context window of a model with long-context rates.
	largestPrompt = 2_000_000
	// A conversation that grows evenly averages half of its last prompt, and short side requests
	// can halve that again. So below a quarter of the threshold, an average suggests no long prompt.
	longestToAverage = 4
)

func (p *purchase) longShare(threshold int64) share {
	largest := cmp.Or(p.maxPrompt, largestPrompt)
	switch {
	case threshold == 0:
		return share{}
	case p.long:
		return share{least: 1, most: 1, likely: true}
	case p.prompt <= threshold || largest <= threshold:
		return share{}
	case p.passes:
		return share{most: 1, likely: true}
	case p.requests == 1:
		return share{least: 1, most: 1, likely: true}
	case p.requests == 0:
		return share{most: 1}
	}
	average := float64(p.prompt) / float64(p.requests)
	switch {
	case average*longestToAverage < float64(threshold):
		return share{}
	case average <= float64(threshold):
		return share{most: 1}
	}
	// The fewest tokens are long when every prompt is either at the threshold or as large as can be.
	longRequests := (average - float64(threshold)) / float64(largest-threshold)
	return share{least: min(1, longRequests*float64(largest)/average), most: 1, likely: true}
}
