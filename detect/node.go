package detect

import (
	"time"

	"github.com/cachescope/cachescope/internal/provider"
	"github.com/cachescope/cachescope/llm"
)

// A node is a call in the analyser's index.
type node struct {
	call  *llm.Call
	cache *provider.Cache
	// turn is nil until the call has been judged.
	turn *Turn
	// watched lists the index keys that were looked up to judge the call.
	watched []llm.Hash
	// indexed counts the keys under which a Sequence has the node. For recycled, see [Sequence.Recycle].
	indexed  int32
	recycled bool
}

func newNode(call *llm.Call) *node { return &node{call: call, cache: provider.CacheOf(call)} }

func (n *node) model() string { return provider.Canonical(n.call.Model) }

// needsMarkers reports whether only the request's own cache points get anything cached.
func (n *node) needsMarkers() bool {
	if n.cache.MarksItself {
		return n.call.Prompt != nil && n.call.Prompt.Marking == llm.MarkedOnly
	}
	usage := n.call.Usage
	return n.cache.Breakpoints && (usage.Has(llm.WriteCount) || !usage.Has(llm.ReadCount) || n.setsOwnPoints())
}

// setsOwnPoints reports whether a route that reports no writes goes by the request's cache points.
// Copilot, for one, sets them on the client's behalf.
func (n *node) setsOwnPoints() bool {
	p := n.call.Prompt
	if p == nil || !p.Whole() || p.Marking == llm.MarksUnknown {
		return false
	}
	return len(p.Points) > 0 || (n.call.Usage.CacheRead == 0 && n.cache.AddsNoMarkers)
}

// hidesWrite reports whether the call cached only a part of its prompt, and does not say how much.
func (n *node) hidesWrite() bool {
	_, marked := n.lastPoint()
	return marked && !n.call.Usage.Has(llm.WriteCount) && n.cacheableBytes() < n.call.Prompt.Bytes()
}

// cachedTokens returns what the call left in the cache, as far as its counters tell.
func (n *node) cachedTokens() int64 {
	usage := lastPass(n.call)
	_, marked := n.lastPoint()
	switch {
	case n.mayOmitZero():
		return usage.Prompt()
	case !n.call.Usage.Has(llm.ReadCount):
		return 0
	case marked && !n.call.Usage.Has(llm.WriteCount):
		return max(usage.CacheRead, n.tokensIn(n.cacheableBytes()))
	case n.needsMarkers() || n.instructions() != nil:
		return usage.CacheRead + usage.CacheWrite
	default:
		return usage.Prompt()
	}
}

// lastPoint returns the request's last cache point, where that is what limits its cached prefix.
func (n *node) lastPoint() (llm.CachePoint, bool) {
	p := n.call.Prompt
	if p == nil || p.Marking == llm.MarksUnknown || len(p.Points) == 0 || !n.needsMarkers() {
		return llm.CachePoint{}, false
	}
	return p.Points[len(p.Points)-1], true
}

// instructions returns the block that the model takes out of the prefix and never caches, or nil.
func (n *node) instructions() *llm.Link {
	if p := n.call.Prompt; p != nil && p.Instructions && n.cache.SkipsInstructions {
		return p.System.Last.Prefix(1)
	}
	return nil
}

// sent returns the blocks of a part that take part in the prefix.
func (n *node) sent(part llm.Part) *llm.Link {
	all := n.call.Prompt.Section(part).Last
	if part != llm.System || n.instructions() == nil {
		return all
	}
	var rest *llm.Link
	for _, link := range all.From(1) {
		rest = rest.Append(link.Block, link.Index)
	}
	return rest
}

// cacheable returns the blocks of a part that lie ahead of the last cache point. Where there is
// none, or the points are not known, that is all of them.
func (n *node) cacheable(part llm.Part) *llm.Link {
	point, ok := n.lastPoint()
	switch {
	case !ok || part < point.Part:
		return n.sent(part)
	case part == point.Part:
		return n.sent(part).Prefix(point.Blocks)
	default:
		return nil
	}
}

// Cacheable returns the blocks of a part that the provider can cache: those ahead of the request's
// last cache point, or all of them where no point limits the prefix. The call must have a prompt.
func Cacheable(call *llm.Call, part llm.Part) *llm.Link { return newNode(call).cacheable(part) }

// headBytes returns the size of the tools and the system prompt.
func (n *node) headBytes() int64 { return n.sent(llm.Tools).Bytes() + n.sent(llm.System).Bytes() }

func (n *node) cacheableBytes() int64 {
	return n.cacheable(llm.Tools).Bytes() + n.cacheable(llm.System).Bytes() + n.cacheable(llm.Messages).Bytes()
}

// lifetime returns how long the call's entry lives. A call that only read renews what was there.
func (n *node) lifetime(previous *node) time.Duration {
	usage := n.call.Usage
	point, marked := n.lastPoint()
	// A request can write at both lifetimes. The short part is its tail, and goes first.
	shortTail := marked && point.Lifetime < n.cache.LongLifetime && usage.CacheWriteLong < usage.CacheWrite
	switch {
	case usage.CacheWriteLong > 0 && n.cache.LongLifetime > 0 && !shortTail:
		return n.cache.LongLifetime
	case marked && point.Lifetime > 0:
		return point.Lifetime
	case usage.CacheWrite > 0 && n.cache.WriteLifetime > 0:
		return n.cache.WriteLifetime
	case usage.CacheWrite == 0 && previous != nil && previous.model() == n.model():
		return previous.turn.Lifetime
	default:
		return n.cache.Lifetime
	}
}
