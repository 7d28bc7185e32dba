package otlp

import (
	"strconv"
	"strings"
	"unsafe"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/cachescope/cachescope/internal/text/rawjson"
)

// Nearly all of a trace with content is long strings with escapes, which pdata decodes a byte at
// a time. So they are lifted out while the structure is checked, pdata decodes what is left, and
// they are put back.

const (
	// liftedBytes is the length from which a string is worth lifting.
	liftedBytes = 128
	// standInPrefix and a number take a lifted string's place.
	standInPrefix = "~"
)

// A JSONRequest is an export request in JSON whose structure, and so its depth, has been checked.
// It refers to the bytes that were scanned. The zero value is ready for Scan.
type JSONRequest struct {
	// Signal is NoSignal if no top-level key names one.
	Signal Signal
	// Empty is true for an object without members.
	Empty bool

	// skeleton is the request with stand-ins, and pending what has yet to be copied there.
	skeleton, pending []byte
	lifted            []rawjson.Value
}

// Scan consumes the next value, and reuses the JSONRequest's memory. Faults are left in s.
func (r *JSONRequest) Scan(s *rawjson.Scanner) {
	clear(r.lifted)
	*r = JSONRequest{Empty: s.Kind() == rawjson.Object, skeleton: r.skeleton[:0], pending: s.Rest(), lifted: r.lifted[:0]}
	start := s.Offset()
	end := start + len(r.pending)
	for key := range s.Members {
		r.Empty = false
		if r.Signal == NoSignal {
			r.Signal = signalOf(key)
		}
		r.walk(s)
	}
	r.skeleton, r.pending = append(r.skeleton, r.pending[:len(r.pending)-(end-s.Offset())]...), nil
}

func (r *JSONRequest) walk(s *rawjson.Scanner) {
	switch s.Kind() {
	case rawjson.Object:
		for key := range s.Members {
			if s.Kind() == rawjson.String && (string(key) == "stringValue" || string(key) == "string_value") {
				r.lift(s)
			} else {
				r.walk(s)
			}
		}
	case rawjson.Array:
		for range s.Elements {
			r.walk(s)
		}
	default:
		s.Value()
	}
}

func (r *JSONRequest) lift(s *rawjson.Scanner) {
	before := len(r.pending) - len(s.Rest())
	text := s.Value()
	// A short string that might pass for a stand-in is lifted too.
	if text == nil || len(text) < liftedBytes && text[1] != standInPrefix[0] && text[1] != '\\' {
		return
	}
	r.skeleton = append(append(r.skeleton, r.pending[:before]...), `"`+standInPrefix...)
	r.skeleton = append(strconv.AppendInt(r.skeleton, int64(len(r.lifted)), 10), '"')
	r.pending, r.lifted = r.pending[before+len(text):], append(r.lifted, text)
}

// restore puts the lifted strings back wherever OTLP has values.
func (r *JSONRequest) restore(export Export) {
	switch export.Signal {
	case Traces:
		for _, resource := range export.Traces.ResourceSpans().All() {
			r.restoreMap(resource.Resource().Attributes())
			for _, scope := range resource.ScopeSpans().All() {
				r.restoreMap(scope.Scope().Attributes())
				for _, span := range scope.Spans().All() {
					r.restoreSpan(span)
				}
			}
		}
	case Logs:
		for _, resource := range export.Logs.ResourceLogs().All() {
			r.restoreMap(resource.Resource().Attributes())
			for _, scope := range resource.ScopeLogs().All() {
				r.restoreMap(scope.Scope().Attributes())
				for _, record := range scope.LogRecords().All() {
					r.restoreMap(record.Attributes())
					r.restoreValue(record.Body())
				}
			}
		}
	default:
	}
}

func (r *JSONRequest) restoreSpan(span ptrace.Span) {
	r.restoreMap(span.Attributes())
	for _, event := range span.Events().All() {
		r.restoreMap(event.Attributes())
	}
	for _, link := range span.Links().All() {
		r.restoreMap(link.Attributes())
	}
}

func (r *JSONRequest) restoreMap(values pcommon.Map) {
	for _, value := range values.All() {
		r.restoreValue(value)
	}
}

func (r *JSONRequest) restoreValue(value pcommon.Value) {
	switch value.Type() {
	case pcommon.ValueTypeStr:
		if digits, ok := strings.CutPrefix(value.Str(), standInPrefix); ok {
			if i, err := strconv.Atoi(digits); err == nil && i >= 0 && i < len(r.lifted) {
				value.SetStr(textOf(r.lifted[i]))
			}
		}
	case pcommon.ValueTypeMap:
		r.restoreMap(value.Map())
	case pcommon.ValueTypeSlice:
		for _, element := range value.Slice().All() {
			r.restoreValue(element)
		}
	default:
	}
}

// textOf is Value.Text without a second copy of a string that had to be unescaped.
func textOf(quoted rawjson.Value) string {
	content := quoted.Bytes()
	if len(content) == len(quoted)-len(`""`) { // It had no escapes, so these are the input's own bytes.
		return string(content)
	}
	return unsafe.String(unsafe.SliceData(content), len(content))
}
