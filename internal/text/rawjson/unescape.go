package rawjson

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"
)

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape returns a copy of a string's content, or false if an escape is broken. Prompts that
// travel as JSON within a string all pass through here, so the text between escapes is copied in
// runs where encoding/json would look at each byte twice.
func unescape(content []byte) ([]byte, bool) {
	text := make([]byte, 0, len(content))
	for {
		n := bytes.IndexByte(content, '\\')
		if n < 0 {
			return append(text, content...), true
		}
		text, content = append(text, content[:n]...), content[n:]
		if len(content) > 1 && escapes[content[1]] != 0 {
			text, content = append(text, escapes[content[1]]), content[2:]
			continue
		}
		c, rest, ok := codeUnit(content)
		if !ok {
			return nil, false
		}
		if utf16.IsSurrogate(c) {
			low, after, _ := codeUnit(rest)
			c = utf16.DecodeRune(c, low)
			if c != utf8.RuneError {
				rest = after
			}
		}
		text, content = utf8.AppendRune(text, c), rest
	}
}

// codeUnit reads the \uXXXX that content begins with.
func codeUnit(content []byte) (unit rune, rest []byte, ok bool) {
	const size = len(`\u0000`)
	var decoded [2]byte
	if len(content) < size || content[0] != '\\' || content[1] != 'u' {
		return 0, nil, false
	}
	if _, err := hex.Decode(decoded[:], content[2:size]); err != nil {
		return 0, nil, false
	}
	return rune(decoded[0])<<8 | rune(decoded[1]), content[size:], true
}
