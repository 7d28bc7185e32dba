package otel

import (
	"strings"

	"github.com/cachescope/cachescope/llm"
)

// A meaning says whether an input count holds the cached tokens.
type meaning uint8

const (
	unknownMeaning meaning = iota // inclusive, as the conventions ask, until the counts disprove it
	inclusive
	exclusive
)

// An emitterKey names a source of counts that has one meaning for its input count.
type emitterKey struct{ service, scope, version, provider string }

// A doubt is a call whose input was taken to hold the cached tokens, for want of proof.
type doubt struct {
	from emitterKey
	call *llm.Call
}

// maxDoubts is how many calls wait for a later one to prove what their input means.
const maxDoubts = 1000

// inputMeaning decides whether the input count holds the cached tokens. Where it cannot, it marks
// the record.
func (r *Reader) inputMeaning(rec *record, call *llm.Call, c counts) meaning {
	if rec.emitter.input != unknownMeaning {
		return rec.emitter.input
	}
	if c.cached() == 0 || rec.has("ai.usage.inputTokenDetails.noCacheTokens") {
		return inclusive
	}
	key := emitterKey{rec.service, rec.scope, rec.version, call.Provider}
	if _, proven := r.exclusive.Get(key); proven {
		return exclusive
	}
	// Too small an input proves that it leaves the cache out. A larger one proves nothing.
	client := rec.text("ai.request.headers.user-agent")
	if c.input.n < c.cached() || isClaude(call.Model) && call.Provider != "openrouter" && strings.Contains(" "+client, " ai/5.") {
		r.exclusive.Put(key, true)
		return exclusive
	}
	rec.doubted = &key
	return unknownMeaning
}

// hold keeps a doubted call back, since spans come in any order and the proof may be next.
func (r *Reader) hold(d doubt) {
	r.doubts = append(r.doubts, d)
	if len(r.doubts) >= maxDoubts {
		r.settle()
	}
}

// settle hands on the calls that were held, by what is known of their emitters now.
func (r *Reader) settle() {
	for _, d := range r.doubts {
		if _, proven := r.exclusive.Peek(d.from); proven {
			d.call.Usage.Input = d.call.Usage.Prompt()
		}
		r.env.Call(d.call)
	}
	r.doubts = nil
}
