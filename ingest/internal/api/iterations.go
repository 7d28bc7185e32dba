package api

import (
	"strconv"

	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// addIterations applies Anthropic's list of passes. The top-level counts sum the "message" passes,
// and leave out compaction and advisors.
func (b *Bill) addIterations(iterations rawjson.Value) error {
	if iterations == nil {
		return nil
	}
	var own []llm.Usage
	var attempts []Aside
	var compaction llm.Usage
	for iteration := range iterations.Elements {
		var fields usageFields
		fields.gather(iteration)
		if fields.err != nil {
			return fields.err
		}
		pass := Aside{Usage: fields.usage()}
		switch kind := iteration.Get("type"); {
		case kind.Is("advisor_message"):
			pass.Model = iteration.Get("model").Text()
			b.Asides = append(b.Asides, pass)
		case kind.Is("compaction"):
			compaction = compaction.Plus(pass.Usage)
			own = append(own, pass.Usage)
		case kind.Is("fallback_message"):
			// The top level covers only this attempt.
			for _, attempt := range attempts {
				if attempt.Usage.Output > 0 {
					b.Asides = append(b.Asides, attempt)
				} else {
					b.refused = append(b.refused, attempt)
				}
			}
			attempts, own = nil, []llm.Usage{pass.Usage}
		default:
			own = append(own, pass.Usage)
			pass.Model = iteration.Get("model").Text()
			if pass.Model != "" {
				attempts = append(attempts, pass)
			}
		}
	}
	if compaction.Prompt() > 0 {
		b.Usage = b.Usage.Plus(compaction)
	}
	if len(own) < 2 {
		return nil
	}
	b.Passes = &llm.Passes{Listed: true, First: own[0], Last: own[len(own)-1]}
	var long int64 // The top-level split by lifetime covers only the first pass.
	for _, pass := range own {
		long += pass.CacheWriteLong
	}
	b.Usage.CacheWriteLong = min(b.Usage.CacheWrite, max(b.Usage.CacheWriteLong, long))
	return nil
}

// Apply copies the bill to a call.
func (b *Bill) Apply(call *llm.Call) {
	call.Usage, call.Passes, call.Billed = b.Usage, b.Passes, b.Billed
	call.Service.Free = b.Service.Free
	for _, field := range [...]struct {
		to   *string
		from string
	}{{&call.Service.Tier, b.Service.Tier}, {&call.Service.Speed, b.Service.Speed}, {&call.Service.Region, b.Service.Region}} {
		if field.from != "" {
			*field.to = field.from
		}
	}
}

// AsideCalls returns the bill's asides as calls of their own, named after the call they came with.
func (b *Bill) AsideCalls(call *llm.Call) []*llm.Call {
	var calls []*llm.Call
	for n, aside := range b.Asides {
		side := &llm.Call{
			Source: call.Source, Start: call.Start, End: call.End,
			Provider: call.Provider, Model: aside.Model, Service: call.Service, Route: call.Route,
			Conversation: call.Conversation, Role: llm.Side, Agent: call.Agent, Project: call.Project, Labels: call.Labels,
			Usage: aside.Usage,
		}
		side.Service.Free = false
		for _, id := range call.IDs {
			if !id.Shared() {
				side.IDs = append(side.IDs, llm.ID{Kind: id.Kind, Value: id.Value + "/" + strconv.Itoa(n+1)})
			}
		}
		calls = append(calls, side)
	}
	return calls
}
