// Package rawjson walks JSON without decoding it. Fingerprints need each part of a request as it
// was sent, with its key order, and logs are mostly long strings that nobody needs to look into.
// So a [Scanner] hands out slices of its input in one pass, checking the structure and only
// finding the end of each string.
package rawjson

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// MaxDepth is the deepest nesting of objects and arrays that is read.
const MaxDepth = 512

var (
	// ErrIncomplete reports input that is valid as far as it goes, but ends inside a value.
	ErrIncomplete = errors.New("the JSON ends in the middle of a value")
	// ErrTooDeep reports nesting past MaxDepth.
	ErrTooDeep = fmt.Errorf("the JSON is nested deeper than %d levels", MaxDepth)
)

// A Scanner is a cursor in JSON text. After an error it yields nothing more.
type Scanner struct {
	data  []byte
	pos   int
	depth int
	err   error
}

// Scan returns a Scanner at the start of data.
func Scan(data []byte) Scanner { return Scanner{data: data} }

// Err returns the first error. It never quotes the input.
func (s *Scanner) Err() error { return s.err }

// Offset returns the number of bytes consumed.
func (s *Scanner) Offset() int { return s.pos }

// Kind returns the kind of the next value without consuming it.
func (s *Scanner) Kind() Kind { return kindOf(s.peek()) }

// Members consumes the next value, and yields its keys if it is an object. The loop's body may
// consume the key's value; otherwise it is skipped. Leaving the loop early leaves the Scanner
// inside the object. Keys are not unescaped.
func (s *Scanner) Members(yield func(key []byte) bool) {
	for more := s.open('{', '}'); more; more = s.comma() || s.next('}') {
		key := s.key()
		start := s.pos
		if s.err != nil || !yield(key) {
			return
		}
		if s.pos == start {
			s.skip()
		}
	}
}

// Elements is like Members for an array, and yields the indexes.
func (s *Scanner) Elements(yield func(index int) bool) {
	index := 0
	for more := s.open('[', ']'); more; more = s.next(']') {
		s.peek()
		start := s.pos
		if !yield(index) {
			return
		}
		if s.pos == start {
			s.skip()
		}
		index++
	}
}

// Value consumes the next value and returns its bytes, or nil after an error.
func (s *Scanner) Value() Value {
	first := s.peek()
	start := s.pos
	if first == '"' {
		if end := closingQuote(s.data, start+1) + 1; end > 0 {
			s.pos = end
			return s.data[start:end:end]
		}
	}
	s.skip()
	if s.err != nil {
		return nil
	}
	return s.data[start:s.pos:s.pos]
}

// SkipKnown consumes the given text if it comes next, which is far quicker than scanning it. The
// text must have been scanned before: it runs from the start of a value to the end of a string,
// object or array at the same depth.
func (s *Scanner) SkipKnown(text []byte) bool {
	if len(text) == 0 || !bytes.HasPrefix(s.Rest(), text) {
		return false
	}
	s.pos += len(text)
	return true
}

// Rest returns the input that has not been consumed, from the start of the next value.
func (s *Scanner) Rest() []byte {
	s.peek()
	return s.data[s.pos:]
}

// peek moves past white space and returns the next byte, or 0 at the end or after an error.
func (s *Scanner) peek() byte {
	for s.pos < len(s.data) {
		c := s.data[s.pos]
		if c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
		s.pos++
	}
	return 0
}

// fail records an error at the cursor and ends the scan.
func (s *Scanner) fail(want string) {
	switch {
	case s.err != nil:
	case s.pos >= len(s.data):
		s.err = ErrIncomplete
	default:
		s.err = fmt.Errorf("not valid JSON at byte %d: want %s", s.pos+1, want)
	}
	s.pos = len(s.data)
}

// open enters an object or array and reports whether it holds anything. Other values are skipped.
func (s *Scanner) open(opening, closing byte) bool {
	if s.peek() != opening {
		s.skip()
		return false
	}
	s.depth++
	if s.depth > MaxDepth {
		s.err, s.pos = ErrTooDeep, len(s.data)
		return false
	}
	s.pos++
	if s.peek() == closing {
		s.pos++
		s.depth--
		return false
	}
	return true
}

// comma is the usual case of next, and small enough to be inlined.
func (s *Scanner) comma() bool {
	if s.pos < len(s.data) && s.data[s.pos] == ',' {
		s.pos++
		return true
	}
	return false
}

// next moves past a comma and reports true, or leaves the object or array.
func (s *Scanner) next(closing byte) bool {
	switch s.peek() {
	case ',':
		s.pos++
		return true
	case closing:
		s.pos++
		s.depth--
	default:
		s.fail("a comma or " + string(closing))
	}
	return false
}

// key consumes a key and its colon, and stops at the start of the value.
func (s *Scanner) key() []byte {
	// Logs are compact, so nearly every key can be taken in one step.
	if data, at := s.data, s.pos; at < len(data) && data[at] == '"' {
		end := closingQuote(data, at+1)
		if end > 0 && end+2 < len(data) && data[end+1] == ':' && data[end+2] > ' ' {
			s.pos = end + 2
			return data[at+1 : end]
		}
	}
	if s.peek() != '"' {
		s.fail("a key in quotes")
		return nil
	}
	start := s.pos + 1
	s.skipString()
	end := s.pos - 1
	if s.peek() != ':' {
		s.fail("a colon")
		return nil
	}
	s.pos++
	s.peek()
	return s.data[start:end]
}

func (s *Scanner) skip() {
	switch s.peek() {
	case '"':
		s.skipString()
	case '{':
		for more := s.open('{', '}'); more; more = s.comma() || s.next('}') {
			s.key()
			s.skip()
		}
	case '[':
		for more := s.open('[', ']'); more; more = s.next(']') {
			s.skip()
		}
	case 't':
		s.skipWord("true")
	case 'f':
		s.skipWord("false")
	case 'n':
		s.skipWord("null")
	default:
		s.skipNumber()
	}
}

func (s *Scanner) skipWord(word string) {
	if end := s.pos + len(word); end <= len(s.data) && string(s.data[s.pos:end]) == word {
		s.pos = end
		return
	}
	for i := 0; s.pos < len(s.data) && s.data[s.pos] == word[i]; i++ {
		s.pos++
	}
	s.fail("a value")
}

// skipNumber accepts any run of a number's characters; those that are used get parsed properly.
func (s *Scanner) skipNumber() {
	if kindOf(s.peek()) != Number {
		s.fail("a value")
		return
	}
	data, end := s.data, s.pos
	for end < len(data) && inNumber[data[end]] {
		end++
	}
	s.pos = end
}

var inNumber = [256]bool{
	'0': true, '1': true, '2': true, '3': true, '4': true, '5': true, '6': true, '7': true, '8': true, '9': true,
	'-': true, '+': true, '.': true, 'e': true, 'E': true,
}

func (s *Scanner) skipString() {
	s.pos = closingQuote(s.data, s.pos+1) + 1
	if s.pos == 0 {
		s.pos = len(s.data)
		s.fail("")
	}
}

// closingQuote returns the index of the quote that ends the string whose content begins at i, or -1.
func closingQuote(data []byte, i int) int {
	// Most strings are keys, for which testing a few words beats the call to IndexByte.
	const wordBytes, keyBytes = 8, 32
	if i+keyBytes <= len(data) {
		key := (*[keyBytes]byte)(data[i:])
		n := firstQuote(key[:])
		if n == wordBytes {
			n += firstQuote(key[wordBytes:])
		}
		if n == 2*wordBytes {
			n += firstQuote(key[2*wordBytes:])
			if n == 3*wordBytes {
				n += firstQuote(key[3*wordBytes:])
			}
		}
		i += n
		if n < keyBytes && data[i-1] != '\\' {
			return i
		}
	}
	for ; ; i++ {
		i = skipText(data, i)
		if i == len(data) || data[i] != '"' {
			n := bytes.IndexByte(data[i:], '"')
			if n < 0 {
				return -1
			}
			i += n
		}
		before := i - 1
		for data[before] == '\\' {
			before--
		}
		if (i-before)%2 == 1 {
			return i
		}
	}
}

// firstQuote returns the index of the first quote in eight bytes, or 8.
func firstQuote(text []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	word := binary.LittleEndian.Uint64(text) ^ ones*'"'
	return bits.TrailingZeros64((word-ones)&^word&highs) / 8
}
