package check

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// A tool is a definition in any provider's shape, or in MCP's.
type tool struct {
	name string
	// hash covers the whole definition as it was sent.
	hash llm.Hash
	// seen is false when the text is gone, and only the name and the hash are known.
	seen bool
	// builtIn marks a tool that the provider defines, and that so has no description.
	builtIn     bool
	description string
	schema      rawjson.Value
}

func parseTool(name string, hash llm.Hash, definition rawjson.Value) *tool {
	for _, wrapper := range [...]string{"function", "toolSpec", "custom"} {
		if inner := definition.Get(wrapper); inner.Kind() == rawjson.Object {
			definition = inner
		}
	}
	t := &tool{name: cmp.Or(name, definition.Get("name").Text()), hash: hash, seen: true, description: definition.Get("description").Text()}
	for _, path := range [...][]string{{"input_schema"}, {"inputSchema", "json"}, {"inputSchema"}, {"parameters"}, {"parametersJsonSchema"}, {"parameters_json_schema"}} {
		t.schema = definition.Get(path...)
		if t.schema.Present() {
			return t
		}
	}
	kind := definition.Get("type")
	t.builtIn = !definition.Get("name").Present() || kind.Present() && !kind.Is("function") && !kind.Is("custom")
	return t
}

// shapeOf hashes what a schema accepts: not the order of its keys, nor its prose.
func shapeOf(schema rawjson.Value, depth int) llm.Hash {
	hash := llm.Hash(schema.Kind())
	switch {
	case depth > maxSchemaDepth:
		return llm.Hash(xxh3.Hash(schema))
	case schema.Kind() == rawjson.Object:
		for key, value := range schema.Members {
			switch name := string(key); {
			case (name == "description" || name == "title" || name == "$schema") && value.Kind() == rawjson.String:
			case name == "required" && value.Kind() == rawjson.Array:
				for required := range value.Elements {
					hash += llm.Hash(xxh3.Hash(required))
				}
			default:
				hash += llm.Hash(xxh3.Hash(key)).Then(shapeOf(value, depth+1))
			}
		}
	case schema.Kind() == rawjson.Array:
		for element := range schema.Elements {
			hash = hash.Then(shapeOf(element, depth+1))
		}
	default:
		hash = hash.Then(llm.Hash(xxh3.Hash(schema)))
	}
	return hash
}

// maxSchemaDepth bounds the walks over a schema, each level of which scans those below it again.
const maxSchemaDepth = 32

// A toolList is what one request or one MCP server offers.
type toolList struct {
	// app is the project or the server's own name, if there is one.
	app              string
	source           llm.Source
	loaded, deferred []*tool
	// agent is true for a ready-made client, whose own tools the user cannot change.
	agent bool
}

func (l *toolList) all() []*tool { return slices.Concat(l.loaded, l.deferred) }

// A toolReader reads each distinct definition in the requests once.
type toolReader struct {
	texts  detect.Texts
	byHash map[llm.Hash]*tool
}

func newToolReader(texts detect.Texts) toolReader { return toolReader{texts, map[llm.Hash]*tool{}} }

func (r toolReader) text(call *llm.Call, block *llm.Block) (string, bool) {
	if r.texts == nil {
		return "", false
	}
	return r.texts.Text(call, block)
}

func (r toolReader) list(call *llm.Call) *toolList {
	read := func(last *llm.Link) (tools []*tool) {
		for _, link := range last.From(0) {
			block := link.Block
			t := r.byHash[block.Hash]
			if t == nil {
				t = &tool{name: block.Name, hash: block.Hash}
				if text, ok := r.text(call, block); ok && !block.Cut && rawjson.Value(text).Kind() == rawjson.Object {
					t = parseTool(block.Name, block.Hash, rawjson.Value(text))
				}
				r.byHash[block.Hash] = t
			}
			tools = append(tools, t)
		}
		return tools
	}
	return &toolList{
		app: call.Project, source: call.Source, agent: call.Agent != "",
		loaded: read(call.Prompt.Tools.Last), deferred: read(call.Prompt.Deferred),
	}
}
