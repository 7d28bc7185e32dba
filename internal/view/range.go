package view

import (
	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/internal/text/human"
	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
)

// A costRange bounds a bill. Both equal the cost where that is exact, and are null where none of it
// is known. High is also null where nothing bounds the bill.
type costRange struct {
	Low  *llm.USD `json:"cost_low_usd"`
	High *llm.USD `json:"cost_high_usd"`
}

// newCostRange is told whether any of the cost is known, and whether all of it has a price.
func newCostRange(cost llm.USD, margin price.Margin, known, whole bool) costRange {
	if !known {
		return costRange{}
	}
	low, high := margin.Range(cost, whole)
	return costRange{Low: &low, High: high}
}

// remark returns the range in words, or "" if it would only repeat the cost.
func (r costRange) remark() string {
	if r.Low == nil {
		return ""
	}
	return human.Between(*r.Low, r.High)
}

// mark puts a tilde on a cost that is not exact.
func (r costRange) mark(cost Cell) Cell {
	if r.remark() != "" {
		cost.Shown = "~" + cost.Shown
	}
	return cost
}

func totalsRange(t *tally.Totals) costRange {
	return newCostRange(t.Cost, t.Margin(), t.KnowsCost(), t.UnpricedRequests == 0)
}

func turnRange(t *detect.Turn) costRange { return newCostRange(t.Cost, t.Margin, t.Priced(), true) }
