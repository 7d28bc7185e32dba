package detect

import (
	"cmp"

	"github.com/cachescope/cachescope/internal/measure"
	"github.com/cachescope/cachescope/llm"
)

// A Fold gathers the shares of one incident into a finding, in bounded memory. The result does not
// depend on the order in which turns, sums and other folds are added.
type Fold struct {
	finding Finding
	// example is the share of finding.Example.
	example       Share
	conversations measure.Distinct
	deployments   deployments
}

var findingMeasures = measure.ListOf[Finding]()

// NewFold returns a fold of no turns.
func NewFold(incident Incident) Fold {
	return Fold{finding: Finding{Incident: incident, Evidence: Proven}, deployments: deployments{}}
}

// Sums returns what a turn's share adds to its finding: the measures, the evidence and the time.
func (s *Share) Sums(turn *Turn) Finding {
	call := turn.Call
	sums := Finding{
		Incident: s.Incident, Evidence: s.Evidence, First: call.Start, Last: call.Start,
		Turns: 1, LostTokens: s.LostTokens, Wasted: s.Wasted, Estimated: s.Estimated,
		LostTime: s.lostTime, ReadTokens: call.Usage.CacheRead, WrittenTokens: call.Usage.CacheWrite,
	}
	sums.Blocked, sums.Behind = s.blocked, s.behind
	if s.Missed {
		sums.Misses = 1
	}
	if s.Missed && turn.LossIsFloor {
		sums.Floors = 1
	}
	if s.unpriced {
		sums.Unpriced = 1
	}
	return sums
}

// Add adds a turn's share, and reports whether the turn has become the example. A database that has summed
// many shares calls the four steps apart.
func (f *Fold) Add(turn *Turn, share *Share) (kept bool) {
	sums := share.Sums(turn)
	f.AddSums(&sums)
	f.AddConversation(turn.Conversation)
	call := turn.Call
	f.AddHour(&Deployment{
		Team: call.Label("team"), Environment: call.Label("environment"), Version: call.Label("version"),
		First: call.Start, Last: call.Start, Turns: 1, Losses: int(min(share.LostTokens, 1)), Wasted: share.Wasted,
	})
	f.OfferExample(turn, share)
	return f.finding.Example == turn
}

// AddSums adds measures, widens the period, and keeps the weaker evidence, unless sums has none.
func (f *Fold) AddSums(sums *Finding) {
	own := &f.finding
	findingMeasures.Add(own, sums)
	own.First, own.Last = measure.Widen(own.First, own.Last, sums.First, sums.Last)
	if sums.Evidence != "" && sums.Evidence.strength() < own.Evidence.strength() {
		own.Evidence = sums.Evidence
	}
}

// AddConversation counts a conversation once, however often it is given. It ignores the empty name.
func (f *Fold) AddConversation(name string) {
	if name != "" {
		f.conversations.Add(name)
	}
}

// OfferExample makes a turn the example if it wasted more than the one before, else lost more
// tokens, else came earlier.
func (f *Fold) OfferExample(turn *Turn, share *Share) {
	if best := f.finding.Example; best != nil {
		order := cmp.Or(cmp.Compare(share.Wasted, f.example.Wasted), cmp.Compare(share.LostTokens, f.example.LostTokens))
		if order < 0 || (order == 0 && llm.Compare(turn.Call, best.Call) >= 0) {
			return
		}
	}
	f.finding.Example, f.finding.Where, f.finding.Detail, f.example = turn, share.Where, share.Detail, *share
}

// Merge adds a fold of other turns, and leaves that as it is.
func (f *Fold) Merge(other *Fold) {
	f.AddSums(&other.finding)
	f.conversations.Merge(&other.conversations)
	f.deployments.merge(other.deployments)
	if other.finding.Example != nil {
		f.OfferExample(other.finding.Example, &other.example)
	}
}

// Trim makes the fold small enough to be kept for each day of an endless stream. It changes nothing that
// a copy of the fold shares.
func (f *Fold) Trim() {
	const mostExact = 4000 // conversations, in under 150 KB. An estimate from half as many is within about 2%.
	f.conversations = f.conversations.Coarse(mostExact)
}

// Holds reports whether the sums so far bear the finding out.
func (f *Fold) Holds() bool { return f.finding.holds() }

// Finding returns a copy of the finding so far, which [Rank] finishes.
func (f *Fold) Finding() *Finding {
	finding := f.finding
	count, exact := f.conversations.Count()
	finding.Conversations, finding.ConversationsEstimated = count, !exact
	finding.Deployments = f.deployments.byCost()
	return &finding
}
