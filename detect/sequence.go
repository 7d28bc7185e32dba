package detect

import (
	"maps"
	"slices"

	"github.com/cachescope/cachescope/llm"
)

// A Sequence judges calls that come in the order of [llm.Compare], one at a time, and gives the
// turns that Analyse would. It keeps only the calls that a later one may still follow. It is not
// safe for concurrent use.
type Sequence struct {
	analyser *Analyser
	// latest has, under each index key, the latest call so far that has the key.
	latest map[llm.Hash]*node
	// found lists the calls that were looked up for the call that is being judged.
	found []*node

	// held lists the indexed calls, oldest first. It is kept only if there is a limit.
	held  []*node
	limit int

	// awaited counts, by the key of an id or a conversation, the calls still to come that name it.
	// It is nil unless Expect has been called.
	awaited map[llm.Hash]int32
	// modelKeys lists the modelThreadKeys of each conversation that has not ended.
	modelKeys map[llm.Hash][]llm.Hash

	// last is the call that was judged last, and spare has turns that nothing refers to any more.
	last  *node
	spare []*node
}

// NewSequence returns a Sequence that has seen no call. With a limit above 0 it keeps only that many
// of the latest calls, and the caller must [Sequence.Recall] any predecessor that is older.
func NewSequence(options Options, limit int) *Sequence {
	s := &Sequence{analyser: NewAnalyser(options), latest: map[llm.Hash]*node{}, limit: limit}
	s.analyser.outside = func(key llm.Hash) *node {
		earlier := s.latest[key]
		if earlier != nil {
			s.found = append(s.found, earlier)
		}
		return earlier
	}
	return s
}

// A Forecast notes which ids and conversations some calls name. The zero value is ready.
type Forecast struct {
	// parents has the key of each call's parent. Few are named twice, so counting them would save nothing.
	parents []llm.Hash
	// conversations counts the calls by the key of their conversation.
	conversations map[llm.Hash]int32
}

// Add notes a call. The order does not matter, and noting one twice only costs memory.
func (f *Forecast) Add(call *llm.Call) {
	if call.Parent != "" {
		f.parents = append(f.parents, textKey(idKey, call.Parent))
	}
	if call.Conversation != "" {
		if f.conversations == nil {
			f.conversations = map[llm.Hash]int32{}
		}
		f.conversations[textKey(conversationKey, call.Conversation)]++
	}
}

// Expect lets the Sequence forget a conversation after its last call. It must come before Next, with a
// forecast that has noted every call to come. It leaves the forecast as it is.
func (s *Sequence) Expect(forecast *Forecast) {
	s.awaited = make(map[llm.Hash]int32, len(forecast.parents)+len(forecast.conversations))
	maps.Copy(s.awaited, forecast.conversations)
	for _, key := range forecast.parents {
		s.awaited[key]++
	}
	s.modelKeys = map[llm.Hash][]llm.Hash{}
}

// Next judges the next call. It also returns the turn of the call's predecessor, or nil.
func (s *Sequence) Next(call *llm.Call) (turn, previous *Turn) {
	n, turn := s.newNode(call)
	s.found = s.found[:0]
	s.analyser.judge(n, turn)
	n.turn, s.last = turn, n
	for _, earlier := range s.found {
		if earlier.call == turn.Previous {
			previous = earlier.turn
		}
	}
	n.keys(func(key llm.Hash) { s.index(key, n) })
	s.hold(n)
	if s.awaited != nil {
		s.release(n)
	}
	return turn, previous
}

// Recycle says that the caller keeps no pointer to the turn of the last call, and will keep none when it
// is a predecessor. Its memory then serves a later turn. A report on an agent's logs allocates a quarter
// less that way.
func (s *Sequence) Recycle() {
	if s.last == nil || s.last.recycled || s.limit > 0 { // With a limit, the held list refers to it.
		return
	}
	s.last.recycled = true
	s.spareIfUnused(s.last)
}

// newNode returns a call's node, and room for its turn.
func (s *Sequence) newNode(call *llm.Call) (*node, *Turn) {
	if len(s.spare) == 0 {
		return newNode(call), new(Turn)
	}
	n := s.spare[len(s.spare)-1]
	s.spare = s.spare[:len(s.spare)-1]
	turn := n.turn
	*n = *newNode(call)
	return n, turn
}

// index makes n the latest call under a key.
func (s *Sequence) index(key llm.Hash, n *node) {
	n.indexed++
	s.unlink(s.latest[key])
	s.latest[key] = n
}

func (s *Sequence) remove(key llm.Hash) {
	if n := s.latest[key]; n != nil {
		s.unlink(n)
		delete(s.latest, key)
	}
}

// unlink counts off one of the keys of a node, which may be nil.
func (s *Sequence) unlink(n *node) {
	if n == nil {
		return
	}
	n.indexed--
	s.spareIfUnused(n)
}

func (s *Sequence) spareIfUnused(n *node) {
	if n.indexed == 0 && n.recycled {
		s.spare = append(s.spare, n)
	}
}

// Recall makes a turn that was judged elsewhere a possible predecessor of the calls to come. It
// displaces no later call.
func (s *Sequence) Recall(turn *Turn) {
	n := newNode(turn.Call)
	n.turn = turn
	n.keys(func(key llm.Hash) {
		if other := s.latest[key]; other == nil || llm.Compare(other.call, n.call) < 0 {
			s.index(key, n)
		}
	})
	if n.indexed > 0 {
		s.hold(n)
	}
}

// hold counts an indexed call against the limit, and forgets the oldest one beyond it.
func (s *Sequence) hold(n *node) {
	if s.limit == 0 {
		return
	}
	s.held = append(s.held, n)
	if len(s.held) <= s.limit {
		return
	}
	oldest := s.held[0]
	s.held[0], s.held = nil, s.held[1:]
	oldest.keys(func(key llm.Hash) {
		if s.latest[key] == oldest {
			s.remove(key)
		}
	})
}

// release removes the keys of the ids and the conversation that no call after n names.
func (s *Sequence) release(n *node) {
	call := n.call
	if call.Parent != "" {
		s.arrived(textKey(idKey, call.Parent))
	}
	for _, id := range call.IDs {
		if key := textKey(idKey, id.Value); s.awaited[key] == 0 {
			s.remove(key)
		}
	}
	if call.Conversation == "" {
		return
	}
	conversation := textKey(conversationKey, call.Conversation)
	if n.hidesSideCalls() && !slices.Contains(s.modelKeys[conversation], n.modelThreadKey()) {
		s.modelKeys[conversation] = append(s.modelKeys[conversation], n.modelThreadKey())
	}
	s.arrived(conversation)
}

// arrived counts off one of the calls that name a key, and removes the key after the last.
func (s *Sequence) arrived(key llm.Hash) {
	if count := s.awaited[key]; count > 1 {
		s.awaited[key] = count - 1
		return
	}
	for _, modelKey := range s.modelKeys[key] {
		s.remove(modelKey)
	}
	delete(s.modelKeys, key)
	delete(s.awaited, key)
	s.remove(key)
}
