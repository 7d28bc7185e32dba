package writer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/internal/store"
	"github.com/cachescope/cachescope/internal/store/storetest"
	"github.com/cachescope/cachescope/internal/store/writer"
)

// idlessLog returns a usage line without an id for each letter. Equal letters give equal lines.
func idlessLog(letters, timestamp string) []byte {
	var log []byte
	for _, letter := range letters {
		log = fmt.Appendf(log, `{%s"model":"claude-sonnet-5","usage":{"input_tokens":%d,"output_tokens":1}}`+"\n", timestamp, letter)
	}
	return log
}

func TestEqualLinesAreOneCallOnlyInACopy(t *testing.T) {
	const second, instant = `"timestamp":"2026-09-14T09:00:00Z",`, `"timestamp":"2026-09-14T09:00:00.123Z",`
	for _, test := range []struct {
		name, files, timestamp string
		calls                  int
		warns                  bool
	}{
		{"a copy", "abca abca", second, 4, false},
		{"a copy that has grown", "abc abcde", "", 5, false},
		{"the end of a log", "abcde cde", second, 5, false},
		{"overlapping downloads", "abcd cdef", second, 6, false},
		{"two logs and the two joined", "ab cd abcd", "", 4, false},
		{"two servers", "axb cxd", second, 6, false},
		{"two servers that begin alike", "xyza xyzb", "", 8, false},
		{"two servers that end alike", "axyz bxyz", second, 8, false},
		{"two servers and a copy", "xa xb xb", second, 4, false},
		{"a difference 8 calls on", "stuvwxyza stuvwxyzb", "", 18, false},
		{"a difference 9 calls on", "rstuvwxyza rstuvwxyzb", "", 19, false},
		{"a filtered copy", "abcde bd", second, 7, true},
		{"a filtered copy with exact times", "abcde bd", instant, 5, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			files, whole, grown := strings.Fields(test.files), t.TempDir(), t.TempDir()
			for i, letters := range files {
				check(t, os.WriteFile(filepath.Join(whole, fmt.Sprint(i, ".jsonl")), idlessLog(letters, test.timestamp), 0o600))
			}
			batch, err := ingest.NewReader(ingest.Options{}).Read(t.Context(), whole)
			check(t, err)
			if len(batch.Calls) != test.calls || (len(batch.Notes) > 0) != test.warns {
				t.Errorf("the files hold %d calls, want %d; the notes are %q", len(batch.Calls), test.calls, batch.Notes)
			}

			// The store gets the files as they grow, a line at a time and the last file first.
			db, added := storetest.Open(t, filepath.Join(t.TempDir(), "store.db"), store.Write), 0
			for length := 1; length <= 10; length++ {
				for i, file := range slices.Backward(files) {
					if path := filepath.Join(grown, fmt.Sprint(i, ".jsonl")); length <= len(file) {
						check(t, os.WriteFile(path, idlessLog(file[:length], test.timestamp), 0o600))
						added += importAll(t, db, writer.Options{}, path).Calls[writer.Added]
					}
				}
			}
			again := importAll(t, db, writer.Options{}, whole).Calls[writer.Added]
			if got := len(stored(t, db).Turns); got != test.calls || added != test.calls || again > 0 {
				t.Errorf("the store holds %d calls, want %d; %d were added, and %d by a copy", got, test.calls, added, again)
			}
		})
	}
}

func TestAnEditedLogIsStillOneLog(t *testing.T) {
	const second = `"timestamp":"2026-09-14T09:00:00Z",`
	db, path := storetest.Open(t, filepath.Join(t.TempDir(), "store.db"), store.Write), save(t, idlessLog("abde", second))
	importAll(t, db, writer.Options{}, path)
	check(t, os.WriteFile(path, idlessLog("abcde", second), 0o600))
	if tally := importAll(t, db, writer.Options{}, path); tally.Calls[writer.Added] != 1 {
		t.Errorf("got %v, want 1 new", tally.Calls)
	}
}

// merged.db.zst was written by version 1 from the synthetic logs in merged/. It counts 10 calls for their 11
// requests: it has a client's two calls again from LiteLLM, and lacks a reused id and two equal lines.
func TestReadingAgainAddsNothingToVersion1(t *testing.T) {
	packed, err := os.ReadFile(version1 + "merged.db.zst")
	check(t, err)
	content, err := zstd.DecodeTo(nil, packed)
	check(t, err)
	path := filepath.Join(t.TempDir(), "store.db")
	check(t, os.WriteFile(path, content, 0o600))
	db := storetest.Open(t, path, store.Migrate)
	for range 2 {
		tally := importAll(t, db, writer.Options{Reread: true}, version1+"merged")
		if got := len(stored(t, db).Turns); tally.Calls[writer.Added] > 0 || got != 8 {
			t.Fatalf("got %v, and %d calls; want none new, and LiteLLM's two joined to the client's", tally.Calls, got)
		}
	}
	fresh := storetest.Open(t, filepath.Join(t.TempDir(), "store.db"), store.Write)
	if tally := importAll(t, fresh, writer.Options{}, version1+"merged"); tally.Calls[writer.Added] != 11 {
		t.Errorf("a new store got %v, want 11 new", tally.Calls)
	}
	// What was sent after the store was written cannot be in it.
	next := `{"timestamp":"2099-01-01T09:00:00Z","id":"msg_job","model":"claude-sonnet-5","usage":{"input_tokens":700,"output_tokens":7}}`
	if tally := importAll(t, db, writer.Options{}, save(t, []byte(next))); tally.Calls[writer.Added] != 1 {
		t.Errorf("a later call with the same id gave %v", tally.Calls)
	}
}
