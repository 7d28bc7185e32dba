package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/cachescope/cachescope/internal/testkit/simulate"
)

// usageLine returns a record whose input count is n.
func usageLine(n int) string {
	return fmt.Sprintf(`{"model":"claude-sonnet-5","usage":{"input_tokens":%d,"cache_read_input_tokens":0}}`, n)
}

// describeBatch lists each call as "input@line", and then the problems.
func describeBatch(batch *Batch, err error) string {
	if err != nil {
		message, _, _ := strings.Cut(err.Error(), "\n")
		return "error: " + message
	}
	var words []string
	for _, call := range batch.Calls {
		words = append(words, fmt.Sprintf("%d@%d", call.Usage.Input, call.Source.Line))
	}
	for _, problem := range batch.Problems {
		words = append(words, "["+problem.Error()+"]")
	}
	return strings.Join(words, " ")
}

func readInput(input io.Reader) string {
	return describeBatch(NewReader(Options{Stdin: input, MaxRecordBytes: 4000}).Read(context.Background(), "-"))
}

func indented(document string) string {
	var out bytes.Buffer
	if err := json.Indent(&out, []byte(document), "", "  "); err != nil {
		panic(err)
	}
	return out.String()
}

var one, two = usageLine(1), usageLine(2)

type framing struct{ name, input, want string }

var framings = []framing{
	{"lines", one + "\r\n\n  " + two, "1@1 2@3"},
	{"equal lines are different calls", one + "\n" + one + "\n", "1@1 1@2"},
	{"two on a line", one + two + "\n", "1@1 2@1"},
	{"an array", "[" + one + "," + two + "]", "1@1 2@1"},
	{"an indented array", indented("[" + one + "," + two + "]"), "1@2 2@9"},
	{"indented documents", indented(one) + "\n" + indented(two), "1@1 2@8"},
	{"a half-written last line", one + "\n" + two[:30], "1@1"},
	{"a torn line", one[:30] + "\n" + two + "\n", "2@2 [-:1: the JSON ends in the middle of a value]"},
	{"a line torn after a colon", one[:35] + "\n" + two + "\n", "2@2 [-:1: the JSON ends in the middle of a value]"},
	{"a title", "[calls of May]\n" + one + "\n", "1@2 [-:1: the line holds no JSON record]"},
	{"a broken element", strings.Replace(indented("["+one+","+two+"]"), `"model":`, `"model"`, 1), "2@9 [-:2: not valid JSON at byte 15: want a colon]"},
	{"a foreign line", one + "\n{\"level\":\"info\"}\n" + two, "1@1 2@3 [-:2: not a record of any known format]"},
	{"an overlong line", `{"x":"` + strings.Repeat("x", 9000) + "\"}\n" + two, "2@2 [-:1: the record is longer than 4,000 bytes; --max-line-bytes raises the limit]"},
	{"deep nesting", one + "\n" + strings.Repeat(`{"a":`, 600) + "\n" + two, "1@1 2@3 [-:2: the JSON is nested deeper than 512 levels]"},
	{"two formats joined", one + "\n" + `{"type":"assistant","sessionId":"s","message":{"id":"m","usage":{"input_tokens":7}}}` + "\n" + two, "1@1 7@2 2@3"},
	{"nothing", " \n", ""},
}

func TestFraming(t *testing.T) {
	for _, test := range slices.Concat(framings, shipped) {
		t.Run(test.name, func(t *testing.T) {
			if got := readInput(strings.NewReader(test.input)); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
			if got := readInput(iotest.OneByteReader(strings.NewReader(test.input))); got != test.want {
				t.Errorf("a byte at a time:\ngot  %s\nwant %s", got, test.want)
			}
		})
	}
}

func FuzzAnyBytesCostNoLaterLine(f *testing.F) {
	for _, test := range framings {
		f.Add(test.input)
	}
	f.Fuzz(func(t *testing.T, junk string) {
		// Whatever record the junk leaves open may swallow one line, but not two.
		input := one + "\n" + junk + "\n" + two + "\n" + usageLine(3) + "\n"
		if got := readInput(strings.NewReader(input)); !strings.Contains(got, "1@1") || !strings.Contains(got, "3@") {
			t.Errorf("got %s", got)
		}
	})
}

func gzipped(text string) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.Bytes()
}

func TestPackedAndEncodedFiles(t *testing.T) {
	text := one + "\n" + two + "\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	encoder, _ := zstd.NewWriter(nil)
	defer encoder.Close()
	for name, data := range map[string][]byte{
		"gzip": gzipped(text), "gzip twice over": append(gzipped(one+"\n"), gzipped(two)...), "zstd": encoder.EncodeAll([]byte(text), nil),
		"BOM": []byte("\uFEFF" + text), "UTF-16": []byte(wide), "UTF-16 in gzip": gzipped(wide),
	} {
		if got := readInput(bytes.NewReader(data)); got != "1@1 2@2" {
			t.Errorf("%s: got %s", name, got)
		}
	}
	cut := gzipped(text)
	if got, want := readInput(bytes.NewReader(cut[:len(cut)-4])), "1@1 2@2 [-: the rest of the file cannot be read: unexpected EOF]"; got != want {
		t.Errorf("a cut gzip file: got %s, want %s", got, want)
	}
}

func writeTestFile(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	writeTestFile(t, "logs/a.jsonl", []byte(one))
	writeTestFile(t, "logs/old/b.gz", gzipped(two))
	writeTestFile(t, "logs/notes.txt", []byte("not a log"))
	for link, target := range map[string]string{"logs/loop": ".", "logs/again": "a.jsonl", "logs/dangling": "gone"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	batch, err := NewReader(Options{}).Read(t.Context(), "logs", "logs/*.jsonl")
	if got, want := describeBatch(batch, err), "1@1 2@1 [logs/dangling: no such file or directory]"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	if batch.Files != 2 || batch.SkippedFiles != 2 {
		t.Errorf("%d files read and %d skipped, want 2 and 2", batch.Files, batch.SkippedFiles)
	}
	if got, want := describeBatch(NewReader(Options{}).Read(t.Context(), "logs", "logs/notes.txt")), "error: logs/notes.txt: not in a format"; !strings.HasPrefix(got, want) {
		t.Errorf("a foreign file that is also named: got %s", got)
	}
}

func TestALargeFileIsReadInSegments(t *testing.T) {
	defer func(usual int64) { segmentBytes = usual }(segmentBytes)
	segmentBytes = 10_000
	var log strings.Builder
	for n := range 3000 {
		log.WriteString(usageLine(n%50) + "\n")
		if n%500 == 0 {
			log.WriteString("broken\n" + indented(two) + "\n")
		}
	}
	t.Chdir(t.TempDir())
	writeTestFile(t, "x", []byte(log.String()))
	var done, total int64
	reader := NewReader(Options{Progress: func(d, t int64) { done, total = d, t }})
	got := strings.ReplaceAll(describeBatch(reader.Read(t.Context(), "x")), "[x:", "[-:")
	if want := readInput(strings.NewReader(log.String())); got != want {
		t.Errorf("the segments give\n%.300s\nand a single pass\n%.300s", got, want)
	}
	if size := int64(log.Len()); total != size || done < size {
		t.Errorf("progress ended at %d of %d, want %d", done, total, size)
	}
}

func TestTextIsReadAgainFromItsFile(t *testing.T) {
	p := simulate.New(1)
	c := p.Open("c1", simulate.App{Model: "claude-sonnet-5", System: p.Text(40_000)})
	c.Say("first")
	c.Say("second")
	t.Chdir(t.TempDir())
	for path, content := range map[string][]byte{"plain": p.Log(), "packed": gzipped(string(p.Log()))} {
		writeTestFile(t, path, content)
		batch, err := NewReader(Options{}).Read(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		call := batch.Calls[1]

		if text, _ := NewReader(Options{}).Text(call, call.Prompt.Messages.Last.Block); text != "second" {
			t.Errorf("%s: text = %q", path, text)
		}
		writeTestFile(t, path, []byte(one))
		if text, ok := NewReader(Options{}).Text(call, call.Prompt.Messages.Last.Block); ok {
			t.Errorf("%s: a file that was replaced gave %q", path, text)
		}
	}
}
