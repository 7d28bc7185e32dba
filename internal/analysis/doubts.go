package analysis

import (
	"fmt"

	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/internal/text/human"
	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
)

// DoubtNotes says, in a sentence each, why a price is not exact and what to do. The tiers are those
// without a list price.
func DoubtNotes(doubts price.Doubts, tiers []string) []string {
	var notes []string
	for _, note := range []struct {
		doubt price.Doubts
		text  string
	}{
		{price.UnlistedTier, fmt.Sprintf("A service tier without a list price (%s) is counted at the standard rates, "+
			"which may not be the bill. Give its factor with --prices FILE.", human.List(tiers, 5))},
		{price.UnlistedDiscount, "A batch, flex or background request whose model lists no such discount is counted " +
			"at the standard rates. Give the factor with --prices FILE."},
		{price.UnlistedSearch, "The cost leaves out web searches that have no price. Give one with --prices FILE."},
		{price.UncountedOutput, "The cost leaves out output that the log does not count. Log the whole usage."},
		{price.PromptSize, "A sum of several requests or passes does not show which of them paid the long-context " +
			"rates, so its cost is a range. A log of each request has the exact cost."},
		{price.PriceChange | price.PeakHours, "A request without a time is counted at today's off-peak price, and its " +
			"model has had others. Log a timestamp."},
		{price.WriteLifetime, "Cache writes whose lifetime the log does not give are priced at the shorter, cheaper " +
			"one. Log the whole usage object, or the request."},
	} {
		if doubts.Has(note.doubt) {
			notes = append(notes, note.text)
		}
	}
	return notes
}

// RangeNote says in one sentence that a cost is not exact, and where the bill lies. It is empty for an
// exact cost, and where the only doubt is that not all of the usage has a price, which has its own note.
func RangeNote(cost llm.USD, margin price.Margin, allPriced bool) []string {
	if margin.Doubts == 0 {
		return nil
	}
	between := human.Between(margin.Range(cost, allPriced))
	if between == "" {
		return nil
	}
	return []string{fmt.Sprintf("The cost of %s is not exact: the bill is %s.", human.Dollars(cost), between)}
}

// TotalsRangeNote is the RangeNote of calls.
func TotalsRangeNote(totals *tally.Totals) []string {
	return RangeNote(totals.Cost, totals.Margin(), totals.UnpricedRequests == 0)
}
