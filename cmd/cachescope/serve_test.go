//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cachescope/cachescope/internal/store/storetest"
	"github.com/cachescope/cachescope/internal/testkit/simulate"
)

// midnightStory returns five calls, of which the third starts just before the end of a day and a month.
func midnightStory(traces bool) []simulate.Call {
	midnight := time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC)
	p := simulate.NewAt(1, midnight.Add(-2*time.Minute))
	p.Traces = traces
	c := p.Open("c", simulate.App{Project: "shop", Model: "claude-sonnet-5", Tools: p.Tools(4, 300), System: p.Text(3000)})
	c.Say("Where is my order?")
	c.Say("And the other one?")
	p.WaitUntil(midnight.Add(-100 * time.Millisecond))
	c.Say("When will they come?")
	c.Tools = append(slices.Clone(c.Tools), simulate.Tool{Name: "refund_order", Description: "Pays an order back."})
	c.Say("Then I want my money back.")
	c.Say("Thanks.")
	return p.Calls()
}

func TestServedAndImportedCallsCountOnce(t *testing.T) {
	t.Parallel()
	spans, logged := midnightStory(true), midnightStory(false)
	// The log's clock is ahead, so the two sources put the third call on different days.
	late := strings.Replace(string(logged[2].Line), "2026-09-30T23:59:59.9", "2026-10-01T00:00:00.2", 1)
	if late == string(logged[2].Line) {
		t.Fatalf("no time to move in %.100s", late)
	}
	logged[2].Line = []byte(late)
	log := writeLog(t, logged)

	for _, first := range []string{"serve", "import"} {
		t.Run(first+" first", func(t *testing.T) {
			t.Parallel()
			onEachEngine(t, func(t *testing.T, db string) {
				s := startService(t, db)
				if first == "import" {
					runToEnd(t, "import", log, "--db", db)
				}
				s.export("HTTP", spans[:3]...)
				s.export("gRPC", spans[2:]...)
				if first == "serve" {
					runToEnd(t, "import", log, "--db", db)
				}
				s.stop()
				wantStored(t, db, logged)
			})
		})
	}
}

func TestServeGoesOnWithItsConversationsAfterAKill(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, db string) {
		calls := midnightStory(true)
		for _, part := range [][]simulate.Call{calls[:1], calls[1:3], calls[3:]} {
			s := startService(t, db)
			s.export("gRPC", part...)
			s.kill()
		}
		wantStored(t, db, calls)
	})
}

func TestTwoServicesShareAStore(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, db string) {
		calls, services := midnightStory(true), []*service{startService(t, db), startService(t, db)}
		for turn, i := range []int{1, 0, 3, 4, 2, 0} {
			services[turn%2].export("HTTP", calls[i])
		}
		wantStored(t, db, calls)
	})
}

func TestAnAcknowledgedPartOfACallSurvivesAKill(t *testing.T) {
	t.Parallel()
	event := func(name, attributes string) []byte {
		return fmt.Appendf(nil, `{"resourceLogs":[{"scopeLogs":[{"scope":{"name":"com.anthropic.claude_code.events"},"logRecords":[
			{"timeUnixNano":"1789376400000000000","eventName":"claude_code.%s","attributes":[%s,
			{"key":"session.id","value":{"stringValue":"s"}},{"key":"request_id","value":{"stringValue":"req_1"}}]}]}]}]}`, name, attributes)
	}
	onEachEngine(t, func(t *testing.T, db string) {
		// Only the response's body tells that the write was for an hour, which costs more.
		parts := [][]byte{
			event("api_response_body", fmt.Sprintf(`{"key":"body","value":{"stringValue":%q}}`, `{"id":"msg_1","type":"message","model":"claude-sonnet-5","usage":{
				"input_tokens":3,"output_tokens":9,"cache_read_input_tokens":0,"cache_creation_input_tokens":9000,"cache_creation":{"ephemeral_1h_input_tokens":9000}}}`)),
			event("api_request", `{"key":"model","value":{"stringValue":"claude-sonnet-5"}},{"key":"input_tokens","value":{"intValue":"3"}},
				{"key":"output_tokens","value":{"intValue":"9"}},{"key":"cache_read_tokens","value":{"intValue":"0"}},{"key":"cache_creation_tokens","value":{"intValue":"9000"}}`),
		}
		var lines []simulate.Call
		for _, part := range parts {
			s := startService(t, db)
			for s.post("logs", part) == http.StatusServiceUnavailable {
				t.Log("told to retry")
			}
			s.kill()
			lines = append(lines, simulate.Call{Line: append(part, '\n')})
		}
		got, whole, alone := judged(t, "--db", db), judged(t, writeLog(t, lines)), judged(t, writeLog(t, lines[1:]))
		if len(got) != 1 || got["req_1"] != whole["req_1"] || got["req_1"] == alone["req_1"] {
			t.Errorf("got %v; both parts give %v, and the second alone %v", got, whole, alone)
		}
	})
}

func TestServeFollowsPathsFromItsCheckpoints(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, db string) {
		calls, folder := midnightStory(false), t.TempDir()
		if !strings.Contains(db, "://") {
			folder = filepath.Dir(db) // The store's own files must be left alone.
		}
		log := filepath.Join(folder, "later", "calls.jsonl")
		s := startService(t, db, folder)
		s.appendTo(log, slices.Concat(calls[0].Line, calls[1].Line, calls[2].Line[:500]))
		s.awaitAdmin("/metrics", http.StatusOK, `cachescope_calls_total{status="new"} 2`)
		s.appendTo(log, slices.Concat(calls[2].Line[500:], []byte("{broken\n")))
		s.awaitAdmin("/metrics", http.StatusOK, `cachescope_skipped_records_total{source="files"} 1`)
		s.errs.await(`"msg":"skipped input","at":"[^"]*calls.jsonl:4"`)
		s.kill()

		s.appendTo(log, slices.Concat(calls[3].Line, calls[4].Line))
		s = startService(t, db, folder)
		s.errs.await("caught up")
		s.awaitAdmin("/metrics", http.StatusOK, `cachescope_calls_total{status="new"} 2`)
		s.awaitAdmin("/metrics", http.StatusOK, `cachescope_calls_total{status="known"} 0`)
		s.stop()
		wantStored(t, db, calls)
	})
}

func TestServeLabelsCountsAndKeepsTextOnlyIfAsked(t *testing.T) {
	t.Parallel()
	p := simulate.New(1)
	p.Traces = true
	system := p.Text(3000)
	c := p.Open("c", simulate.App{Project: "shop", Model: "claude-sonnet-5", System: "You speak with Annabel. " + system})
	c.Say("Hello.")
	c.System = "You speak with Bertrand. " + system
	c.Say("Hello?")

	for _, excerpts := range []bool{false, true} {
		db := storetest.SQLite.Location(t)
		s := startService(t, db, "--label=team=search", "--label-from=step=gen_ai.operation.name", fmt.Sprint("--store-excerpts=", excerpts))
		s.export("HTTP", p.Calls()...)
		s.export("HTTP", p.Calls()...)
		for _, line := range []string{`cachescope_ready 1`, `cachescope_turns_total{verdict="miss"} 1`, `cachescope_turns_total{verdict="hit"} 0`,
			fmt.Sprint(`cachescope_tokens_total{class="cache_write"} `, p.Total().CacheWrite), `cachescope_waiting_records 0`} {
			s.awaitAdmin("/metrics", http.StatusOK, line)
		}
		s.stop()
		if table := runToEnd(t, "report", "--db", db, "--by=team,step", "--format=csv").out.String(); !strings.Contains(table, "search,chat,2,") {
			t.Errorf("by label:\n%s", table)
		}
		stored, err := os.ReadFile(db)
		s.must(err)
		if strings.Contains(string(stored), "Bertrand") != excerpts {
			t.Errorf("with --store-excerpts=%t, the store has the text: %t", excerpts, !excerpts)
		}
	}
}

func TestServeDeletesWhatIsPastItsRetention(t *testing.T) {
	t.Parallel()
	p := simulate.NewAt(1, time.Now().AddDate(0, 0, -32))
	app := simulate.App{Model: "claude-sonnet-5", System: p.Text(2000)}
	p.Open("old", app).Say("Hello.")
	p.Wait(3 * 24 * time.Hour)
	kept := p.Open("new", app).Say("Good day.")
	onEachEngine(t, func(t *testing.T, db string) {
		runToEnd(t, "import", writeLog(t, p.Calls()), "--db", db)
		s := startService(t, db, "--retain=30d")
		s.errs.await(`"msg":"deleted old calls","calls":1,`)
		s.stop()
		if got := judged(t, "--db", db); len(got) != 1 || got[kept.ID] == "" {
			t.Errorf("got %v, want only %s", got, kept.ID)
		}
	})
}
