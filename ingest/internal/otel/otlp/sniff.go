package otlp

import (
	"bytes"
	"encoding/binary"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// frameHeaderBytes is the size of the big-endian length that the Collector puts before a record.
const frameHeaderBytes = 4

// resourceTag opens each resource of a request in protobuf: field 1, with a length.
const resourceTag = 0x0A

var zstdMagic = []byte{0x28, 0xB5, 0x2F, 0xFD}

// MatchHead reports whether a file begins as an export request in protobuf does, or as the
// Collector's length-prefixed records do.
func MatchHead(head []byte) bool { return isProto(head) || isFramed(head) }

func isFramed(head []byte) bool {
	const firstPrintingControl = '\t' // No text begins lower, and no record under 144 MiB higher.
	if len(head) <= frameHeaderBytes || head[0] >= firstPrintingControl {
		return false
	}
	record := head[frameHeaderBytes:]
	record = record[:min(len(record), int(binary.BigEndian.Uint32(head)))]
	return isProto(record) || bytes.HasPrefix(record, zstdMagic) || bytes.HasPrefix(record, []byte("{")) && JSONSignal(record) != NoSignal
}

// isProto needs only the beginning of a request: a record, or else a resource's first attribute.
func isProto(head []byte) bool {
	if len(head) == 0 || head[0] != resourceTag {
		return false
	}
	if signal := ProtoSignal(head); signal == Traces || signal == Logs {
		return true
	}
	for key := range descend(head, 1, 1, 1, 1) { // resources, resource, attributes, key
		return len(key) > 0 && !bytes.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' })
	}
	return false
}

// ProtoSignal tells the signal of a request in protobuf, which does not name it. All signals nest
// their records alike, but only spans and log records have times, and in different fields.
func ProtoSignal(request []byte) Signal {
	signal := NoSignal
	for record := range descend(request, 1, 2, 2) { // resources, scopes, records
		for f := range fields(record) {
			switch {
			case f.kind == protowire.Fixed64Type && (f.number == 7 || f.number == 8):
				return Traces
			case f.kind == protowire.Fixed64Type && (f.number == 1 || f.number == 11):
				return Logs
			case f.kind == protowire.BytesType && f.number == 6: // attributes, of a log record without times
				return Logs
			}
		}
		signal = Metrics
	}
	return signal
}

type field struct {
	number  protowire.Number
	kind    protowire.Type
	content []byte // of a field with a length
}

// fields yields a message's fields up to the first fault. The last may be cut short.
func fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(message) > 0 {
			number, kind, n := protowire.ConsumeTag(message)
			if n < 0 || kind == protowire.StartGroupType {
				return
			}
			f := field{number: number, kind: kind}
			message = message[n:]
			if kind == protowire.BytesType {
				var length uint64
				length, n = protowire.ConsumeVarint(message)
				if n >= 0 {
					f.content = message[n:][:min(length, uint64(len(message)-n))]
					n += len(f.content)
				}
			} else {
				n = protowire.ConsumeFieldValue(number, kind, message)
			}
			if n < 0 || !yield(f) {
				return
			}
			message = message[n:]
		}
	}
}

// descend yields the contents of the fields at a path of field numbers.
func descend(message []byte, path ...protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if len(path) == 0 {
			yield(message)
			return
		}
		for f := range fields(message) {
			if f.number != path[0] || f.kind != protowire.BytesType {
				continue
			}
			for content := range descend(f.content, path[1:]...) {
				if !yield(content) {
					return
				}
			}
		}
	}
}
