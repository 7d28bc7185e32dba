package rawjson_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/cachescope/cachescope/internal/text/rawjson"
)

const sample = `{"a": {"b": [1, -2.5e3, true, null], "c": "q\"\\"}, "é": "\u00e9\n\ud83d\ude00\/", "n": 12.0}`

func TestValues(t *testing.T) {
	v := rawjson.Value(sample)
	if got := v.Get("a", "c").Text(); got != `q"\` {
		t.Errorf("a.c = %q", got)
	}
	if got := v.Get("é").Text(); got != "é\n😀/" {
		t.Errorf("é = %q", got)
	}
	if n, err := v.Get("n").Int(); n != 12 || err != nil {
		t.Errorf("n = %d, %v", n, err)
	}
	if got := v.Get("a", "b", "missing"); got.Present() {
		t.Errorf("a path through an array gave %s", got)
	}
	for _, bad := range []string{`"twelve"`, `1.5`, `1e300`, `99999999999999999999`} {
		if n, err := rawjson.Value(bad).Int(); err == nil {
			t.Errorf("Int(%s) = %d, want an error", bad, n)
		}
	}
}

func TestEveryBeginningIsIncomplete(t *testing.T) {
	for n := range len(sample) {
		if _, err := rawjson.Parse([]byte(sample[:n])); !errors.Is(err, rawjson.ErrIncomplete) {
			t.Errorf("Parse(%q): %v, want it incomplete", sample[:n], err)
		}
	}
}

func TestErrors(t *testing.T) {
	for input, want := range map[string]string{
		`{"secret" 1}`:               "not valid JSON at byte 11: want a colon",
		`{"a":1,}`:                   "not valid JSON at byte 8: want a key in quotes",
		`[1 2]`:                      "not valid JSON at byte 4: want a comma or ]",
		`{'a':1}`:                    "not valid JSON at byte 2: want a key in quotes",
		`[NaN]`:                      "not valid JSON at byte 2: want a value",
		strings.Repeat("[", 100_000): rawjson.ErrTooDeep.Error(),
	} {
		if _, err := rawjson.Parse([]byte(input)); err == nil || err.Error() != want {
			t.Errorf("Parse(%.20q): %v, want %s", input, err, want)
		}
	}
}

// decode rebuilds a value the way encoding/json does.
func decode(v rawjson.Value) any {
	switch v.Kind() {
	case rawjson.Object:
		object := map[string]any{}
		for key, value := range v.Members {
			object[rawjson.Value(`"`+string(key)+`"`).Text()] = decode(value)
		}
		return object
	case rawjson.Array:
		array := []any{}
		for value := range v.Elements {
			array = append(array, decode(value))
		}
		return array
	case rawjson.String:
		return v.Text()
	case rawjson.Number:
		return json.Number(v)
	case rawjson.Bool:
		return v.True()
	default:
		return nil
	}
}

func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(`["\ud83d\ude00\u00E9\u0000", "\ud83d\u0041", "\ude00\ud83d\ud83d\ude00", "\"\/\b\f\n\r\t"]`))
	f.Add([]byte(`["\ud83d", "\\\\", "a long string that is past the first sixteen bytes \" and on", {}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := rawjson.Parse(data)
		got := decode(value) // It must not panic, whatever the input.
		if !json.Valid(data) || !bytes.Equal(bytes.ToValidUTF8(data, nil), data) || errors.Is(err, rawjson.ErrTooDeep) {
			return
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if decoder.Decode(&want) != nil || err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, %v; want %#v", got, err, want)
		}
	})
}

// The search for a string's end changes its method after 32 bytes, and near the end of the input. In
// between it takes 64 bytes at a time, so an escape may lie across two steps.
func TestStringsOfEveryLength(t *testing.T) {
	for length := range 200 {
		for _, ending := range []string{"", `\"`, `\\`, `\\\"x`, `\\\\`, `\"\"\\`, `\"` + strings.Repeat("x", 20)} {
			text := `"` + strings.Repeat("x", length) + ending + `"`
			for _, rest := range []string{"", strings.Repeat(` "y"`, 20)} {
				if got, err := rawjson.Parse([]byte(text + rest)); string(got) != text {
					t.Fatalf("Parse(%s) = %s, %v", text+rest, got, err)
				}
			}
		}
	}
}
