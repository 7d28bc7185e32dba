package otel

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/ingest/internal/prompt"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// A flatField is an attribute with a numbered name, such as gen_ai.prompt.3.role.
type flatField struct {
	index      int
	key, value string // key is what follows the number
}

// A flatItem is the fields that share a number.
type flatItem []flatField

// flatList gathers the attributes that begin with the first prefix that any has.
func (r *record) flatList(prefixes ...string) (items []flatItem, complete bool) {
	var all flatItem
	for _, prefix := range prefixes {
		for key, value := range r.values.All() {
			if strings.HasPrefix(key, prefix) {
				all = append(all, flatField{key: key, value: value.AsString()})
			}
		}
		items, complete = all.list(prefix)
		if len(items) > 0 {
			break
		}
	}
	return items, complete
}

// list groups the fields named PREFIX N.KEY by N. It stops at the first number that is missing.
func (item flatItem) list(prefix string) (items []flatItem, complete bool) {
	var fields flatItem
	for _, field := range item {
		rest, ok := strings.CutPrefix(field.key, prefix)
		number, key, _ := strings.Cut(rest, ".")
		if !ok {
			continue
		}
		if index, err := strconv.Atoi(number); err == nil && index >= 0 {
			fields = append(fields, flatField{index, strings.TrimPrefix(key, "message."), field.value})
		}
	}
	slices.SortStableFunc(fields, func(a, b flatField) int { return cmp.Compare(a.index, b.index) })
	for len(fields) > 0 && fields[0].index == len(items) {
		n := 1
		for n < len(fields) && fields[n].index == len(items) {
			n++
		}
		items, fields = append(items, fields[:n]), fields[n:]
	}
	return items, len(fields) == 0
}

func (item flatItem) get(keys ...string) string {
	for _, field := range item {
		if slices.Contains(keys, field.key) {
			return field.value
		}
	}
	return ""
}

// addFlatMessages reads the numbered attributes of OpenLLMetry and OpenInference.
func (r *record) addFlatMessages(b *prompt.Builder) {
	messages, complete := r.flatList("gen_ai.prompt.", "llm.input_messages.")
	if r.lossy && len(messages) > 0 {
		// JavaScript drops the newest attributes and Python the oldest, so either end may be partial.
		if first := messages[0]; first.get("role") == "" || len(first) < 2 {
			messages = nil
		} else {
			messages, complete = messages[:len(messages)-1], false
		}
	}
	hidden := func(message flatItem) bool {
		return slices.ContainsFunc(message, func(field flatField) bool { return isRedacted(field.value) })
	}
	if len(messages) == 0 || slices.ContainsFunc(messages, hidden) {
		b.Cover(llm.Messages, llm.Unseen)
		return
	}
	var element []byte
	for _, message := range messages {
		if content, ok := message.blocks(); ok { // As an element, it is split only the first time.
			element = appendString(append(element[:0], `{"role":`...), message.get("role"))
			element = append(append(append(element, `,"content":`...), content...), '}')
			b.Element(llm.Messages, element, splitMessage)
			continue
		}
		pieces, whole := r.flatMessage(message)
		b.Add(llm.Messages, pieces...)
		if !whole {
			complete = false
			break
		}
	}
	if !complete {
		b.Cover(llm.Messages, llm.Cut)
	}
}

// blocks returns the content of a message that has only a role and a whole list of blocks.
func (item flatItem) blocks() (rawjson.Value, bool) {
	content := item.get("content")
	if len(item) != 2 || item.get("role") == "" || !isBlockList(content) {
		return nil, false
	}
	list, err := rawjson.Parse(view(content))
	return list, err == nil
}

func (r *record) flatMessage(message flatItem) (pieces []prompt.Piece, whole bool) {
	role := api.Role(message.get("role"))
	addText := func(text string) (whole bool) {
		cut := r.mayBeCut(text)
		pieces = append(pieces, prompt.Piece{Role: role, Text: text, Cut: cut})
		return !cut
	}
	if content := message.get("content"); isBlockList(content) {
		pieces = cutContent(role, view(content))
		if _, err := rawjson.Parse(view(content)); err != nil {
			return pieces, false
		}
	} else if content != "" && !addText(content) {
		return pieces, false
	}
	parts, _ := message.list("contents.")
	for _, part := range parts {
		if image := part.get("message_content.image.image.url"); image != "" {
			pieces = append(pieces, prompt.Piece{Kind: llm.MediaBlock, Role: role, Text: image})
		} else if !addText(part.get("message_content.text")) {
			return pieces, false
		}
	}
	if id := message.get("tool_call_id"); id != "" && len(pieces) > 0 {
		pieces[0].Kind, pieces[0].CallID = llm.ToolResultBlock, id
	}
	calls, _ := message.list("tool_calls.")
	for _, call := range calls {
		name, id := call.get("name", "tool_call.function.name"), call.get("id", "tool_call.id")
		pieces = append(pieces, prompt.Piece{
			Kind: llm.ToolCallBlock, Role: role, Name: name, CallID: id,
			Text: id + " " + name + " " + call.get("arguments", "tool_call.function.arguments"),
		})
	}
	return pieces, true
}

// isBlockList tells a provider's list of blocks from text, which may be JSON too.
func isBlockList(content string) bool {
	s := rawjson.Scan(view(content))
	for range s.Elements {
		for key := range s.Members {
			if string(key) == "type" {
				return true
			}
		}
		break
	}
	return false
}

// mayBeCut reports whether plain text shows the only sign that the SDK's limit on the length of
// values leaves: its length is a round number, and no other value is longer.
func (r *record) mayBeCut(text string) bool {
	const shortestLimit = 256
	round := func(n int) bool {
		return n >= shortestLimit && (n%500 == 0 || bits.OnesCount(uint(n)) == 1 || n == 4095)
	}
	if len(text) < shortestLimit {
		return false
	}
	// SDKs count characters, UTF-16 units or bytes.
	characters := utf8.RuneCountInString(text)
	units := characters
	if characters < len(text) {
		units = len(utf16.Encode([]rune(text)))
	}
	if !round(characters) && !round(units) && !round(len(text)) {
		return false
	}
	for _, value := range r.values.All() {
		if other := value.Str(); len(other) > len(text) && utf8.RuneCountInString(other) > len(text) {
			return false
		}
	}
	return true
}

// addFlatTools reads numbered tool definitions, and reports whether there were any.
func (r *record) addFlatTools(b *prompt.Builder) bool {
	tools, complete := r.flatList("llm.tools.", "llm.request.functions.", "gen_ai.tool.")
	if len(tools) == 0 {
		return false
	}
	if r.lossy {
		if tools[0].get("tool.json_schema", "name") == "" {
			return false
		}
		tools, complete = tools[:len(tools)-1], false
	}
	for _, tool := range tools {
		definition, err := rawjson.Parse(tool.definition())
		if err != nil || r.mayBeCut(tool.get("description")) {
			complete = false
			break
		}
		b.Element(llm.Tools, definition, splitTool)
	}
	if !complete {
		b.Cover(llm.Tools, llm.Cut)
	}
	return true
}

// definition returns a tool as JSON, which is broken if the tool was cut.
func (item flatItem) definition() []byte {
	if whole := item.get("tool.json_schema"); whole != "" {
		return view(whole)
	}
	out := appendString(appendKey([]byte("{"), "name"), item.get("name"))
	out = appendString(appendKey(out, "description"), item.get("description"))
	if schema := item.get("parameters", "input_schema", "arguments"); schema != "" {
		out = append(appendKey(out, "parameters"), schema...)
	}
	return append(out, '}')
}
