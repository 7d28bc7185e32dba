package otel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// An origin is the program and the instrumentation that a group of records came from.
type origin struct {
	resource       attributes
	service        string
	scope, version string
	emitter        *emitter
}

func newOrigin(resource pcommon.Resource, scope pcommon.InstrumentationScope) *origin {
	o := &origin{resource: attributes{resource.Attributes()}, scope: scope.Name(), version: scope.Version()}
	if service := o.resource.text("service.name"); !strings.HasPrefix(service, "unknown_service") {
		o.service = service
	}
	o.emitter = findEmitter(o.scope, o.version)
	return o
}

func (o *origin) isGeminiCLI() bool { return o.service == "gemini-cli" || o.scope == "gemini-cli" }

// A record is a span or a log record.
type record struct {
	*origin
	attributes
	name string
	// start and end are equal in a log record.
	start, end   time.Time
	trace        pcommon.TraceID
	span, parent pcommon.SpanID
	// lossy is true when the SDK's limit on the number of attributes removed some.
	lossy  bool
	failed bool
	// events holds the attributes of those of a span's events that carry its prompt.
	events []attributes
	// doubted is set if it is not known what the emitter's input count means.
	doubted *emitterKey
}

func spanRecord(from *origin, span ptrace.Span) record {
	rec := record{
		origin: from, attributes: attributes{span.Attributes()}, name: span.Name(),
		start: timeOf(span.StartTimestamp()), end: timeOf(span.EndTimestamp()),
		trace: span.TraceID(), span: span.SpanID(), parent: span.ParentSpanID(),
		lossy: span.DroppedAttributesCount() > 0, failed: span.Status().Code() == ptrace.StatusCodeError,
	}
	for _, event := range span.Events().All() {
		if event.Name() == detailsEvent || event.Name() == "gen_ai.content.prompt" {
			rec.events = append(rec.events, attributes{event.Attributes()})
		}
	}
	return rec
}

func logRecord(from *origin, log plog.LogRecord) record {
	rec := record{
		origin: from, attributes: attributes{log.Attributes()},
		trace: log.TraceID(), span: log.SpanID(), lossy: log.DroppedAttributesCount() > 0,
	}
	// The attribute comes first, since Codex puts a place in its source code in the field.
	rec.name = cmp.Or(rec.text("event.name"), log.EventName())
	rec.start = timeOf(log.Timestamp())
	if rec.start.IsZero() {
		rec.start, _ = format.ParseTime(rec.text("event.timestamp")) // A bad one is as good as none.
	}
	if rec.start.IsZero() {
		rec.start = timeOf(log.ObservedTimestamp())
	}
	rec.end = rec.start
	return rec
}

// timeOf returns the zero time for a timestamp that is unset or cannot be that of a model call.
func timeOf(stamp pcommon.Timestamp) time.Time {
	const year2015, year2200 = 1420070400e9, 7258118400e9
	if stamp < year2015 || stamp >= year2200 {
		return time.Time{}
	}
	return stamp.AsTime()
}

// spanID returns an id of the given kind for a span of the record's trace. It is empty if span is.
func (r *record) spanID(kind llm.IDKind, span pcommon.SpanID) llm.ID {
	if span.IsEmpty() {
		return llm.ID{}
	}
	return llm.ID{Kind: kind, Value: r.trace.String() + "-" + span.String()}
}

// app returns the name and version of the program that made a call. Behind LiteLLM's proxy that is
// the holder of the key, and the resource describes only the proxy.
func (r *record) app() (name, version string) {
	if name := r.text(liteLLMAppKeys...); name != "" {
		return name, ""
	}
	return r.service, r.inherited("service.version")
}

// inherited is like text, but falls back on the resource's attributes.
func (r *record) inherited(keys ...string) string {
	if text := r.text(keys...); text != "" {
		return text
	}
	return r.resource.text(keys...)
}

// attributes looks values up by a list of keys, of which the first that has a value counts.
type attributes struct{ values pcommon.Map }

func (a attributes) get(keys ...string) (value pcommon.Value, key string) {
	for _, key := range keys {
		if value, ok := a.values.Get(key); ok && !isBlank(value) {
			return value, key
		}
	}
	return pcommon.Value{}, ""
}

// isBlank is true for no value, and for what instrumentations put in place of a hidden one.
func isBlank(value pcommon.Value) bool {
	if value.Type() != pcommon.ValueTypeStr {
		return value.Type() == pcommon.ValueTypeEmpty
	}
	return value.Str() == "" || isRedacted(value.Str())
}

func isRedacted(text string) bool {
	switch text {
	case "__REDACTED__", "<REDACTED>", "[REDACTED]", "redacted-by-litellm":
		return true
	}
	return strings.HasPrefix(text, "[Scrubbed due to ")
}

func (a attributes) has(keys ...string) bool {
	_, key := a.get(keys...)
	return key != ""
}

// text returns a string, number or truth value as text.
func (a attributes) text(keys ...string) string {
	value, key := a.get(keys...)
	if key == "" || value.Type() == pcommon.ValueTypeMap || value.Type() == pcommon.ValueTypeSlice {
		return ""
	}
	return value.AsString()
}

// json returns a structured value as JSON, or the content of a string, which may be anything.
func (a attributes) json(keys ...string) rawjson.Value {
	value, key := a.get(keys...)
	if key == "" {
		return nil
	}
	return jsonOf(value)
}

// duration reads a number of the given unit. It is 0 if that is missing or makes no sense.
func (a attributes) duration(unit time.Duration, keys ...string) time.Duration {
	return api.Duration(a.text(keys...), unit)
}

// A count is a number of tokens that a record may leave out.
type count struct {
	n     int64
	given bool
}

// A counter reads counts, which emitters write as integers, floats or strings, and keeps the
// first error.
type counter struct {
	attributes
	err error
}

func (c *counter) count(keys ...string) count {
	value, key := c.get(keys...)
	if key == "" {
		return count{}
	}
	n := math.NaN()
	switch value.Type() {
	case pcommon.ValueTypeInt:
		n = float64(value.Int())
	case pcommon.ValueTypeDouble:
		n = value.Double()
		if math.IsNaN(n) { // JavaScript's word for a count that it does not have
			return count{}
		}
	case pcommon.ValueTypeStr:
		if parsed, err := strconv.ParseFloat(strings.TrimSpace(value.Str()), 64); err == nil {
			n = parsed
		}
	default:
	}
	switch {
	case n > format.MaxTokens:
		c.err = cmp.Or(c.err, fmt.Errorf("%s: %w", key, format.ErrAbsurdCount))
	case n < 0 || n != math.Trunc(n):
		c.err = cmp.Or(c.err, fmt.Errorf("%s: want a whole number of tokens, 0 or more", key))
	default:
		return count{int64(n), true}
	}
	return count{}
}

func jsonOf(value pcommon.Value) rawjson.Value {
	if value.Type() == pcommon.ValueTypeStr {
		return view(strings.TrimSpace(value.Str()))
	}
	return appendJSON(nil, value, rawjson.MaxDepth)
}

// view returns a string's bytes, which must not be written to. Prompts are most of a trace, and a
// copy of each would cost as much as fingerprinting it.
func view(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// appendJSON writes a structured value with its keys in their order, which pdata's AsString loses.
func appendJSON(out []byte, value pcommon.Value, depth int) []byte {
	switch kind := value.Type(); {
	case kind == pcommon.ValueTypeEmpty || depth == 0:
		return append(out, "null"...)
	case kind == pcommon.ValueTypeMap:
		out = append(out, '{')
		for key, member := range value.Map().All() {
			out = appendJSON(appendKey(out, key), member, depth-1)
		}
		return append(out, '}')
	case kind == pcommon.ValueTypeSlice:
		out = append(out, '[')
		for i, element := range value.Slice().All() {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, element, depth-1)
		}
		return append(out, ']')
	case kind == pcommon.ValueTypeInt || kind == pcommon.ValueTypeBool,
		kind == pcommon.ValueTypeDouble && !math.IsNaN(value.Double()) && !math.IsInf(value.Double(), 0):
		return append(out, value.AsString()...)
	default:
		return appendString(out, value.AsString())
	}
}

// appendKey begins a member of the object that out has open.
func appendKey(out []byte, key string) []byte {
	if out[len(out)-1] != '{' {
		out = append(out, ',')
	}
	return append(appendString(out, key), ':')
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return append(out, quoted...)
}
