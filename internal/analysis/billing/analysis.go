package billing

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/cachescope/cachescope/internal/text/human"
	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
)

// Options say how to price buckets and which of them to show.
type Options struct {
	Prices *price.Table
	// Quotes may be nil.
	Quotes Quotes
	// Shown is the user's filter; nil shows everything. Findings rest on all buckets, and are shown
	// if a bucket of their workload and period is.
	Shown func(*llm.Bucket) bool
	// Logs are the sums of the calls that pass the same filter. With any, the analysis reconciles the two.
	Logs []Logged
}

// An Analysis is what a set of exports shows.
type Analysis struct {
	// Rows counts the buckets shown, and Start and End bound those that have times.
	Rows       int
	Start, End time.Time
	Totals     Sums
	// Findings are sorted by their estimates, the largest first.
	Findings       []*Finding
	Reconciliation []Coverage
	// PriceChecks has an entry for each model and class for which there are both tokens and a bill.
	PriceChecks []PriceCheck
	Notes       []string
	// Caveats are those of the Notes that bear on which rows count.
	Caveats []string

	shown []pricedBucket
	// varies has a bit for each of the Dimensions in which the shown buckets differ.
	varies uint
	// usageDays holds the days for which a usage export gives the cost, so that a bill would repeat it.
	usageDays map[providerDay]organisations
}

type providerDay struct {
	provider string
	day      int32
}

// Analyse takes buckets as they were read or stored, overlaps and all.
func Analyse(buckets []llm.Bucket, options Options) *Analysis {
	kept, notes := Once(buckets)
	a := &Analysis{Notes: notes, Caveats: slices.Clip(notes), usageDays: make(map[providerDay]organisations)}
	prices := cmp.Or(options.Prices, price.Default())
	all := a.withinLimits(withPrices(kept, prices, options.Quotes))
	shows := func(b pricedBucket) bool { return options.Shown == nil || options.Shown(b.Bucket) }
	a.shown = groupBy(all, shows)[true]
	unpriced := make(map[string]bool)
	for _, b := range a.shown {
		if days := spanOf(b.Bucket); b.Billed == nil {
			for d := days.first; d <= days.last; d++ {
				at := providerDay{b.Provider, d}
				a.usageDays[at] = a.usageDays[at].with(b.Organisation)
			}
		}
	}
	for _, b := range a.shown {
		sums := a.sumsOf(b)
		a.Totals.add(&sums)
		for i, dimension := range ownDimensions {
			if a.varies&(1<<i) == 0 && valueOf(b, dimension) != valueOf(a.shown[0], dimension) {
				a.varies |= 1 << i
			}
		}
		if sums.UnpricedTokens > 0 {
			unpriced[b.model] = true
		}
		a.Start, a.End = cmp.Or(a.Start, b.Start), later(a.End, b.End)
	}
	a.Rows = len(a.shown)
	a.Findings = find(all, shows)
	ledger := a.ledger()
	a.PriceChecks = ledger.checkPrices()
	a.Reconciliation = a.reconcile(ledger, options.Logs)
	a.noteGaps(unpriced)
	a.noteDoubts(prices)
	return a
}

// withinLimits leaves out the buckets whose sums would overflow, which no real bill comes near.
func (a *Analysis) withinLimits(buckets []pricedBucket) []pricedBucket {
	const mostTokens, mostDollars = 1e18, 2e9
	var tokens, dollars float64
	for i, b := range buckets {
		tokens, dollars = tokens+float64(tokensOf(b.Usage)), dollars+math.Abs(billedOf(b.Bucket).Float())
		if rates := &b.rates; b.priced {
			dollars += llm.USD(max(rates.Output, rates.WriteLong)).Float()*float64(tokensOf(b.Usage))/1e6 + rates.WebSearch.Float()*float64(b.Usage.WebSearches)
		}
		if tokens > mostTokens || dollars > mostDollars {
			a.Notes = append(a.Notes, fmt.Sprintf("The exports' counts are too large to add up, so %s from %s on are left out.",
				human.Plural(len(buckets)-i, "row"), b.Source))
			return buckets[:i]
		}
	}
	return buckets
}

func (a *Analysis) noteGaps(unpriced map[string]bool) {
	if unpriced[""] {
		a.Notes = append(a.Notes, "An export is not grouped by model, so its tokens have no price. Export it again, grouped by model.")
	}
	delete(unpriced, "")
	delete(unpriced, llm.NoValue)
	if len(unpriced) > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("The cost of the exports leaves out %s, for want of a price; give one with --prices.",
			human.List(slices.Sorted(maps.Keys(unpriced)), 5)))
	}
	if a.Rows > 0 && isUndated(a.shown[0].Bucket) {
		a.Notes = append(a.Notes, a.shown[0].Source.File+" has no times, so it is at today's prices and --since and "+
			"--until hide it. Fetch it again with bucket_width set.")
	}
	if hidden := a.Totals.hiddenPrompt; hidden > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("An export has no cache counts, so its %s prompt tokens count as input "+
			"and have no part in the hit rate or the findings. An export with a row for each request has them.",
			human.Tokens(hidden)))
	}
	if a.Rows > 0 && !a.Totals.HasUsage {
		a.Notes = append(a.Notes, "A cost export has no token counts. Give the usage export with it, to see hit rates and findings and to check prices.")
	}
}
