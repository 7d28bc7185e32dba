package otlp

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/cachescope/cachescope/internal/text/rawjson"
)

// An empty span takes two or three bytes of a request and some hundreds once decoded, so a limit
// on bytes does not bound memory. The functions here count a request's items without decoding it:
// its resources, scopes, records, events, links, attributes and the elements of their values.

// JSONItems counts the items of a request in JSON.
func JSONItems(request []byte) int {
	s := rawjson.Scan(request)
	return countElements(&s)
}

func countElements(s *rawjson.Scanner) (n int) {
	switch s.Kind() {
	case rawjson.Object:
		for range s.Members {
			n += countElements(s)
		}
	case rawjson.Array:
		for range s.Elements {
			n += 1 + countElements(s)
		}
	default:
	}
	return n
}

// ProtoItems counts the items of a request in protobuf.
func ProtoItems(signal Signal, request []byte) int {
	root := tracesMessage
	if signal == Logs {
		root = logsMessage
	}
	return root.count(request, 0)
}

// A message is one of OTLP's types, or those that nest others alike.
type message uint8

const (
	leaf message = iota
	anyValue
	arrayValue
	keyValue
	keyValueList
	resourceMessage
	entityRef
	scopeOrEvent
	linkMessage
	spanMessage
	logMessage
	scopeSpans
	scopeLogs
	resourceSpans
	resourceLogs
	tracesMessage
	logsMessage
)

// nested lists the fields that hold a message or are repeated. Field 1000 is a deprecated name of field 2.
var nested = [...][]struct {
	number   protowire.Number
	holds    message
	repeated bool
}{
	anyValue:        {{5, arrayValue, false}, {6, keyValueList, false}},
	arrayValue:      {{1, anyValue, true}},
	keyValue:        {{2, anyValue, false}},
	keyValueList:    {{1, keyValue, true}},
	resourceMessage: {{1, keyValue, true}, {3, entityRef, true}},
	entityRef:       {{3, leaf, true}, {4, leaf, true}},
	scopeOrEvent:    {{3, keyValue, true}},
	linkMessage:     {{4, keyValue, true}},
	spanMessage:     {{9, keyValue, true}, {11, scopeOrEvent, true}, {13, linkMessage, true}},
	logMessage:      {{5, anyValue, false}, {6, keyValue, true}},
	scopeSpans:      {{1, scopeOrEvent, false}, {2, spanMessage, true}},
	scopeLogs:       {{1, scopeOrEvent, false}, {2, logMessage, true}},
	resourceSpans:   {{1, resourceMessage, false}, {2, scopeSpans, true}, {1000, scopeSpans, true}},
	resourceLogs:    {{1, resourceMessage, false}, {2, scopeLogs, true}, {1000, scopeLogs, true}},
	tracesMessage:   {{1, resourceSpans, true}},
	logsMessage:     {{1, resourceLogs, true}},
}

func (m message) count(content []byte, depth int) (n int) {
	if depth > rawjson.MaxDepth {
		return len(content) / 2 // the most that it can hold
	}
	for f := range fields(content) {
		for _, child := range nested[m] {
			if f.number != child.number || f.kind != protowire.BytesType {
				continue
			}
			n += child.holds.count(f.content, depth+1)
			if child.repeated {
				n++
			}
		}
	}
	return n
}
