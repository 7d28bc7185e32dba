package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cachescope/cachescope/internal/merge"
	"github.com/cachescope/cachescope/internal/testkit/simulate"
	"github.com/cachescope/cachescope/llm"
)

// facts describes merged calls without the names of their files.
func facts(records []*llm.Call) []string {
	var copies []*llm.Call
	for _, record := range records {
		copies = append(copies, new(*record))
	}
	var lines []string
	for _, c := range merge.All(copies) {
		lines = append(lines, fmt.Sprintln(c.Key, c.Source.Line, c.Source.Offset, c.Start, c.End, c.Conversation, c.Parent, c.Events, c.Usage, c.ToolResults))
	}
	slices.Sort(lines)
	return lines
}

// transcript returns Claude Code lines, in which a response spans two lines and some turns rewind.
func transcript(random *rand.Rand, session, turns int) []byte {
	var log []byte
	for turn := range turns {
		parent := turn - 1 - random.IntN(5)/4
		common := fmt.Sprintf(`"sessionId":"s%d","cwd":"/p","version":"2.1.%d","timestamp":"2026-09-14T09:%02d:%02dZ"`, session, turn/4, session, turn)
		log = fmt.Appendf(log, `{"type":"user","uuid":"u%d","parentUuid":"a%d-2",%s,"message":{"content":"hi"}}`+"\n", turn, parent, common)
		for part := 1; part <= 2; part++ {
			log = fmt.Appendf(log, `{"type":"assistant","uuid":"a%[1]d-%[2]d","parentUuid":"u%[1]d",%[3]s,"message":{"id":"msg_%[4]d_%[1]d",`+
				`"model":"claude-sonnet-5","usage":{"input_tokens":3,"cache_read_input_tokens":%[1]d000,"output_tokens":%[2]d}}}`+"\n", turn, part, common, session)
		}
	}
	return log
}

func recordLine(id string, input int) string {
	if id != "" {
		id = `"id":"` + id + `",`
	}
	return fmt.Sprintf(`{%s"model":"claude-sonnet-5","usage":{"input_tokens":%d,"output_tokens":1}}`+"\n", id, input)
}

// logKinds make the nth file of a rotating log.
var logKinds = map[string]func(random *rand.Rand, n int) []byte{
	"transcript": func(random *rand.Rand, n int) []byte { return transcript(random, n, 8) },
	"equal records without ids, and broken ones": func(random *rand.Rand, n int) (log []byte) {
		for range 12 {
			log = append(log, recordLine("", 10*n+1+random.IntN(3))...)
			log = append(log, [...]string{"", "", "\r\n", "{\"torn\":\n", "plain text\n"}[random.IntN(5)]...)
		}
		return log
	},
	"requests": func(_ *rand.Rand, n int) []byte {
		p := simulate.New(uint64(n))
		c := p.Open("c", simulate.App{Model: "claude-sonnet-5", System: strings.Repeat("Be brief. ", 50)})
		for range 5 {
			c.Say("Go on.")
		}
		return p.Log()
	},
	"lines that end in a carriage return": func(_ *rand.Rand, n int) (log []byte) {
		for i := range 4 {
			log = append(log, strings.ReplaceAll(recordLine(fmt.Sprint("m", n, i), 1+i), "\n", "\r")...)
		}
		return log
	},
	"indented array": func(_ *rand.Rand, n int) []byte {
		var indented bytes.Buffer
		_ = json.Indent(&indented, []byte("["+recordLine("", n+1)+","+recordLine(fmt.Sprint("m", n), 5)+","+recordLine("", n+1)+"]"), "", "  ")
		return indented.Bytes()
	},
}

// A stepper runs a follower one round at a time, and keeps what a store would.
type stepper struct {
	t           *testing.T
	path        string
	follower    *follower
	calls       []*llm.Call
	checkpoints map[string]Checkpoint
	refuse      bool
}

func (s *stepper) restart() {
	stored, _ := json.Marshal(slices.Collect(maps.Values(s.checkpoints)))
	var options FollowOptions
	if err := json.Unmarshal(stored, &options.Resume); err != nil {
		s.t.Fatal(err)
	}
	s.follower = NewReader(Options{}).newFollower([]string{s.path}, options, func(_ context.Context, b *Batch) error {
		if s.refuse {
			return errors.New("the store is down")
		}
		s.calls = append(s.calls, b.Calls...)
		for _, checkpoint := range b.Checkpoints {
			s.checkpoints[checkpoint.Path] = checkpoint
		}
		return nil
	})
}

func (s *stepper) step() {
	ctx, cancel := context.WithCancelCause(s.t.Context())
	defer cancel(nil)
	s.follower.out.fail = cancel
	for _, known := range s.follower.files {
		known.restUntil = time.Time{}
	}
	err := errors.Join(s.follower.scan(&Batch{}), s.follower.readDue(ctx, nil))
	if err != nil && !s.refuse {
		s.t.Fatal(err)
	}
	s.refuse = false
	if err != nil {
		s.restart()
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendTo(t testing.TB, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(t, err)
	_, err = file.WriteString(text)
	check(t, errors.Join(err, file.Close()))
}

// rotate moves a log's content to path.1 as logrotate would, after moving on the earlier ones.
func rotate(t *testing.T, path string, earlier int, byCopy bool) {
	for n := earlier; n > 0; n-- {
		check(t, os.Rename(fmt.Sprint(path, ".", n), fmt.Sprint(path, ".", n+1)))
	}
	if !byCopy {
		check(t, os.Rename(path, path+".1"))
		return
	}
	content, err := os.ReadFile(path)
	check(t, errors.Join(err, os.WriteFile(path+".1", content, 0o600), os.Truncate(path, 0)))
}

func TestFollowingInAnyPiecesGivesTheCallsOfAWholeRead(t *testing.T) {
	for name, kind := range logKinds {
		for seed := range uint64(24) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				random, folder := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
				path := filepath.Join(folder, "app.log")
				s := &stepper{t: t, path: folder, checkpoints: map[string]Checkpoint{}}
				onlyTheName := seed%2 == 0
				if onlyTheName {
					s.path = path
				}
				s.restart()
				for n := range 3 {
					log := kind(random, n)
					if n > 0 {
						rotate(t, path, n-1, random.IntN(2) == 0)
					}
					// A file that comes and goes unseen, outside the paths, cannot be known of.
					written := 0
					if onlyTheName {
						written = len(log) / 2
						appendTo(t, path, string(log[:written]))
						s.step()
					}
					for written < len(log) {
						piece := log[written:min(len(log), written+1+random.IntN(len(log)/6))]
						appendTo(t, path, string(piece))
						written += len(piece)
						switch random.IntN(8) {
						case 0:
							s.restart()
						case 1:
							for _, known := range s.follower.files {
								known.reading = nil
							}
						case 2:
							s.refuse = true
							s.step()
						case 3, 4, 5:
							s.step()
						}
					}
				}
				s.step()

				whole, err := NewReader(Options{}).Read(t.Context(), folder)
				check(t, err)
				if got, want := facts(s.calls), facts(whole.Calls); len(want) < 9 || !slices.Equal(got, want) {
					t.Errorf("followed:\n%s\nread whole:\n%s", got, want)
				}
			})
		}
	}
}

func TestAPipeInAnyPiecesGivesTheCallsOfAWholeRead(t *testing.T) {
	for name, kind := range logKinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(1, 0))
			log := kind(random, 0)
			in, out, err := os.Pipe()
			check(t, err)
			defer in.Close()
			f := startFollowing(t, Options{Stdin: in}, true, "-")
			for piece := range slices.Chunk(log, len(log)/9) {
				_, err := out.Write(piece)
				check(t, err)
				time.Sleep(time.Duration(random.IntN(2)) * 2 * pauseAfter)
			}
			out.Close()
			check(t, <-f.ended)

			whole, err := NewReader(Options{Stdin: bytes.NewReader(log)}).Read(t.Context(), "-")
			check(t, err)
			if got, want := facts(f.all.Calls), facts(whole.Calls); len(want) == 0 || !slices.Equal(got, want) || f.all.SkippedRecords != whole.SkippedRecords {
				t.Errorf("followed, skipping %d:\n%s\nread whole, skipping %d:\n%s", f.all.SkippedRecords, got, whole.SkippedRecords, want)
			}
		})
	}
}
