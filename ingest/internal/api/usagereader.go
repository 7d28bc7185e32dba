package api

import (
	"bytes"
	"slices"

	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/rawjson"
)

// A UsageReader reads the usage objects of an agent's log, with the results of [ReadUsage]. Anthropic's
// differ from one to the next only in their counts, so it compares the text between the counts with an
// earlier object's and scans none of it. The zero value is ready.
type UsageReader struct {
	// latest is a copy of the last object without an error, and bill is what it says. Each line of a
	// response repeats it.
	latest []byte
	bill   Bill
	// template is nil until an object has been fit for one.
	template *usageTemplate
}

// Read consumes a scanner's next value and returns it with its bill, which holds until the next Read.
// The results mean nothing if the scanner fails.
func (r *UsageReader) Read(s *rawjson.Scanner) (usage rawjson.Value, bill *Bill, err error) {
	rest := s.Rest()
	if s.SkipKnown(r.latest) {
		return rest[:len(r.latest)], &r.bill, nil
	}
	if length := r.template.fill(rest); length > 0 {
		usage = rest[:length]
		s.SkipKnown(usage)
		r.bill, err = r.template.fields.bill()
	} else {
		usage = s.Value()
		r.bill, err = ReadUsage(usage)
		if template := newUsageTemplate(usage); template != nil && err == nil {
			r.template = template
		}
	}
	r.latest = r.latest[:0]
	if err == nil && usage.Kind() == rawjson.Object {
		r.latest = append(r.latest, usage...)
	}
	return usage, &r.bill, err
}

// A usageTemplate is a usage object with its counts cut out.
type usageTemplate struct {
	gaps []gap
	// end is the text after the last gap.
	end    []byte
	fields usageFields
	// ignored takes the counts that do not bear on the bill.
	ignored count
}

// A gap is the place of a count.
type gap struct {
	before []byte
	field  *count
}

// newUsageTemplate returns nil for an object with a member that Anthropic does not send, since its meaning
// may depend on the counts.
func newUsageTemplate(usage rawjson.Value) *usageTemplate {
	if usage.Kind() != rawjson.Object {
		return nil
	}
	usage = slices.Clone(usage)
	t, s := &usageTemplate{end: usage}, rawjson.Scan(usage)
	if !t.cutMembers(&s, "") {
		return nil
	}
	t.fields.gather(usage)
	t.fields.iterations = nil // A single pass only repeats the sums.
	return t
}

// cutMembers consumes an object, and makes a gap of each count in it. It stops and reports false at a member
// that it does not know. The group is the object's key, and empty for the usage object itself.
func (t *usageTemplate) cutMembers(s *rawjson.Scanner, group string) bool {
	for key := range s.Members {
		if !t.cutMember(s, group, string(key)) {
			return false
		}
	}
	return true
}

func (t *usageTemplate) cutMember(s *rawjson.Scanner, group, key string) bool {
	if field := t.field(group, key); field != nil && s.Kind() == rawjson.Number {
		t.cutCount(s, field)
		return true
	}
	if group != "" {
		return false
	}
	switch key {
	case "service_tier", "speed", "inference_geo":
		return true
	case "cache_creation", "server_tool_use", "output_tokens_details":
		return s.Kind() == rawjson.Object && t.cutMembers(s, key)
	case "iterations":
		for i := range s.Elements {
			if i > 0 || !rawjson.Value(s.Rest()).Get("type").Is("message") {
				return false
			}
			t.cutIgnored(s)
		}
		return true
	default:
		return false
	}
}

// cutIgnored consumes a value whose counts do not bear on the bill.
func (t *usageTemplate) cutIgnored(s *rawjson.Scanner) {
	if s.Kind() == rawjson.Number {
		t.cutCount(s, &t.ignored)
		return
	}
	for range s.Members {
		t.cutIgnored(s)
	}
}

// cutCount consumes a number, and moves the text ahead of it from the end to a new gap.
func (t *usageTemplate) cutCount(s *rawjson.Scanner, field *count) {
	before := t.end[:len(t.end)-len(s.Rest())]
	t.gaps = append(t.gaps, gap{before, field})
	t.end = t.end[len(before)+len(s.Value()):]
}

// field returns the field of one of Anthropic's counts, or nil.
func (t *usageTemplate) field(group, key string) *count {
	type place struct{ group, key string }
	switch (place{group, key}) {
	case place{"", "input_tokens"}:
		return &t.fields.input
	case place{"", "output_tokens"}:
		return &t.fields.output
	case place{"", "cache_read_input_tokens"}:
		return &t.fields.read
	case place{"", "cache_creation_input_tokens"}:
		return &t.fields.write
	case place{"cache_creation", "ephemeral_5m_input_tokens"}:
		return &t.fields.shortWrite
	case place{"cache_creation", "ephemeral_1h_input_tokens"}:
		return &t.fields.longWrite
	case place{"server_tool_use", "web_search_requests"}:
		return &t.fields.webSearches
	case place{"server_tool_use", "web_fetch_requests"}:
		return &t.fields.webFetches
	case place{"output_tokens_details", "thinking_tokens"}:
		return &t.ignored
	default:
		return nil
	}
}

// fill sets the fields from the object that text begins with, and returns its length. It returns 0 unless
// that is the template with a valid count in each gap. The template may be nil.
func (t *usageTemplate) fill(text []byte) int {
	if t == nil {
		return 0
	}
	at := 0
	for _, gap := range t.gaps {
		if !bytes.HasPrefix(text[at:], gap.before) {
			return 0
		}
		at += len(gap.before)
		start, n := at, int64(0)
		for ; at < len(text) && '0' <= text[at] && text[at] <= '9' && n <= format.MaxTokens; at++ {
			n = 10*n + int64(text[at]-'0')
		}
		if at == start || n > format.MaxTokens {
			return 0
		}
		gap.field.n = n
	}
	if !bytes.HasPrefix(text[at:], t.end) {
		return 0
	}
	return at + len(t.end)
}
