package ingest

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/cachescope/cachescope/internal/testkit/simulate"
)

// A following is a Follow that runs beside its test.
type following struct {
	t     testing.TB
	ended chan error
	mu    sync.Mutex
	all   Batch
}

// startFollowing returns when the history has been loaded.
func startFollowing(t testing.TB, options Options, notified bool, paths ...string) *following {
	f, loaded := &following{t: t, ended: make(chan error, 1)}, make(chan struct{})
	follower := NewReader(options).newFollower(paths, FollowOptions{Loaded: func(context.Context) error { close(loaded); return nil }},
		func(_ context.Context, b *Batch) error {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.all.Add(b)
			return nil
		})
	follower.notified = follower.notified && notified
	var running sync.WaitGroup
	running.Go(func() { f.ended <- follower.run(t.Context()) })
	t.Cleanup(running.Wait)
	<-loaded
	return f
}

func (f *following) await(what string, done func(*Batch) bool) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		f.mu.Lock()
		ok, calls, problems := done(&f.all), inputs(&f.all), slices.Clone(f.all.Problems)
		f.mu.Unlock()
		if ok {
			return
		}
		if time.Now().After(deadline) {
			f.t.Fatalf("waited for %s; got calls %v and problems %v", what, calls, problems)
		}
	}
}

// awaitInput waits for the call that has so many input tokens.
func (f *following) awaitInput(tokens int64) {
	f.t.Helper()
	f.await(fmt.Sprint("call ", tokens), func(b *Batch) bool { return slices.Contains(inputs(b), tokens) })
}

func inputs(b *Batch) (tokens []int64) {
	for _, call := range b.Calls {
		tokens = append(tokens, call.Usage.Input)
	}
	return tokens
}

func followOnce(t *testing.T, resume []Checkpoint, paths ...string) *Batch {
	t.Helper()
	var all Batch
	check(t, NewReader(Options{}).Follow(t.Context(), paths, FollowOptions{Once: true, Resume: resume}, func(_ context.Context, b *Batch) error {
		if len(b.Calls) > batchCalls {
			t.Errorf("a batch has %d calls", len(b.Calls))
		}
		all.Add(b)
		return nil
	}))
	return &all
}

func TestFollowFindsWhatAppears(t *testing.T) {
	for _, notified := range []bool{true, false} {
		t.Run(fmt.Sprint("notified=", notified), func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			at := func(name string) string { return filepath.Join(root, name) }
			putFile(t, at("logs/old.jsonl"), recordLine("m1", 1))
			putFile(t, at("globbed/other.txt"), recordLine("m99", 99))
			f := startFollowing(t, Options{}, notified, at("logs"), at("globbed/*.jsonl"), at("not/yet/app.log"))

			putFile(t, at("logs/a/b/new.jsonl"), recordLine("m2", 2))
			putFile(t, at("globbed/x.jsonl"), recordLine("m3", 3))
			putFile(t, at("not/yet/app.log"), recordLine("m4", 4))
			appendTo(t, at("logs/old.jsonl"), recordLine("m5", 5)+recordLine("m6", 6)[:20])
			f.await("five calls", func(b *Batch) bool { return len(b.Calls) == 5 })
			appendTo(t, at("logs/old.jsonl"), recordLine("m6", 6)[20:])
			f.awaitInput(6)

			// The writer keeps the old file open for a while after it has been renamed.
			check(t, os.Rename(at("not/yet/app.log"), at("not/yet/app.log.1")))
			putFile(t, at("not/yet/app.log"), recordLine("m7", 7))
			f.awaitInput(7)
			appendTo(t, at("not/yet/app.log.1"), recordLine("m8", 8))
			f.awaitInput(8)
			f.await("each call once", func(b *Batch) bool {
				return slices.Equal(slices.Sorted(slices.Values(inputs(b))), []int64{1, 2, 3, 4, 5, 6, 7, 8}) && b.SkippedRecords == 0 && b.Files == 4
			})
		})
	}
}

const consoleHeader = "usage_date_utc,model_version,usage_input_tokens_no_cache,usage_input_tokens_cache_write_5m," +
	"usage_input_tokens_cache_write_1h,usage_input_tokens_cache_read,usage_output_tokens\n"

func TestFollowRereadsWhatIsRewritten(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	at := func(name string) string { return filepath.Join(folder, name) }
	padding := `{"note":"` + strings.Repeat("x", 2*hashedBytes) + `"}`
	document := func(input int) string { return "[" + padding + "," + recordLine("a", input) + "," + padding + "]" }
	putFile(t, at("calls.json"), document(1))
	putFile(t, at("calls.gz"), string(gzipped(recordLine("b", 2))))
	putFile(t, at("usage.csv"), consoleHeader+"2026-08-15,claude-sonnet-5,10,0,0,0,1\n")
	db, err := sql.Open("sqlite", at("agent.sqlite"))
	check(t, err)
	defer db.Close()
	_, err = db.Exec(`PRAGMA journal_mode=WAL; CREATE TABLE transcript_events(session_id, seq, event_json)`)
	check(t, err)
	f := startFollowing(t, Options{}, true, folder)

	putFile(t, at("calls.json"), document(3))
	f.awaitInput(3)
	member := string(gzipped(recordLine("c", 4)))
	appendTo(t, at("calls.gz"), member[:30])
	_, err = db.Exec(`INSERT INTO transcript_events VALUES ('s', 1, ?)`, strings.Split(fmt.Sprintf(piSession, 5), "\n")[1])
	check(t, err)
	f.awaitInput(5)
	appendTo(t, at("calls.gz"), member[30:])
	f.awaitInput(4)
	appendTo(t, at("usage.csv"), "2026-08-15,claude-sonnet-5,20,0,0,0,1\n")
	f.await("the day's new sum, and no complaint of the half-written file", func(b *Batch) bool {
		return b.Buckets[len(b.Buckets)-1].Usage.Input == 30 && !strings.Contains(fmt.Sprint(b.Problems), "calls.gz")
	})
}

func TestResumeHandsOnOnlyWhatIsNew(t *testing.T) {
	folder := t.TempDir()
	log := transcript(rand.New(rand.NewPCG(1, 0)), 0, 4)
	cut := bytes.LastIndex(log, []byte(`{"type":"assistant","uuid":"a2-2"`))
	session := putFile(t, filepath.Join(folder, "session.jsonl"), string(log[:cut]))
	usage := putFile(t, filepath.Join(folder, "usage.jsonl"), "broken\n"+recordLine("a", 7))
	foreign := putFile(t, filepath.Join(folder, "notes.txt"), strings.Repeat(" ", len(recordLine("z", 9))-1)+"x")
	first := followOnce(t, nil, folder)
	if len(first.Calls) != 4 || first.Files != 2 || first.SkippedFiles != 1 || first.SkippedRecords != 1 || len(first.Checkpoints) != 3 {
		t.Fatalf("the first run gave %+v", first)
	}

	// Only a file that is not opened can hide a change of content.
	info, err := os.Stat(foreign)
	check(t, err)
	check(t, os.Chtimes(putFile(t, foreign, recordLine("z", 9)), info.ModTime(), info.ModTime()))
	if again := followOnce(t, first.Checkpoints, folder); len(again.Calls)+len(again.Checkpoints)+again.SkippedFiles > 0 {
		t.Errorf("unchanged files gave %+v", again)
	}

	appendTo(t, session, string(log[cut:]))
	appendTo(t, usage, recordLine("b", 8))
	grown := followOnce(t, first.Checkpoints, folder)
	var got []string
	for _, call := range grown.Calls {
		got = append(got, fmt.Sprintf("%s:%d:%d", call.IDs[0].Value, call.Source.Line, call.Usage.Output))
	}
	slices.Sort(got)
	if !slices.Equal(got, []string{"b:3:1", "msg_0_2:8:2", "msg_0_3:11:2"}) || grown.SkippedRecords > 0 {
		t.Errorf("the grown files gave %q and %v", got, grown.Problems)
	}
}

func TestALargeFileComesInBatchesAndResumesFromTheMiddle(t *testing.T) {
	defer func(usual int64) { segmentBytes = usual }(segmentBytes)
	segmentBytes = 16 << 10
	for _, id := range []func(int) string{func(n int) string { return fmt.Sprint("m", n) }, func(int) string { return "" }} {
		var log strings.Builder
		for n := range 2*batchCalls + 10 {
			log.WriteString(recordLine(id(n), 1+n%7))
		}
		path := putFile(t, filepath.Join(t.TempDir(), "large.jsonl"), log.String())
		var kept Batch
		down := errors.New("the store is down")
		err := NewReader(Options{}).Follow(t.Context(), []string{path}, FollowOptions{Once: true}, func(_ context.Context, b *Batch) error {
			if len(kept.Calls) > 0 {
				return down
			}
			kept.Add(b)
			return nil
		})
		if !errors.Is(err, down) || len(kept.Calls) != batchCalls {
			t.Fatalf("got %d calls and %v", len(kept.Calls), err)
		}
		rest := followOnce(t, kept.Checkpoints, path)
		whole, err := NewReader(Options{}).Read(t.Context(), path)
		check(t, err)
		if len(rest.Calls) >= len(whole.Calls) || !slices.Equal(facts(append(kept.Calls, rest.Calls...)), facts(whole.Calls)) {
			t.Errorf("%d calls and then %d are not the %d of a whole read", len(kept.Calls), len(rest.Calls), len(whole.Calls))
		}
	}
}

func TestOnceFailsAndReportsProgressAsReadDoes(t *testing.T) {
	folder := t.TempDir()
	good := putFile(t, filepath.Join(folder, "good.jsonl"), recordLine("a", 1))
	foreign := putFile(t, filepath.Join(folder, "notes.txt"), "hello")
	broken := putFile(t, filepath.Join(folder, "broken.gz"), string(gzipped(recordLine("b", 1)))[:12])
	resume := followOnce(t, nil, folder).Checkpoints
	ignore := func(context.Context, *Batch) error { return nil }
	for _, path := range []string{foreign, broken, filepath.Join(folder, "absent"), "-"} {
		reader := func() *Reader { return NewReader(Options{Stdin: strings.NewReader("hello")}) }
		_, want := reader().Read(t.Context(), good, path)
		got := reader().Follow(t.Context(), []string{good, path}, FollowOptions{Once: true, Resume: resume}, ignore)
		if got == nil || want == nil || got.Error() != want.Error() {
			t.Errorf("got %v, want %v", got, want)
		}
	}

	var done, total int64
	reader := NewReader(Options{Progress: func(d, t int64) { done, total = d, t }})
	check(t, reader.Follow(t.Context(), []string{folder}, FollowOptions{Once: true}, ignore))
	if want := int64(len(recordLine("a", 1)) + 5 + 12); done != want || total != want {
		t.Errorf("progress ended at %d of %d, want %d", done, total, want)
	}
}

func TestANamedFileMayBecomeReadable(t *testing.T) {
	t.Parallel()
	path := putFile(t, filepath.Join(t.TempDir(), "app.log"), "starting\n")
	f := startFollowing(t, Options{}, true, path)
	f.await("a complaint", func(b *Batch) bool { return len(b.Problems) == 1 && errors.Is(b.Problems[0], errUnknownFormat) })
	appendTo(t, path, recordLine("a", 1))
	f.awaitInput(1)
}

func TestAPipeIsHandedOnAtEachPause(t *testing.T) {
	t.Parallel()
	in, out, err := os.Pipe()
	check(t, err)
	defer in.Close()
	defer out.Close()
	f := startFollowing(t, Options{Stdin: in}, true, "-")
	_, err = out.Write(transcript(rand.New(rand.NewPCG(1, 0)), 0, 1))
	check(t, err)
	f.awaitInput(3) // Its decoder holds a call back until the next one begins.
}

func TestIdleFilesKeepNoDecoder(t *testing.T) {
	folder := t.TempDir()
	old := putFile(t, filepath.Join(folder, "old.jsonl"), recordLine("a", 1))
	check(t, os.Chtimes(old, time.Time{}, time.Now().Add(-2*idleAfter)))
	putFile(t, filepath.Join(folder, "new.jsonl"), recordLine("b", 1))
	s := &stepper{t: t, path: folder, checkpoints: map[string]Checkpoint{}}
	s.restart()
	s.step()
	for _, known := range s.follower.files {
		if kept := known.reading != nil; kept == (known.path == old) {
			t.Errorf("%s keeps a decoder: %v", known.path, kept)
		}
	}
}

func TestARequestBodyIsNotACallWhileItsIndexMayYetCome(t *testing.T) {
	const body = `{"model":"claude-sonnet-5","max_tokens":9,"messages":[{"role":"user","content":"Hello"}]}`
	folder := t.TempDir()
	path := putFile(t, filepath.Join(folder, "first.request.json"), body)
	s := &stepper{t: t, path: folder, checkpoints: map[string]Checkpoint{}}
	s.restart()
	s.step()
	if len(s.calls) != 0 {
		t.Errorf("a new body gave %d calls", len(s.calls))
	}
	check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	s.step()
	if len(s.calls) != 1 {
		t.Errorf("a body that never got an index gave %d calls", len(s.calls))
	}
}

func TestAHalfWrittenProtobufRecordIsNoProblemYet(t *testing.T) {
	p := simulate.New(1)
	p.Traces = true
	p.Open("c", simulate.App{Model: "claude-sonnet-5"}).Say("Hello")
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(p.Log())
	check(t, err)
	record, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	check(t, err)
	path := putFile(t, filepath.Join(t.TempDir(), "traces.pb"), string(record)+string(record[:len(record)/2]))
	check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Second)))
	startFollowing(t, Options{}, true, path).await("the whole record alone", func(b *Batch) bool { return len(b.Calls) == 1 && b.Problems == nil })
}

func TestNewFilesAreFoundWithoutALookAtEverything(t *testing.T) {
	root := t.TempDir()
	putFile(t, filepath.Join(root, "shop/old.jsonl"), recordLine("a", 1))
	for _, folder := range []string{root, filepath.Join(root, "shop")} {
		check(t, os.Chtimes(folder, time.Time{}, time.Now().Add(-time.Hour)))
	}
	s := &stepper{t: t, path: root, checkpoints: map[string]Checkpoint{}}
	s.restart()
	s.step()
	w := &watcher{follower: s.follower, stale: map[string]bool{}, scanAt: time.Now().Add(time.Hour)}
	w.chooseLively()
	putFile(t, filepath.Join(root, "shop/new.jsonl"), recordLine("b", 2))
	putFile(t, filepath.Join(root, "blog/deep/new.jsonl"), recordLine("c", 3))
	check(t, w.round(t.Context()))
	if got := slices.Sorted(slices.Values(inputs(&Batch{Calls: s.calls}))); !slices.Equal(got, []int64{1, 2, 3}) {
		t.Errorf("got the calls %v", got)
	}
}
