package otel

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/ingest/internal/prompt"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// splitters read the shapes of the conventions and of Vercel's AI SDK. Emitters also copy the
// providers' own shapes unconverted, and those are passed on to package api.
var splitters = [...]prompt.Splitter{
	llm.Tools:    splitTool,
	llm.System:   func(part rawjson.Value) []prompt.Piece { return splitContent(prompt.SystemRole, part) },
	llm.Messages: splitMessage,
}

func splitTool(tool rawjson.Value) []prompt.Piece {
	tool, options := takeOptions(tool)
	pieces := api.SplitTool(tool)
	for _, provider := range options.Members {
		pieces[0].Deferred = pieces[0].Deferred || provider.Get("deferLoading").True()
	}
	return appendMarker(pieces, options)
}

// splitPydanticTool leaves out the members that Pydantic AI does not send to the model.
func splitPydanticTool(tool rawjson.Value) []prompt.Piece {
	sent := []byte("{")
	for key, value := range tool.Members {
		switch name := string(key); name {
		case "name", "description", "parameters_json_schema", "strict":
			sent = append(appendKey(sent, name), value...)
		}
	}
	return splitTool(append(sent, '}'))
}

func splitMessage(message rawjson.Value) []prompt.Piece {
	var role string
	var content, options rawjson.Value
	for key, value := range message.Members {
		switch string(key) {
		case "role":
			role = value.Text()
		case "parts", "content":
			content = value
		case "providerOptions":
			options = value
		case "event.name":
			if value.Is(choiceEvent) { // the answer, which Pydantic AI lists with the prompt
				return nil
			}
		case "tool_calls", "tool_call_id", "reasoning_content", "cache_control":
			if value.Present() {
				return api.SplitMessage(message)
			}
		}
	}
	if !content.Present() {
		return api.SplitMessage(message)
	}
	return appendMarker(splitContent(api.Role(role), content), options)
}

// splitContent splits a text, a part or a list of parts.
func splitContent(role string, content rawjson.Value) []prompt.Piece {
	if content.Kind() != rawjson.Array {
		return appendPart(nil, role, content)
	}
	var pieces []prompt.Piece
	for part := range content.Elements {
		pieces = appendPart(pieces, role, part)
	}
	return pieces
}

func appendPart(pieces []prompt.Piece, role string, part rawjson.Value) []prompt.Piece {
	part, options := takeOptions(part)
	piece := prompt.Piece{Role: role, JSON: part}
	text := func(keys ...string) string { return cmp.Or(part.Get(keys[0]).Text(), part.Get(keys[1]).Text()) }
	switch kind := part.Get("type").Text(); {
	case kind == "text" && part.Get("content").Kind() == rawjson.String:
		piece.JSON, piece.Text = nil, part.Get("content").Text()
	case kind == "tool_call" || kind == "tool-call":
		piece.Kind, piece.Name, piece.CallID = llm.ToolCallBlock, text("name", "toolName"), text("id", "toolCallId")
	case kind == "tool_call_response" || kind == "tool-result":
		piece.Kind, piece.Name, piece.CallID = llm.ToolResultBlock, text("name", "toolName"), text("id", "toolCallId")
	case kind == "reasoning":
		piece.Kind = llm.ThinkingBlock
	case kind == "blob" || kind == "uri":
		piece.Kind = llm.MediaBlock
	default:
		for _, native := range api.SplitSystem(part) {
			native.Role = role
			pieces = append(pieces, native)
		}
		return appendMarker(pieces, options)
	}
	return appendMarker(append(pieces, piece), options)
}

// takeOptions separates the AI SDK's providerOptions from an object. They hold its cache marker,
// which moves on every turn.
func takeOptions(object rawjson.Value) (rest, options rawjson.Value) {
	const name = "providerOptions"
	options = object.Get(name)
	if options == nil {
		return object, nil
	}
	rest = append(make([]byte, 0, len(object)), '{')
	for key, value := range object.Members {
		if string(key) != name {
			rest = append(appendKey(rest, string(key)), value...)
		}
	}
	return append(rest, '}'), options
}

func appendMarker(pieces []prompt.Piece, options rawjson.Value) []prompt.Piece {
	for _, provider := range options.Members {
		for _, name := range [...]string{"cacheControl", "cache_control", "cachePoint", "promptCacheBreakpoint"} {
			if lifetime, ok := prompt.Marker(provider.Get(name)); ok {
				return append(pieces, prompt.Piece{Marked: true, Lifetime: lifetime})
			}
		}
	}
	return pieces
}

// cutMessage returns what can be read of a message whose JSON stops short. A clock at the top of a
// long system prompt shows there.
func cutMessage(message []byte) []prompt.Piece {
	role := ""
	s := rawjson.Scan(message)
	for key := range s.Members {
		switch string(key) {
		case "role":
			role = s.Value().Text()
		case "parts", "content":
			if role != "" {
				return cutContent(api.Role(role), s.Rest())
			}
		}
	}
	return nil
}

// cutContent is splitContent for JSON that may stop short. Of the part that is cut, only text is kept.
func cutContent(role string, content []byte) []prompt.Piece {
	if whole, err := rawjson.Parse(content); err == nil {
		return splitContent(role, whole)
	}
	s := rawjson.Scan(content)
	if s.Kind() != rawjson.Array {
		return cutText(role, content)
	}
	var pieces []prompt.Piece
	for range s.Elements {
		rest := s.Rest()
		if part := s.Value(); s.Err() == nil {
			pieces = appendPart(pieces, role, part)
		} else {
			pieces = append(pieces, cutText(role, rest)...)
		}
	}
	return pieces
}

func cutText(role string, part []byte) []prompt.Piece {
	s := rawjson.Scan(part)
	if s.Kind() == rawjson.Object {
		isText := false
		for key := range s.Members {
			if string(key) == "type" {
				isText = s.Value().Is("text")
			} else if isText && (string(key) == "content" || string(key) == "text") {
				break
			}
		}
	}
	if s.Kind() != rawjson.String {
		return nil
	}
	open := s.Rest()
	if whole := s.Value(); s.Err() == nil {
		return []prompt.Piece{{Role: role, Text: whole.Text()}}
	}
	text := rawjson.Value(append(slices.Clip(open[:wholeEscapes(open)]), '"')).Text()
	// Half a character, or half a surrogate pair, would pass for a change.
	for last, size := utf8.DecodeLastRuneInString(text); last == utf8.RuneError && size > 0; last, size = utf8.DecodeLastRuneInString(text) {
		text = text[:len(text)-size]
	}
	return []prompt.Piece{{Role: role, Text: text, Cut: true}}
}

// wholeEscapes returns the length of a cut JSON string without a half-written escape at its end.
func wholeEscapes(open []byte) int {
	for i := 0; i < len(open); i++ {
		if open[i] != '\\' {
			continue
		}
		if i+1 == len(open) || open[i+1] == 'u' && i+len(`\u0000`) > len(open) {
			return i
		}
		i++
	}
	return len(open)
}
