package otel

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/ingest/internal/prompt"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

var (
	// Pydantic AI's first format keeps its messages in "events".
	messageKeys = []string{"gen_ai.input.messages", "ai.prompt.messages", "gen_ai.prompt", "events"}
	toolKeys    = []string{"gen_ai.tool.definitions", "ai.prompt.tools"}
)

// describePrompt gives the call as much of its prompt as the record shows, and its settings.
func (r *Reader) describePrompt(rec *record, call *llm.Call) {
	if request := rec.rawRequest(); request != nil {
		request.Describe(call, r.env.Library)
		return
	}
	call.Settings = rec.settings()
	if rec.contentDropped() {
		return
	}

	b := r.newBuilder(rec)
	input := rec.json("langfuse.observation.input")
	if input != nil {
		addFreeInput(b, input)
	} else {
		rec.addContent(b)
	}
	p := b.Prompt
	if rec.has("gen_ai.request.previous_response.id") {
		p.Messages = llm.Section{Coverage: llm.Unseen} // The provider holds the history.
	}
	// An app may give Langfuse only the latest question, which would pass for an edited history.
	// No real prompt has fewer bytes than tokens.
	if p.Bytes() == 0 || input != nil && p.Bytes() < call.Usage.Prompt() {
		return
	}
	// Only the AI SDK's own messages keep every marker, short of one on the request as a whole.
	cached := call.Usage.CacheRead+call.Usage.CacheWrite > 0
	if rec.has("ai.prompt.messages") && p.Whole() && (len(p.Points) > 0 || !cached || !isClaude(call.Model)) {
		p.Marking = llm.Marked
	}
	b.Finish(call)
	api.InferLifetime(call)
}

// settings returns the parameters of the cache key that have attributes of their own, in order of name.
func (r *record) settings() (settings []llm.Setting) {
	if effort := r.text("gen_ai.request.reasoning.level"); effort != "" {
		settings = api.AppendSettings(settings, "reasoning_effort", appendString(nil, effort))
	}
	if kind := r.text("anthropic.thinking.type"); kind != "" {
		thinking := appendString(appendKey([]byte("{"), "type"), kind)
		if budget := r.text("anthropic.thinking.budget_tokens"); budget != "" {
			thinking = appendString(appendKey(thinking, "budget_tokens"), budget)
		}
		settings = api.AppendSettings(settings, "thinking", append(thinking, '}'))
	}
	return api.AppendSettings(settings, "tool_choice", r.json("ai.prompt.toolChoice"))
}

// newBuilder starts a converted prompt. Each emitter converts in its own way, so each is a dialect.
func (r *Reader) newBuilder(rec *record) *prompt.Builder {
	b := r.env.Library.NewBuilder("otel " + rec.scope)
	b.Prompt.Marking = llm.MarksUnknown
	return b
}

// contentDropped reports whether the Anthropic SDK has removed the start of the prompt. What is
// left is valid JSON, and would pass for a changed prefix.
func (r *record) contentDropped() bool {
	return r.has("anthropic.content.truncated") && r.text("anthropic.content.truncated") != "false"
}

// rawRequest returns the request as it was sent, where OpenInference kept it. For frameworks it
// keeps their own objects there instead.
func (r *record) rawRequest() *api.Request {
	body := r.json("input.value")
	if body.Kind() != rawjson.Object {
		return nil
	}
	request := api.ParseRequest(body)
	wrapsProvider := strings.HasSuffix(r.scope, "anthropic") || strings.HasSuffix(r.scope, "openai")
	if !request.IsGeneration() || !wrapsProvider && !request.Parameter("model").Present() {
		return nil
	}
	return request
}

// requestCut reports whether the request that OpenInference kept stops short.
func (r *record) requestCut() bool {
	body := r.json("input.value")
	_, err := rawjson.Parse(body)
	return body.Kind() == rawjson.Object && errors.Is(err, rawjson.ErrIncomplete)
}

// content is like get, but also looks at the span's events.
func (r *record) content(keys ...string) (pcommon.Value, bool) {
	value, key := r.get(keys...)
	for i := 0; key == "" && i < len(r.events); i++ {
		value, key = r.events[i].get(keys...)
	}
	return value, key != ""
}

func (r *record) addContent(b *prompt.Builder) {
	system, hasSystem := r.content("gen_ai.system_instructions")
	if hasSystem {
		r.addSystem(b, system)
	} else if r.has("input.value") && !r.flatSystemMessage() {
		hasSystem = addCutSystem(b, r.json("input.value"))
	}
	if messages, ok := r.content(messageKeys...); ok {
		addList(b, llm.Messages, messages)
	} else {
		r.addFlatMessages(b)
	}
	// A part that is not there was empty only if the emitter would have recorded it.
	recorded := !r.lossy && b.Prompt.Messages.Coverage != llm.Unseen
	if !hasSystem {
		coverOpening(b, recorded && r.emitter.recordsSystem && !r.has("gen_ai.system_instructions_ref"))
	}

	if tools, ok := r.content(toolKeys...); ok {
		addList(b, llm.Tools, tools)
		if r.namesToolsOnly() {
			b.Cover(llm.Tools, llm.Cut)
		}
	} else if parameters := r.json("model_request_parameters"); parameters != nil && recorded {
		addPydanticTools(b, parameters)
	} else if !r.addFlatTools(b) && (!recorded || !r.emitter.recordsTools || r.has("gen_ai.tool.definitions_ref")) {
		b.Cover(llm.Tools, llm.Unseen)
	}
}

// addPydanticTools reads the tools of those versions of Pydantic AI that list them only among its
// own parameters.
func addPydanticTools(b *prompt.Builder, parameters rawjson.Value) {
	for _, list := range [...]string{"function_tools", "output_tools"} {
		tools := parameters.Get(list)
		if tools == nil {
			b.Cover(llm.Tools, llm.Cut)
			return
		}
		for tool := range tools.Elements {
			b.Element(llm.Tools, tool, splitPydanticTool)
		}
	}
}

// coverOpening says how much is known of a system prompt that could only be among the messages.
func coverOpening(b *prompt.Builder, alwaysRecorded bool) {
	switch p := b.Prompt; {
	case p.System.Last == nil && (!alwaysRecorded || p.Messages.Last == nil):
		b.Cover(llm.System, llm.Unseen)
	case p.System.Last != nil && p.Messages.Last == nil && p.Messages.Coverage != llm.Whole:
		b.Cover(llm.System, llm.Cut)
		b.Cover(llm.Messages, llm.Unseen)
	}
}

// namesToolsOnly reports whether tools are listed without their descriptions and parameters, as
// the conventions allow.
func (r *record) namesToolsOnly() bool {
	tools, ok := r.content("gen_ai.tool.definitions")
	if !ok {
		return false
	}
	named := false
	for tool := range jsonOf(tools).Elements {
		for key := range tool.Members {
			named = true
			if string(key) != "type" && string(key) != "name" {
				return false
			}
		}
	}
	return named
}

func (r *record) addSystem(b *prompt.Builder, system pcommon.Value) {
	if system.Type() == pcommon.ValueTypeStr && !looksLikeJSON(jsonOf(system)) {
		cut := r.mayBeCut(system.Str())
		b.Add(llm.System, prompt.Piece{Role: prompt.SystemRole, Text: system.Str(), Cut: cut})
		if cut {
			b.Cover(llm.System, llm.Cut)
		}
		return
	}
	addList(b, llm.System, system)
}

// flatSystemMessage reports whether OpenInference lists the system prompt among the messages.
func (r *record) flatSystemMessage() bool {
	return api.Role(r.text("llm.input_messages.0.message.role")) == prompt.SystemRole
}

// addCutSystem takes the system prompt from a request that was cut ahead of its messages, and
// reports whether it had one.
func addCutSystem(b *prompt.Builder, request rawjson.Value) bool {
	s := rawjson.Scan(request)
	for key := range s.Members {
		if string(key) != "system" {
			continue
		}
		if s.Kind() == rawjson.String {
			scanElement(b, llm.System, &s)
		} else {
			scanList(b, llm.System, &s)
		}
		return true
	}
	return false
}

// looksLikeJSON tells a list or an object, even a cut one, from prose that opens with a bracket.
func looksLikeJSON(text []byte) bool {
	if len(text) == 0 || text[0] != '[' && text[0] != '{' {
		return false
	}
	rest := bytes.TrimSpace(text[1:])
	return len(rest) > 0 && (rest[0] == '"' || text[0] == '[' && (rest[0] == '{' || len(rest) == 1))
}

// addList adds the elements of a list that is JSON in a string, a structured value, or an array of
// JSON strings.
func addList(b *prompt.Builder, part llm.Part, list pcommon.Value) {
	if list.Type() != pcommon.ValueTypeSlice {
		s := rawjson.Scan(jsonOf(list))
		scanList(b, part, &s)
		return
	}
	for _, value := range list.Slice().All() {
		element := jsonOf(value)
		if value.Type() == pcommon.ValueTypeStr && !looksLikeJSON(element) {
			element = appendString(nil, value.Str())
		}
		if s := rawjson.Scan(element); !scanElement(b, part, &s) {
			return
		}
	}
}

// scanList adds the next value's elements, or the value itself if it is an object. A list that
// stops short leaves the part cut.
func scanList(b *prompt.Builder, part llm.Part, s *rawjson.Scanner) {
	switch s.Kind() {
	case rawjson.Object:
		scanElement(b, part, s)
	case rawjson.Array:
		for range s.Elements {
			scanElement(b, part, s)
		}
		if s.Err() != nil {
			b.Cover(part, llm.Cut)
		}
	default:
		b.Cover(part, llm.Unseen)
	}
}

func scanElement(b *prompt.Builder, part llm.Part, s *rawjson.Scanner) (whole bool) {
	rest := s.Rest()
	if element := s.Value(); s.Err() == nil {
		b.Element(part, element, splitters[part])
		return true
	}
	switch part {
	case llm.System:
		b.Add(part, cutContent(prompt.SystemRole, rest)...)
	case llm.Messages:
		b.Add(part, cutMessage(rest)...)
	default: // Half a definition would pass for an edited tool.
	}
	b.Cover(part, llm.Cut)
	return false
}

// addFreeInput reads whatever an app gave Langfuse as input, if that is a list of messages or a
// request that holds one.
func addFreeInput(b *prompt.Builder, input rawjson.Value) {
	b.Cover(llm.Tools, llm.Unseen)
	b.Cover(llm.Messages, llm.Unseen)
	add := func(part llm.Part, s *rawjson.Scanner) {
		b.Cover(part, llm.Whole)
		if part == llm.System && s.Kind() == rawjson.String {
			scanElement(b, part, s)
		} else {
			scanList(b, part, s)
		}
	}
	s := rawjson.Scan(input)
	hasSystem := false
	if s.Kind() == rawjson.Array {
		add(llm.Messages, &s)
	} else {
		for key := range s.Members {
			if part := slices.Index([]string{"tools", "system", "messages"}, string(key)); part >= 0 && s.Kind() != rawjson.Null {
				hasSystem = hasSystem || llm.Part(part) == llm.System
				add(llm.Part(part), &s)
			}
		}
	}
	if !hasSystem {
		coverOpening(b, false)
	}
}
