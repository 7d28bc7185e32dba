package otel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/cachescope/cachescope/ingest/internal/format/formattest"
	"github.com/cachescope/cachescope/internal/merge"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

const sonnet = "claude-sonnet-4-6"

var nine = time.Date(2026, 9, 14, 9, 0, 0, 0, time.UTC)

// A fixture is a synthetic span or log record.
type fixture struct {
	// scope is "name" or "name version".
	service, scope, name string
	id, parent           byte
	second               int
	dropped              uint32
	failed               bool
	// attrs and body are the members of JSON objects. Within them, a string between ‹ and › needs no escapes.
	attrs, body string
}

func (f fixture) describe(resource pcommon.Resource, scope pcommon.InstrumentationScope, attrs pcommon.Map) pcommon.Timestamp {
	resource.Attributes().PutStr("service.name", cmp.Or(f.service, "shop"))
	name, version, _ := strings.Cut(f.scope, " ")
	scope.SetName(name)
	scope.SetVersion(version)
	fill(attrs, members(f.attrs))
	return pcommon.NewTimestampFromTime(nine.Add(time.Duration(f.second) * time.Second))
}

func members(text string) rawjson.Value {
	out := []byte("{")
	for text != "" {
		plain, rest, found := strings.Cut(text, "‹")
		out = append(out, plain...)
		var quoted string
		quoted, text, _ = strings.Cut(rest, "›")
		if found {
			out = appendString(out, quoted)
		}
	}
	object, err := rawjson.Parse(append(out, '}'))
	if err != nil {
		panic(fmt.Sprintf("%v: %s", err, out))
	}
	return object
}

func fill(to pcommon.Map, object rawjson.Value) {
	for key, value := range object.Members {
		set(to.PutEmpty(string(key)), value)
	}
}

func set(to pcommon.Value, value rawjson.Value) {
	n, err := value.Int()
	switch kind := value.Kind(); {
	case kind == rawjson.Object:
		fill(to.SetEmptyMap(), value)
	case kind == rawjson.Array:
		list := to.SetEmptySlice()
		for element := range value.Elements {
			set(list.AppendEmpty(), element)
		}
	case kind == rawjson.Bool:
		to.SetBool(value.True())
	case err == nil:
		to.SetInt(n)
	case kind != rawjson.Null:
		to.SetStr(value.Text())
	}
}

// spans returns one line of OTLP/JSON.
func spans(fixtures ...fixture) string {
	traces := ptrace.NewTraces()
	for _, f := range fixtures {
		resource := traces.ResourceSpans().AppendEmpty()
		scope := resource.ScopeSpans().AppendEmpty()
		span := scope.Spans().AppendEmpty()
		span.SetStartTimestamp(f.describe(resource.Resource(), scope.Scope(), span.Attributes()))
		span.SetName(f.name)
		span.SetTraceID([16]byte{7})
		span.SetSpanID([8]byte{cmp.Or(f.id, 1)})
		span.SetParentSpanID([8]byte{f.parent})
		span.SetDroppedAttributesCount(f.dropped)
		if f.failed {
			span.Status().SetCode(ptrace.StatusCodeError)
		}
		if f.body != "" {
			event := span.Events().AppendEmpty()
			event.SetName("gen_ai.content.prompt")
			fill(event.Attributes(), members(f.body))
		}
	}
	return string(must(new(ptrace.JSONMarshaler).MarshalTraces(traces)))
}

// logs returns one line of OTLP/JSON.
func logs(fixtures ...fixture) string {
	all := plog.NewLogs()
	for _, f := range fixtures {
		resource := all.ResourceLogs().AppendEmpty()
		scope := resource.ScopeLogs().AppendEmpty()
		log := scope.LogRecords().AppendEmpty()
		log.SetObservedTimestamp(f.describe(resource.Resource(), scope.Scope(), log.Attributes()))
		log.Attributes().PutStr("event.name", f.name)
		log.SetTraceID([16]byte{7})
		log.SetSpanID([8]byte{f.id})
		fill(log.Body().SetEmptyMap(), members(f.body))
	}
	return string(must(new(plog.JSONMarshaler).MarshalLogs(all)))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// everyRecord keeps all records, for the real merger.
type everyRecord struct{ *formattest.Result }

func (r everyRecord) Call(call *llm.Call) { r.Calls = append(r.Calls, call) }

func read(lines ...string) *formattest.Result { return readWithBodies(nil, lines...) }

func readWithBodies(dirs []string, lines ...string) *formattest.Result {
	result := new(formattest.Result)
	env := result.Env(&Format, "otlp.jsonl")
	env.Sink, env.BodyDirs = everyRecord{result}, dirs
	reader := NewReader(env)
	for i, line := range lines {
		env.At.Line = i + 1
		s := rawjson.Scan([]byte(line))
		if err := reader.Decode(&s); err != nil {
			env.Bad(env.At, err)
		}
	}
	reader.Flush()
	result.Calls = merge.All(result.Calls)
	return result
}

// show joins what several functions say of a call.
func show(parts ...func(*llm.Call) string) func(*llm.Call) string {
	return func(call *llm.Call) string {
		var said []string
		for _, part := range parts {
			said = append(said, part(call))
		}
		return strings.Join(slices.DeleteFunc(said, func(s string) bool { return s == "" }), " ")
	}
}

// chat returns the attributes of a call in the conventions, followed by more.
func chat(more string) string {
	return strings.TrimSuffix(`"gen_ai.operation.name":"chat","gen_ai.request.model":"`+sonnet+`",`+more, ",")
}

func tokens(input, read, write int) string {
	return fmt.Sprintf(`"gen_ai.usage.input_tokens":%d,"gen_ai.usage.cache_read.input_tokens":%d,`+
		`"gen_ai.usage.cache_creation.input_tokens":%d,"gen_ai.usage.output_tokens":9`, input, read, write)
}
