package detect

import (
	"reflect"
	"slices"

	"github.com/cachescope/cachescope/internal/revise"
	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
)

// Texts supplies the text of blocks, which is needed only to tell what kind of difference lies
// between two of them. An *ingest.Reader is one.
type Texts interface {
	Text(call *llm.Call, block *llm.Block) (text string, ok bool)
}

// Options configure an analysis. The zero value is ready to use.
type Options struct {
	// Prices defaults to price.Default().
	Prices *price.Table
	// Texts may be nil. Causes that need text are then coarser.
	Texts Texts
	// MinLoss, if not 0, is the fewest lost tokens that make a miss, in place of each provider's noise.
	MinLoss int64
}

// Analyse judges calls, each of which must have its own key, and returns their turns in order of time.
func Analyse(calls []*llm.Call, options Options) []*Turn {
	sequence := NewSequence(options, 0)
	turns := make([]*Turn, len(calls))
	for i, call := range slices.SortedFunc(slices.Values(calls), llm.Compare) {
		turns[i], _ = sequence.Next(call)
	}
	return turns
}

// An Analyser judges calls as they arrive, in any order. Its turns are always those that Analyse
// would give for the calls it holds. It is not safe for concurrent use.
type Analyser struct {
	options Options
	nodes   map[string]*node
	index   index
	// watchers lists under each key the nodes that looked it up, whose verdict a late call may change.
	watchers index
	// outside replaces both indexes where the caller keeps the earlier turns: see Sequence and Judge.
	outside func(key llm.Hash) *node
	// byCounters is the comparison of calls without prompts. It is large, so one serves them all.
	byCounters comparison
	// rates lets the turns that have equal rates share them.
	rates map[price.Rates]*price.Rates
}

// NewAnalyser returns an Analyser that holds no calls.
func NewAnalyser(options Options) *Analyser {
	if options.Prices == nil {
		options.Prices = price.Default()
	}
	return &Analyser{
		options: options, nodes: map[string]*node{}, index: index{}, watchers: index{},
		rates: map[price.Rates]*price.Rates{},
	}
}

// Update drops the calls with the retired keys, then adds calls, each in place of any with the
// same key. It returns the turns that are new or have changed, in order of time.
func (a *Analyser) Update(calls []*llm.Call, retired []string) []*Turn {
	update := &update{analyser: a}
	reviser := revise.New(update)
	for _, key := range retired {
		a.retire(key, reviser)
	}
	for _, call := range slices.SortedStableFunc(slices.Values(calls), llm.Compare) {
		n := newNode(call)
		if old := a.nodes[call.Key]; old != nil {
			n.turn = old.turn
			a.retire(call.Key, reviser)
		}
		a.nodes[call.Key] = n
		n.keys(func(key llm.Hash) { a.index.add(key, n) })
		reviser.Queue(call)
		reviser.QueueDependents(call)
	}
	reviser.Run() // An update is sure of every answer, so one run does it all.
	return update.changed
}

// Forget drops calls to free their memory. Unlike retiring them, this leaves other turns as they are.
func (a *Analyser) Forget(keys ...string) {
	indexed, watching := sweep{index: a.index}, sweep{index: a.watchers}
	for _, key := range keys {
		if n := a.nodes[key]; n != nil {
			delete(a.nodes, key)
			n.keys(func(key llm.Hash) { indexed.remove(key, n) })
			for _, key := range n.watched {
				watching.remove(key, n)
			}
		}
	}
	indexed.finish()
	watching.finish()
}

func (a *Analyser) retire(key string, reviser *revise.Reviser) {
	if n := a.nodes[key]; n != nil {
		reviser.QueueDependents(n.call)
		delete(a.nodes, key)
		a.unwatch(n)
		n.keys(func(key llm.Hash) { a.index.remove(key, n) })
	}
}

// lookUp returns the latest call under a key that came before n.
func (a *Analyser) lookUp(key llm.Hash, n *node) *node {
	if a.outside != nil {
		return a.outside(key)
	}
	a.watchers.add(key, n)
	n.watched = append(n.watched, key)
	return a.index.before(key, n.call)
}

func (a *Analyser) unwatch(n *node) {
	for _, key := range n.watched {
		a.watchers.remove(key, n)
	}
	n.watched = n.watched[:0]
}

// An update is the [revise.Index] of an Analyser. It collects the turns that are new or have changed.
type update struct {
	analyser *Analyser
	changed  []*Turn
}

func (u *update) Keys(call *llm.Call) []llm.Hash { return Keys(call) }

func (u *update) Holder(key llm.Hash, before *llm.Call) (holder *llm.Call, sure bool) {
	if n := u.analyser.index.before(key, before); n != nil {
		return n.call, true
	}
	return nil, true
}

func (u *update) NextSeeker(search revise.Search) (seeker *llm.Call, sure bool) {
	if n := u.analyser.watchers.after(search.Key, search.Reached); n != nil {
		return n.call, true
	}
	return nil, true
}

func (u *update) Judge(call *llm.Call) revise.Outcome {
	n := u.analyser.nodes[call.Key]
	if n == nil || n.call != call {
		return revise.Settled // The call was retired or replaced while it waited.
	}
	u.analyser.unwatch(n)
	old, turn := n.turn, new(Turn)
	u.analyser.judge(n, turn)
	if old != nil && sameTurn(old, turn) {
		return revise.Settled
	}
	n.turn, u.changed = turn, append(u.changed, turn)
	if old == nil {
		return revise.Settled
	}
	turn.Revision = old.Revision + 1
	return revise.Changed
}

// sameTurn reports whether two turns of a call are equal but for their revision.
func sameTurn(old, turn *Turn) bool {
	a, b := *old, *turn
	if a.Call != b.Call || (a.Previous == nil) != (b.Previous == nil) {
		return false
	}
	if a.Previous != nil && a.Previous.Key != b.Previous.Key {
		return false
	}
	a.Revision, a.Previous, a.Difference = b.Revision, b.Previous, b.Difference
	return reflect.DeepEqual(a, b)
}
