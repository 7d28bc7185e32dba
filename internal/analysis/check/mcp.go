package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/cachescope/cachescope/internal/text/lazy"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// eventFields matches what an event stream puts around JSON, as a server over HTTP may answer.
var eventFields = lazy.Regexp(`(?m)^(?:data:|(?:event|id|retry|):.*)`)

func withoutEventFields(data []byte) []byte {
	if at := eventFields().FindIndex(data[:min(len(data), 16)]); at == nil {
		return data
	}
	return eventFields().ReplaceAll(data, nil)
}

// brokenList matches the opening of a list, so that one that is not valid JSON is reported as such.
var brokenList = lazy.Regexp(`^\s*\{\s*"(jsonrpc|result|tools)"`)

// isMCP reports whether a file begins with a JSON-RPC message, a bare tools/list result, or its array of tools.
func isMCP(data []byte) bool {
	first, err := rawjson.Parse(bytes.TrimSpace(withoutEventFields(data)))
	if err != nil {
		return brokenList().Match(data) && !bytes.Contains(data, []byte(`"model"`))
	}
	for element := range first.Elements {
		first = element
		break
	}
	for _, key := range [...]string{"model", "messages", "input", "contents", "request", "type"} {
		if first.Get(key).Present() {
			return false
		}
	}
	return first.Get("jsonrpc").Present() || first.Get("inputSchema").Present() ||
		first.Get("tools").Kind() == rawjson.Array || first.Get("result", "tools").Kind() == rawjson.Array
}

// readMCP adds the tool lists of a file. A list's pages may go on in the next file.
func (in *Input) readMCP(path string, data []byte) error {
	data = withoutEventFields(data)
	decoder := json.NewDecoder(bytes.NewReader(data))
	at, counted, pages, server := llm.Source{File: path, Line: 1}, 0, 0, ""
	for {
		start := len(data) - len(bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n"))
		at.Line, counted = at.Line+bytes.Count(data[counted:start], []byte{'\n'}), start
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("%s: the message is cut short or not JSON", at)
		}
		var compact bytes.Buffer
		_ = json.Compact(&compact, raw) // It has just been decoded.
		for _, message := range messagesOf(compact.Bytes()) {
			if inner := message.Get("result"); inner.Present() {
				message = inner
			}
			server = cmp.Or(message.Get("serverInfo", "name").Text(), server)
			if message.Get("error").Present() && in.unfinished != nil {
				return fmt.Errorf("%s: the server answered with an error in place of the next page", at)
			}
			if message.Get("tools").Kind() == rawjson.Array {
				pages++
				if !in.addPage(message, server, at) {
					return fmt.Errorf("%s: a tool in the tools/list result has no name", at)
				}
			}
		}
	}
	if pages == 0 {
		return fmt.Errorf("%s: none of the JSON-RPC messages is a tools/list result", path)
	}
	return nil
}

// messagesOf unpacks a batch of messages, and makes a result of a bare array of tools.
func messagesOf(value rawjson.Value) []rawjson.Value {
	if value.Kind() != rawjson.Array {
		return []rawjson.Value{value}
	}
	messages := slices.Collect(value.Elements)
	if len(messages) > 0 && messages[0].Get("inputSchema").Present() {
		return []rawjson.Value{slices.Concat([]byte(`{"tools":`), []byte(value), []byte(`}`))}
	}
	return messages
}

func (in *Input) addPage(result rawjson.Value, server string, at llm.Source) (named bool) {
	list := cmp.Or(in.unfinished, &toolList{app: server, source: at})
	for definition := range result.Get("tools").Elements {
		t := parseTool("", llm.Hash(xxh3.Hash(definition)), definition)
		if t.name == "" {
			return false
		}
		list.loaded = append(list.loaded, t)
	}
	in.unfinished = list
	if result.Get("nextCursor").Text() == "" {
		in.lists, in.unfinished = append(in.lists, list), nil
	}
	return true
}
