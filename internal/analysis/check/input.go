package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/llm"
)

// surveyBytes is the size of the largest tool list and lock file, and how much of a log's end is looked at.
const surveyBytes = 16 << 20

// Input is what the paths hold besides calls: MCP tool lists, and damage that the reader of logs
// passes over in silence because it takes the file to be foreign or still being written.
type Input struct {
	// Logs are the paths that are left for the reader of logs, and Stdin is what it reads for "-".
	Logs  []string
	Stdin io.Reader

	lists  []*toolList
	broken []ingest.Problem
	// accounted counts the files that the reader of logs will skip, and that are dealt with here.
	accounted int
	// unfinished is the list whose next page is still to come.
	unfinished *toolList
}

// Survey looks through files, folders and "-". A path that cannot be opened is left to the reader of logs.
func Survey(paths []string, stdin io.Reader) (*Input, error) {
	in := &Input{Stdin: stdin}
	for _, path := range paths {
		var isLog bool
		var err error
		switch info, statErr := os.Stat(path); {
		case path == "-":
			isLog, err = in.surveyStdin()
		case statErr == nil && info.IsDir():
			isLog, err = in.surveyFolder(path)
		case statErr == nil && info.Mode().IsRegular():
			isLog, err = in.surveyFile(path, false)
		case statErr == nil && info.Mode()&fs.ModeNamedPipe != 0 && len(paths) == 1:
			// The shell's <(command) can be read only once, so it takes the place of standard input.
			in.Stdin, err = os.Open(path)
			if err == nil {
				isLog, err = in.surveyStdin()
				path = "-"
			}
		default:
			isLog = true
		}
		if err != nil {
			return nil, err
		}
		if isLog {
			in.Logs = append(in.Logs, path)
		}
	}
	if in.unfinished != nil {
		return nil, fmt.Errorf("%s: the tools/list result ends with a nextCursor, so it is not the whole list; add the pages that follow", in.unfinished.source)
	}
	return in, nil
}

func withoutBOM(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // What is no text matches nothing.
	return text
}

func (in *Input) surveyStdin() (isLog bool, err error) {
	head, err := io.ReadAll(io.LimitReader(in.Stdin, surveyBytes))
	if err != nil {
		return false, fmt.Errorf("reading standard input: %w", err)
	}
	if text := withoutBOM(head); len(head) < surveyBytes && isMCP(text) {
		return false, in.readMCP("-", text)
	}
	in.Stdin = io.MultiReader(bytes.NewReader(head), in.Stdin)
	if bytes.HasPrefix(head, []byte(`{"`)) {
		in.Stdin = io.MultiReader(in.Stdin, strings.NewReader("\n")) // A last line that has ended is reported if it is torn.
	}
	return true, nil
}

func (in *Input) surveyFolder(root string) (isLog bool, err error) {
	lists, others, accounted := len(in.lists), 0, 0
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		switch {
		case err != nil:
			in.damaged(llm.Source{File: path}, "the folder cannot be read")
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.IsDir() || slices.Contains([]string{".md", ".txt", ""}, filepath.Ext(name)):
		default:
			isLog, err := in.surveyFile(path, true)
			if isLog {
				others++
			} else {
				accounted++
			}
			return err
		}
		return nil
	})
	isLog = others > 0 || (len(in.lists) == lists && in.unfinished == nil)
	if isLog {
		in.accounted += accounted
	}
	return isLog, err
}

func (in *Input) surveyFile(path string, inFolder bool) (isLog bool, err error) {
	data, whole, err := readEnd(path)
	if err != nil {
		if inFolder {
			in.damaged(llm.Source{File: path}, "the file cannot be read")
		}
		return true, nil //nolint:nilerr // The reader of logs gives the cause.
	}
	extension := strings.ToLower(filepath.Ext(path))
	if whole {
		switch data = withoutBOM(data); {
		case isMCP(data):
			return false, in.readMCP(path, data)
		case inFolder && isLock(data):
			return false, nil
		case inFolder && (extension == ".json" || len(data) > 0 && (extension == ".jsonl" || extension == ".ndjson")):
			if !beginsWithJSON(data) {
				in.damaged(llm.Source{File: path}, "the file is empty, cut short or not JSON")
				return true, nil
			}
		}
	}
	if start := bytes.LastIndexByte(data, '\n') + 1; (whole || start > 0) && bytes.HasPrefix(data[start:], []byte(`{"`)) && isTorn(data[start:]) {
		at := llm.Source{File: path}
		if whole {
			at.Line = 1 + bytes.Count(data, []byte{'\n'})
		}
		in.damaged(at, "the last line is cut short")
	}
	return true, nil
}

func beginsWithJSON(data []byte) bool {
	return json.NewDecoder(bytes.NewReader(data)).Decode(new(json.RawMessage)) == nil
}

func isTorn(line []byte) bool {
	for decoder := json.NewDecoder(bytes.NewReader(line)); ; {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return errors.Is(err, io.ErrUnexpectedEOF)
		}
	}
}

func (in *Input) damaged(at llm.Source, how string) {
	in.broken = append(in.broken, ingest.Problem{At: at, Err: errors.New(how)})
}

// readEnd returns the last surveyBytes of a file, and whether that is all of it. Anything but a
// regular file, whose opening could block, reads as an empty end.
func readEnd(path string) (data []byte, whole bool, err error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, false, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	data = make([]byte, min(info.Size(), surveyBytes))
	_, err = io.ReadFull(io.NewSectionReader(file, info.Size()-int64(len(data)), int64(len(data))), data)
	return data, info.Size() <= surveyBytes, err
}
