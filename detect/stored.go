package detect

import (
	"slices"
	"sync"

	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
)

// Keys returns the keys under which later calls look for this one; some may repeat. With [Judge] it
// lets a program keep the turns itself, as in a database. Keys can change between releases.
func Keys(call *llm.Call) (keys []llm.Hash) {
	newNode(call).keys(func(key llm.Hash) { keys = append(keys, key) })
	return keys
}

// Judge returns the turn that Analyse would give a call. Of the calls that have a key among their
// [Keys] and that llm.Compare puts before this one, earlier must return the turn of the latest, or nil.
func Judge(call *llm.Call, options Options, earlier func(key llm.Hash) *Turn) *Turn {
	if options.Prices == nil {
		options.Prices = price.Default()
	}
	a := idleAnalysers.Get().(*Analyser)
	defer func() {
		*a = Analyser{rates: a.rates}
		idleAnalysers.Put(a)
	}()
	nodes := map[*Turn]*node{}
	a.options, a.outside = options, func(key llm.Hash) *node {
		turn := earlier(key)
		if turn != nil && nodes[turn] == nil {
			nodes[turn] = newNode(turn.Call)
			nodes[turn].turn = turn
		}
		return nodes[turn]
	}
	turn := new(Turn)
	a.judge(newNode(call), turn)
	return turn
}

// idleAnalysers serve [Judge]. An Analyser is larger than the turn that it makes, and its turns share their rates.
var idleAnalysers = sync.Pool{New: func() any { return &Analyser{rates: map[price.Rates]*price.Rates{}} }}

// For returns the turn with its verdict as it is, for a later record of its call and at the given rates,
// which are nil for a model without a price. Estimates follow the rates in proportion.
func (t *Turn) For(call *llm.Call, rates *price.Rates, margin price.Margin) *Turn {
	turn := *t
	turn.Call, turn.Rates, turn.Margin = call, rates, margin
	sameRates := rates == t.Rates || (rates != nil && t.Rates != nil && *rates == *t.Rates)
	switch {
	case call.Billed != nil:
		turn.Cost = *call.Billed
	case rates == nil:
		turn.Cost = 0
	default:
		turn.Cost = rates.Cost(call.Usage).Total()
	}
	if sameRates {
		return &turn
	}
	factor := 0.0
	if rates != nil && t.Rates != nil && t.Rates.Input > t.Rates.Read {
		factor = float64(rates.Input-rates.Read) / float64(t.Rates.Input-t.Rates.Read)
	}
	turn.Wasted = llm.USD(factor * float64(t.Wasted))
	if t.Verdict == Miss {
		turn.Wasted = turn.reloadCost(t.LostTokens)
	}
	turn.CompactionChange = llm.USD(factor * float64(t.CompactionChange))
	turn.Estimates = slices.Clone(t.Estimates)
	for i := range turn.Estimates {
		turn.Estimates[i].Cost = llm.USD(factor * float64(t.Estimates[i].Cost))
	}
	return &turn
}
