package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// A Value is the bytes of one JSON value. Its methods take a missing or mistyped value for an
// empty one, unless they return an error. The nil Value is a missing one.
type Value []byte

// Kind is the type of a JSON value.
type Kind uint8

// The kinds. Null also stands for a missing value.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// String names the kind with its article, for error messages.
func (k Kind) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "an array", "an object"}[k]
}

func kindOf(first byte) Kind {
	switch {
	case first == '"':
		return String
	case first == '{':
		return Object
	case first == '[':
		return Array
	case first == 't' || first == 'f':
		return Bool
	case first == '-' || first-'0' <= 9:
		return Number
	default:
		return Null
	}
}

// Parse returns the first value in data, having checked its structure.
func Parse(data []byte) (Value, error) {
	s := Scan(data)
	value := s.Value()
	return value, s.Err()
}

// Kind returns the type of the value.
func (v Value) Kind() Kind {
	if len(v) == 0 {
		return Null
	}
	return kindOf(v[0])
}

// Present reports whether the value is there and not null.
func (v Value) Present() bool { return v.Kind() != Null }

// Members yields the keys and values of an object, up to the first error.
func (v Value) Members(yield func(key []byte, value Value) bool) {
	s := Scan(v)
	for key := range s.Members {
		if value := s.Value(); value == nil || !yield(key, value) {
			return
		}
	}
}

// Elements yields the values of an array, up to the first error.
func (v Value) Elements(yield func(value Value) bool) {
	s := Scan(v)
	for range s.Elements {
		if value := s.Value(); value == nil || !yield(value) {
			return
		}
	}
}

// Get follows a path of keys through nested objects. Each call scans the object up to the key,
// so a reader that wants many members of a large object ranges over Members instead.
func (v Value) Get(path ...string) Value {
	s := Scan(v)
	for _, want := range path {
		found := false
		for key := range s.Members {
			found = string(key) == want
			if found {
				break
			}
		}
		if !found {
			return nil
		}
	}
	return s.Value()
}

// Is reports whether the value is the given string, which must need no escapes.
func (v Value) Is(text string) bool {
	return len(v) == len(text)+2 && v[0] == '"' && string(v[1:len(v)-1]) == text
}

// True reports whether the value is the literal true.
func (v Value) True() bool { return string(v) == "true" }

// Text returns a copy of a string's content, or the digits of a number.
func (v Value) Text() string { return string(v.Bytes()) }

// Bytes is like Text, but may return a part of v.
func (v Value) Bytes() []byte {
	switch {
	case v.Kind() == Number:
		return v
	case v.Kind() != String || len(v) < 2:
		return nil
	case bytes.IndexByte(v, '\\') < 0:
		return v[1 : len(v)-1]
	}
	if text, ok := unescape(v[1 : len(v)-1]); ok {
		return text
	}
	return v[1 : len(v)-1] // A string with a broken escape still has a fingerprint.
}

// Int returns a whole number, which may be written like 12.0 or 1e3, or as "12", as warehouses
// export 64-bit numbers.
func (v Value) Int() (int64, error) {
	if n, ok := v.digits(); ok {
		return n, nil
	}
	if v.Kind() == String {
		if n, err := strconv.ParseInt(v.Text(), 10, 64); err == nil {
			return n, nil
		}
	}
	if v.Kind() != Number {
		return 0, fmt.Errorf("got %s, want a number", v.Kind())
	}
	if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
		return n, nil
	}
	f, err := strconv.ParseFloat(string(v), 64)
	if err != nil || f != math.Trunc(f) || math.Abs(f) > 1<<53 {
		return 0, errors.New("want a whole number of a sensible size")
	}
	return int64(f), nil
}

// digits is the usual case of Int: up to 18 digits, which cannot overflow, and nothing else.
func (v Value) digits() (n int64, ok bool) {
	for _, c := range v {
		if c-'0' > 9 {
			return 0, false
		}
		n = 10*n + int64(c-'0')
	}
	return n, len(v) > 0 && len(v) <= 18
}

// UnmarshalJSON keeps the bytes, so that a Value can be a field of a decoded struct. It refers to
// the decoder's input and lives no longer than that.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = data
	return nil
}
