package detect

import (
	"fmt"

	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
)

// judge overwrites turn with a call's verdict, from the calls before it.
func (a *Analyser) judge(n *node, turn *Turn) {
	c, continued := a.predecessor(n)
	*turn = Turn{Call: n.call, Conversation: conversationOf(n, continued), CachedTokens: n.cachedTokens()}
	a.price(turn)
	if c == nil {
		turn.Lifetime = n.lifetime(nil)
	} else {
		turn.Previous, turn.Lifetime, turn.Edits = c.previous.call, n.lifetime(c.previous), c.edits
		turn.Growth = c.growth()
		if !n.call.Events.Has(llm.Compacted) {
			turn.Flags, turn.Difference = c.flags(), c.difference()
		}
	}
	s := subject{node: n, comparison: c, turn: turn, server: a.serverOf(n)}
	turn.ReadUnit = s.readUnit()
	if c != nil {
		c.server = s.server
	}
	if c == nil && n.opensSession() {
		s.worker = a.lookUp(n.openingKey(), n)
	}
	s.decide(a.options.MinLoss)
	s.countStep()
	turn.App = s.app()
	turn.Estimates = s.estimates()
	replayCompaction(turn, continued, a.options.Prices)
}

// decide fills in the verdict, its cause and the loss. MinLoss is as in [Options].
func (s subject) decide(minLoss int64) {
	c, turn := s.comparison, s.turn
	if !s.counted() || s.call.Summed {
		turn.Verdict = Unknown
		if c != nil && !s.call.Summed {
			turn.OtherCauses = c.faultsInPrompts()
		}
		return
	}
	turn.Verdict, turn.Reason = s.exemption()
	if turn.Verdict != "" {
		return
	}
	if c != nil {
		turn.ReusableTokens, turn.LostTokens = c.loss(minLoss)
	}
	billed := firstPass(s.call)
	switch {
	case turn.LostTokens > 0:
		turn.Verdict, turn.Wasted = Miss, turn.reloadCost(turn.LostTokens)
		turn.Reason, turn.OtherCauses = diagnose(c)
		if turn.missedUnseen() {
			turn.Streak = min(c.previous.turn.Streak+1, longStreak)
		}
		if c.lossIsFloor {
			turn.LossIsFloor = true
			turn.Detail += "; the loss is a lower bound, since the log does not show the size of all that was kept"
		}
		return
	case billed.CacheRead > 0 && !s.readOnlyOpening():
		turn.Verdict = Hit
		if c != nil && !c.continues {
			excuseOwnTools(turn)
		}
	case turn.CachedTokens == 0 && billed.CacheWrite == 0 && s.needsMarkers():
		turn.Verdict = Uncached
	default:
		turn.Verdict = Cold
	}
	found := s.explanation()
	turn.Reason = found.Reason
	if found.repeated > 0 {
		turn.ReusableTokens = billed.CacheRead + found.repeated
		turn.LostTokens, turn.Wasted = found.repeated, found.wasted
	}
}

// conversationOf returns the call's own conversation id, or else that of the history it continues.
// A history without one is named after its first call.
func conversationOf(n, continued *node) string {
	switch {
	case n.call.Conversation != "":
		return n.call.Conversation
	case continued != nil && continued.turn.Conversation != "":
		return continued.turn.Conversation
	case continued != nil:
		n = continued
	case n.call.Prompt == nil:
		return ""
	}
	return fmt.Sprintf("~%010x", uint64(textKey(conversationKey, n.call.Key))>>24)
}

// billingTolerance is the share, one in so many, by which a bill may differ from the list price through
// rounding alone.
const billingTolerance = 200

// price sets the turn's cost and rates.
func (a *Analyser) price(turn *Turn) {
	call := turn.Call
	quote, listed := a.options.Prices.Quote(call)
	if listed {
		rates := a.rates[quote.Rates]
		if rates == nil {
			rates = new(quote.Rates)
			a.rates[quote.Rates] = rates
		}
		turn.Rates, turn.Cost, turn.Margin = rates, quote.Rates.Cost(call.Usage).Total(), quote.Margin
	}
	if call.Billed == nil {
		return
	}
	difference := max(*call.Billed-turn.Cost, turn.Cost-*call.Billed)
	if listed && billingTolerance*difference > turn.Cost && call.Usage.Has(llm.InputCount|llm.OutputCount) {
		if rates, ok := quote.Rates.Billing(call.Usage, *call.Billed); ok {
			turn.Rates = new(rates)
		}
	}
	turn.Cost, turn.Margin = *call.Billed, price.Margin{}
}
