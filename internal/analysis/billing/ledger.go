package billing

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
)

// A ledger sets the tokens of each period and model beside the money billed for them.
type ledger map[period]page

type period struct {
	provider string
	span
}

// A page holds a period's entries by model. The entry under "" is for rows not grouped by model.
type page map[string]*entry

type entry struct {
	// usage and listed are the tokens and their price.
	usage  llm.Usage
	listed price.Cost
	// billed and unsplit are the money of the bill, in so many lines.
	billed  price.Cost
	unsplit llm.USD
	lines   int

	counted, unpriced, hasUnsplit bool
	// offBill is set if some of the tokens are known not to appear on the bill.
	offBill bool
	// hidesCache is set if some of the tokens may have been read at a lower price.
	hidesCache bool
	margin     price.Margin // of listed
}

func (e *entry) add(f *entry) {
	e.usage, e.listed, e.billed = e.usage.Plus(f.usage), plus(e.listed, f.listed), plus(e.billed, f.billed)
	e.unsplit, e.lines = e.unsplit+f.unsplit, e.lines+f.lines
	e.counted, e.unpriced = e.counted || f.counted, e.unpriced || f.unpriced
	e.hasUnsplit, e.offBill = e.hasUnsplit || f.hasUnsplit, e.offBill || f.offBill
	e.hidesCache, e.margin = e.hidesCache || f.hidesCache, e.margin.Plus(f.margin)
}

func (a *Analysis) ledger() ledger {
	l := make(ledger)
	for _, b := range a.shown {
		e := entry{counted: hasTokens(b.Bucket), usage: b.Usage, hidesCache: hidesCache(b.Bucket), margin: b.margin}
		if b.priced {
			e.listed = b.rates.Cost(b.Usage)
		} else {
			e.unpriced = tokensOf(b.Usage) > 0
		}
		e.offBill = isOffBill(b.Bucket)
		if b.Billed != nil {
			e.lines = 1
			if part := partOf(&e.billed, classOf(b.Bucket)); part != nil {
				*part = *b.Billed
			} else {
				e.unsplit, e.hasUnsplit = *b.Billed, true
			}
		}
		at := period{b.Provider, spanOf(b.Bucket)}
		if l[at] == nil {
			l[at] = make(page)
		}
		if l[at][b.model] == nil {
			l[at][b.model] = new(entry)
		}
		l[at][b.model].add(&e)
	}
	return l
}

// isOffBill reports whether a row's tokens are known to be missing from the provider's bill.
func isOffBill(b *llm.Bucket) bool {
	switch b.Provider {
	case "cursor": // what a plan includes, and events that failed
		return billedOf(b) == 0
	case "anthropic":
		return b.Billed == nil && strings.HasPrefix(b.Service.Tier, "priority")
	default:
		return b.Service.Tier == llm.ComplimentaryTier
	}
}

func (l ledger) periods() []period {
	return slices.SortedFunc(maps.Keys(l), func(p, q period) int {
		return cmp.Or(cmp.Compare(p.first, q.first), cmp.Compare(p.last, q.last), cmp.Compare(p.provider, q.provider))
	})
}

// merged returns the page with all models in the entry under "".
func (p page) merged() page {
	all := new(entry)
	for _, e := range p {
		all.add(e)
	}
	return page{"": all}
}

// A PriceCheck compares the price of a model's tokens of one class with what was billed for them.
type PriceCheck struct {
	// Model and Class are empty if the exports do not tell them apart.
	Provider, Model string
	Class           llm.Class
	// Days counts the days that have both tokens and a bill, and DaysApart those on which they differ.
	Days, DaysApart int
	Tokens          int64
	// Ours is nil for a model without a price.
	Ours   *llm.USD
	Billed llm.USD
}

// Agrees reports whether the two are within a hundredth of each other on every day.
func (c *PriceCheck) Agrees() bool { return c.DaysApart == 0 }

func (l ledger) checkPrices() []PriceCheck {
	type subject struct {
		provider, model string
		class           llm.Class
	}
	checks := make(map[subject]*PriceCheck)
	for at, p := range l {
		if p[""] != nil {
			p = p.merged()
		}
		for model, e := range p {
			alike := e.counted && e.lines > 0 && !e.offBill && !e.hidesCache && e.margin.Bounded()
			if !alike || (e.unpriced && (model == "" || model == llm.NoValue)) {
				continue
			}
			compare := func(class llm.Class, tokens int64, ours, billed llm.USD) {
				if tokens == 0 && billed == 0 {
					return
				}
				c := checks[subject{at.provider, model, class}]
				if c == nil {
					c = &PriceCheck{Provider: at.provider, Model: model, Class: class, Ours: new(llm.USD)}
					checks[subject{at.provider, model, class}] = c
				}
				c.Days, c.Tokens, c.Billed = c.Days+1, c.Tokens+tokens, c.Billed+billed
				// Each line of a bill may be rounded to a cent.
				slack := max(billed/100, llm.USD(e.lines)*llm.Dollar/200)
				if e.unpriced || max(ours-e.margin.Below-billed, billed-ours-e.margin.Above) > slack {
					c.DaysApart++
				}
				if e.unpriced || c.Ours == nil {
					c.Ours = nil
				} else {
					*c.Ours += ours
				}
			}
			// A model's audio and images are billed apart, and counted among its input and output.
			if e.hasUnsplit || model != "" && e.billed.Other != 0 {
				ours := e.listed.Total()
				if model != "" { // searches are billed apart from the model
					ours -= e.listed.Other
				}
				compare("", tokensOf(e.usage), ours, e.billed.Total()+e.unsplit)
				continue
			}
			compare(llm.ClassInput, e.usage.Input, e.listed.Input, e.billed.Input)
			compare(llm.ClassCacheRead, e.usage.CacheRead, e.listed.Read, e.billed.Read)
			compare(llm.ClassCacheWrite, e.usage.CacheWrite, e.listed.Write, e.billed.Write)
			compare(llm.ClassOutput, e.usage.Output, e.listed.Output, e.billed.Output)
		}
	}
	var sorted []PriceCheck
	for _, c := range checks {
		sorted = append(sorted, *c)
	}
	slices.SortFunc(sorted, func(c, d PriceCheck) int {
		return cmp.Or(cmp.Compare(c.Provider, d.Provider), cmp.Compare(c.Model, d.Model), cmp.Compare(c.Class, d.Class))
	})
	return sorted
}
