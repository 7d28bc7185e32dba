package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/ingest/internal/prompt"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// The dialects of request bodies. Anthropic Messages, Chat Completions and Converse share the first.
const (
	MessagesDialect  = "messages"
	ResponsesDialect = "responses"
	GeminiDialect    = "gemini"
)

// A Request is a request body split into its parts. It refers to the bytes that were scanned.
type Request struct {
	dialect string
	// parts holds the elements of tools, system prompt and messages.
	parts [3][]rawjson.Value
	// ended tells which parts were read to their end, and cut that the body stopped short.
	ended        [3]bool
	cut          bool
	instructions bool
	parameters   []parameter
}

type parameter struct {
	name  []byte
	value rawjson.Value
}

// ParseRequest splits a request body. If the body was cut short, what lies ahead of the cut is
// kept, and the prompt says which parts are incomplete.
func ParseRequest(body []byte) *Request {
	r := new(Request)
	s := rawjson.Scan(body)
	r.Scan(&s)
	return r
}

// Scan is ParseRequest for the next value of a scanner, which may also be a string that holds the
// body. It reuses the Request's memory.
func (r *Request) Scan(s *rawjson.Scanner) {
	*r = Request{parts: [3][]rawjson.Value{r.parts[0][:0], r.parts[1][:0], r.parts[2][:0]}, parameters: r.parameters[:0]}
	if s.Kind() == rawjson.String {
		inner := rawjson.Scan(s.Value().Bytes())
		s = &inner
	}
	r.scanMembers(s)
	r.cut = s.Err() != nil
}

func (r *Request) scanMembers(s *rawjson.Scanner) {
	for key := range s.Members {
		switch string(key) {
		case "messages":
			r.dialect = MessagesDialect
			r.scanPart(s, llm.Messages)
		case "input":
			r.dialect = ResponsesDialect
			r.scanPart(s, llm.Messages)
		case "contents":
			r.dialect = GeminiDialect
			r.scanPart(s, llm.Messages)
		case "tools", "functions":
			r.scanPart(s, llm.Tools)
		case "instructions":
			r.instructions = s.Kind() == rawjson.String
			r.scanPart(s, llm.System)
		case "system", "systemInstruction", "system_instruction":
			r.scanPart(s, llm.System)
		case "config": // Google's SDKs take all but the model and the contents in here.
			r.scanMembers(s)
		case "toolConfig":
			for key := range s.Members {
				if string(key) == "tools" {
					r.scanPart(s, llm.Tools)
				} else {
					r.parameters = append(r.parameters, parameter{key, s.Value()})
				}
			}
		default:
			r.parameters = append(r.parameters, parameter{key, s.Value()})
		}
	}
}

func (r *Request) scanPart(s *rawjson.Scanner, part llm.Part) {
	add := func() {
		if element := s.Value(); element.Present() {
			r.parts[part] = append(r.parts[part], element)
		}
	}
	if s.Kind() == rawjson.Array {
		for range s.Elements {
			add()
		}
	} else {
		add()
	}
	r.ended[part] = s.Err() == nil
}

// IsGeneration reports whether the body holds a list of messages in one of the known shapes.
func (r *Request) IsGeneration() bool { return r != nil && r.dialect != "" }

// Parameter returns a top-level member other than the tools, the system prompt and the messages.
func (r *Request) Parameter(name string) rawjson.Value {
	for _, p := range r.parameters {
		if string(p.name) == name {
			return p.value
		}
	}
	return nil
}

// Describe fills in what the request tells about a call: its prompt, settings, cache key, the call
// that it continues, and its model if the call has none. Set the call's Usage first.
func (r *Request) Describe(call *llm.Call, library *prompt.Library) {
	if !r.IsGeneration() {
		return
	}
	b := library.NewBuilder(r.dialect)
	b.Prompt.Instructions = r.instructions
	for part := range r.parts {
		AddElements(b, llm.Part(part), r.parts[part]...)
		switch {
		case !r.cut || r.ended[part]:
		case len(r.parts[part]) > 0:
			b.Cover(llm.Part(part), llm.Cut)
		default:
			b.Cover(llm.Part(part), llm.Unseen)
		}
	}
	if r.cut {
		b.Prompt.Marking = llm.MarksUnknown
	}
	for _, p := range r.parameters {
		if p.value.Present() {
			describeParameter(call, b, string(p.name), p.value)
		}
	}
	slices.SortFunc(call.Settings, func(a, b llm.Setting) int { return cmp.Compare(a.Name, b.Name) })
	b.Finish(call)
	inferLifetime(call, isLong(r.Parameter("prompt_cache_options").Get("ttl")))
}

func describeParameter(call *llm.Call, b *prompt.Builder, name string, value rawjson.Value) {
	switch name {
	case "model", "modelId":
		call.Model = cmp.Or(call.Model, value.Text())
	case "cache_control":
		if lifetime, ok := prompt.Marker(value); ok {
			b.Mark(llm.Messages, lifetime)
		}
	case "prompt_cache_key", "cache_salt":
		call.Route.CacheKey = format.Digest(value.Bytes())
	case "prompt_cache_options":
		if value.Get("mode").Is("explicit") && b.Prompt.Marking == llm.Marked {
			b.Prompt.Marking = llm.MarkedOnly
		}
		if value.Get("prewarm").True() {
			call.Events |= llm.Prewarm
		}
	case "max_tokens":
		if string(value) == "0" {
			call.Events |= llm.Prewarm
		}
	case "previous_response_id", "thread", "conversation":
		// The provider holds the history, and the request only what is new.
		previous := value.Get("previous_message_id").Text()
		switch name {
		case "previous_response_id":
			call.Parent = value.Text()
		case "conversation":
			call.Conversation = cmp.Or(call.Conversation, value.Text(), value.Get("id").Text())
		default:
			call.Parent = previous
			if previous == "" {
				return
			}
		}
		b.Prompt.Messages = llm.Section{Coverage: llm.Unseen}
		b.Prompt.Marking = llm.MarksUnknown
	case "cachedContent", "cached_content", "prompt": // The provider holds the start of the prompt.
		b.Cover(llm.Tools, llm.Unseen)
		b.Cover(llm.System, llm.Unseen)
		if name != "prompt" {
			call.Route.CacheKey = format.Digest(value.Bytes())
		}
	default:
		call.Settings = AppendSettings(call.Settings, name, value)
	}
}

// InferLifetime takes the lifetime of a call's writes from its cache markers, where the usage does
// not give it and the markers agree.
func InferLifetime(call *llm.Call) { inferLifetime(call, false) }

// isLong reports whether the ttl in prompt_cache_options is the dearer one, at OpenAI or at Moonshot.
func isLong(ttl rawjson.Value) bool { return ttl.Is("12h") || ttl.Is("1h") }

// inferLifetime also knows the lifetime that the request asks for where a marker names none.
func inferLifetime(call *llm.Call, longByDefault bool) {
	if call.Usage.Has(llm.WriteLifetime) || call.Prompt == nil || call.Prompt.Marking == llm.MarksUnknown {
		return
	}
	long, short := longByDefault, false
	for _, point := range call.Prompt.Points {
		if point.Lifetime >= time.Hour {
			long = true
		} else if point.Lifetime > 0 || !longByDefault {
			short = true
		}
	}
	if long && short {
		return
	}
	if long {
		call.Usage.CacheWriteLong = call.Usage.CacheWrite
	}
	call.Usage.Missing &^= llm.WriteLifetime
}
