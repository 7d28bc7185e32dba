// Package gateway holds what the logs of gateways and observability services have in common.
package gateway

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/recent"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// Rows describes a log whose rows come one a record, or a page of them in a record.
type Rows struct {
	// Lists names the members in which a page may hold its rows.
	Lists []string
	Is    func(row rawjson.Value) bool
}

// Match reports whether a record is a row, or a page with one.
func (r Rows) Match(record rawjson.Value) bool {
	_, page := r.page(record)
	return page != nil || r.Is(record)
}

func (r Rows) page(record rawjson.Value) (name string, rows rawjson.Value) {
	for key, list := range record.Members {
		if !slices.Contains(r.Lists, string(key)) {
			continue
		}
		for row := range list.Elements {
			if r.Is(row) {
				return string(key), list
			}
		}
	}
	return "", nil
}

// Decoder returns a Decoder that gives each row to read, with the page that holds it or nil.
// A bad row costs only itself.
func (r Rows) Decoder(env *format.Env, read func(row, page rawjson.Value) error) format.Decoder {
	return format.DecodeFunc(func(record rawjson.Value) error {
		if r.Is(record) {
			return read(record, nil)
		}
		name, rows := r.page(record)
		if rows == nil {
			return r.emptyPage(record)
		}
		index := 0
		for row := range rows.Elements {
			err := errors.New("not a row of this log")
			if r.Is(row) {
				err = read(row, record)
			}
			if err != nil {
				env.Bad(env.At, fmt.Errorf("%s[%d]: %w", name, index, err))
			}
			index++
		}
		return nil
	})
}

// emptyPage accepts the page without rows that ends a listing.
func (r Rows) emptyPage(record rawjson.Value) error {
	for _, name := range r.Lists {
		if list := record.Get(name); list.Kind() == rawjson.Array {
			for range list.Elements {
				return format.ErrForeign
			}
			return nil
		}
	}
	return format.ErrForeign
}

// Embedded returns the JSON that a string holds, as a database column's export does, or else the
// value itself.
func Embedded(value rawjson.Value) rawjson.Value {
	for value.Kind() == rawjson.String {
		inner, err := rawjson.Parse(value.Bytes())
		if err != nil || inner.Kind() < rawjson.String {
			break
		}
		value = inner
	}
	return value
}

// Unquoted returns the number that a string holds, or else the value itself. Exports from
// ClickHouse quote their 64-bit numbers.
func Unquoted(value rawjson.Value) rawjson.Value {
	if digits := rawjson.Value(value.Bytes()); digits.Kind() == rawjson.Number {
		return digits
	}
	return value
}

// Fields holds the members of a row, so that a large one is scanned once.
type Fields map[string]rawjson.Value

// Split returns the members of an object.
func Split(row rawjson.Value) Fields {
	fields := Fields{}
	for key, value := range row.Members {
		fields[string(key)] = value
	}
	return fields
}

// First returns the first of the named members that is neither null nor an empty string.
func (f Fields) First(names ...string) rawjson.Value {
	for _, name := range names {
		if value := f[name]; value.Present() && !value.Is("") {
			return value
		}
	}
	return nil
}

// Text returns the text of the member that First finds.
func (f Fields) Text(names ...string) string { return f.First(names...).Text() }

// Threads emits calls whose session ids may be made up anew for each request. Such an id would make
// every call the harmless first of its conversation, when in truth its history is unknown. So an
// id becomes the conversation only once a second call has it.
type Threads struct {
	env *format.Env
	// first holds each session's only call, or nil when there have been more.
	first recent.Map[string, *llm.Call]
}

// NewThreads returns Threads that emit to env.
func NewThreads(env *format.Env) *Threads {
	return &Threads{env: env, first: recent.Map[string, *llm.Call]{Capacity: 100_000}}
}

// Emit hands on a call that has an id, and revises the session's first call if this is its second.
func (t *Threads) Emit(call *llm.Call, session string) {
	if session != "" && call.Conversation == "" {
		if call.Prompt == nil {
			// Counters cannot tell a session's helpers, which mostly use another model, from its main thread.
			session += "/" + call.Model
		}
		switch first, seen := t.first.Get(session); {
		case !seen || first != nil && first.IDs[0] == call.IDs[0]:
			kept := *call
			kept.IDs, kept.Labels = slices.Clone(call.IDs), slices.Clone(call.Labels)
			t.first.Put(session, &kept)
		case first != nil:
			first.Conversation = session
			t.env.Call(first)
			t.first.Put(session, nil)
			fallthrough
		default:
			call.Conversation = session
		}
	}
	t.env.Call(call)
}

// Object joins members into a JSON object, so that a body which a log has taken apart can be read
// like any other.
type Object []byte

// With returns the object with one more member, unless the value is missing or null.
func (o Object) With(key string, value rawjson.Value) Object {
	switch {
	case !value.Present():
		return o
	case len(o) == 0:
		return fmt.Appendf(o, `{"%s":%s}`, key, value)
	default:
		return fmt.Appendf(o[:len(o)-1], `,"%s":%s}`, key, value)
	}
}

// Times sets when a call started, began to answer and ended, from the members of these names.
// Only a bad start is an error.
func (f Fields) Times(call *llm.Call, start, firstByte, end string) (err error) {
	call.Start, err = format.Time(f[start])
	if err != nil {
		return fmt.Errorf("%s: %w", start, err)
	}
	call.FirstByte, _ = format.Time(f[firstByte])
	call.End, _ = format.Time(f[end])
	return nil
}
