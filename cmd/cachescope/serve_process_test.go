//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/cachescope/cachescope/internal/store/storetest"
	"github.com/cachescope/cachescope/internal/testkit/clickhousetest"
	"github.com/cachescope/cachescope/internal/testkit/simulate"
)

// A service is a `cachescope serve` on free ports, which it names once it has started.
type service struct {
	*tailProcess
	HTTP  string `json:"otlp_http"`
	GRPC  string `json:"otlp_grpc"`
	Admin string `json:"admin"`
}

// engines are SQLite, and ClickHouse over HTTP: chDB can abort when a native client is killed.
var engines = []storetest.Kind{storetest.SQLite, storetest.Server}

func onEachEngine(t *testing.T, test func(t *testing.T, db string)) {
	for _, engine := range engines {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			test(t, engine.Location(t))
		})
	}
}

func newService(tb testing.TB, db string, args ...string) *service {
	s := &service{tailProcess: newTailProcess(tb, slices.Concat([]string{"serve", "--otlp-http=0", "--otlp-grpc=0", "--admin=0"}, args)...)}
	s.Env = append(s.Env, "CACHESCOPE_DB="+db)
	return s
}

func (s *service) listen() *service {
	s.must(json.Unmarshal([]byte(s.start().errs.await(`(.*"msg":"listening".*)\n`)[1]), s))
	return s
}

func startService(tb testing.TB, db string, args ...string) *service {
	s := newService(tb, db, args...).listen()
	s.awaitAdmin("/readyz", http.StatusOK, "ready")
	return s
}

func (s *service) kill() {
	s.must(s.Process.Kill())
	_ = s.Wait() // It reports the kill.
}

// stop expects a clean end, and a log of JSON lines without the password.
func (s *service) stop() {
	s.tb.Helper()
	s.interrupt()
	for line := range strings.Lines(s.errs.String()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, clickhousetest.Password) {
			s.tb.Errorf("logged: %s", line)
		}
	}
}

// exchange returns the status and body of the answer to a request.
func (s *service) exchange(method, url string, body []byte) (int, string) {
	request, err := http.NewRequestWithContext(s.tb.Context(), method, url, bytes.NewReader(body))
	s.must(err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, string(answer)
}

// awaitAdmin waits for a page to have a status and a line.
func (s *service) awaitAdmin(path string, wantStatus int, line string) {
	s.tb.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		status, page := s.exchange(http.MethodGet, "http://"+s.Admin+path, nil)
		if status == wantStatus && slices.Contains(strings.Split(page, "\n"), line) {
			return
		}
		if time.Now().After(deadline) {
			s.tb.Fatalf("waited for %d %q at %s, got %d:\n%s\n%s", wantStatus, line, path, status, page, s.errs.String())
		}
	}
}

// post sends OTLP/JSON once, and returns the status.
func (s *service) post(signal string, body []byte) int {
	status, _ := s.exchange(http.MethodPost, "http://"+s.HTTP+"/v1/"+signal, body)
	return status
}

// exporter returns the SDK's exporter for a protocol. It retries as by default, but sooner.
func (s *service) exporter(protocol string) *otlptrace.Exporter {
	const soon, long = 20 * time.Millisecond, 3 * time.Minute
	retry := otlptracehttp.RetryConfig{Enabled: true, InitialInterval: soon, MaxInterval: 10 * soon, MaxElapsedTime: long}
	client := otlptracehttp.NewClient(otlptracehttp.WithEndpoint(s.HTTP), otlptracehttp.WithInsecure(), otlptracehttp.WithRetry(retry), otlptracehttp.WithTimeout(long))
	if protocol == "gRPC" {
		client = otlptracegrpc.NewClient(otlptracegrpc.WithEndpoint(s.GRPC), otlptracegrpc.WithInsecure(),
			otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig(retry)), otlptracegrpc.WithTimeout(long))
	}
	return s.exporterWith(client)
}

func (s *service) exporterWith(client otlptrace.Client) *otlptrace.Exporter {
	exporter, err := otlptrace.New(s.tb.Context(), client)
	s.must(err)
	s.tb.Cleanup(func() { _ = exporter.Shutdown(s.tb.Context()) }) // It has nothing left to send.
	return exporter
}

func (s *service) spans(calls []simulate.Call) (spans []sdktrace.ReadOnlySpan) {
	for _, call := range calls {
		spans = append(spans, s.sdkSpan(call))
	}
	return spans
}

// export returns once the calls have been acknowledged.
func (s *service) export(protocol string, calls ...simulate.Call) {
	s.tb.Helper()
	s.must(s.exporter(protocol).ExportSpans(s.tb.Context(), s.spans(calls)))
}

// runToEnd runs a command that must succeed.
func runToEnd(tb testing.TB, args ...string) *tailProcess {
	tb.Helper()
	p := newTailProcess(tb, args...)
	p.must(p.Run())
	return p
}

func writeLog(tb testing.TB, calls []simulate.Call) string {
	path := filepath.Join(tb.TempDir(), "calls.jsonl")
	var log []byte
	for _, call := range calls {
		log = append(log, call.Line...)
	}
	if err := os.WriteFile(path, log, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// judged returns what `turns` says of each call, and fails if it lists one twice.
func judged(tb testing.TB, args ...string) map[string]string {
	tb.Helper()
	p, turns := runToEnd(tb, append([]string{"turns", "--json"}, args...)...), map[string]string{}
	for line := range strings.Lines(p.out.String()) {
		var turn struct {
			ID, Verdict, Cause, Previous string
			Cost                         json.Number `json:"cost_usd"`
			Wasted                       json.Number `json:"wasted_usd"`
		}
		p.must(json.Unmarshal([]byte(line), &turn))
		if turns[turn.ID] != "" {
			tb.Errorf("%s is there twice", turn.ID)
		}
		turns[turn.ID] = fmt.Sprintf("%s %s after %q, $%s, $%s wasted", turn.Verdict, turn.Cause, turn.Previous, turn.Cost, turn.Wasted)
	}
	return turns
}

// wantStored expects a store to hold just these calls, each once and judged as it is in a file.
func wantStored(tb testing.TB, db string, calls []simulate.Call) {
	tb.Helper()
	got, want := judged(tb, "--db", db), judged(tb, writeLog(tb, calls))
	if len(got) != len(calls) || !maps.Equal(got, want) {
		tb.Errorf("the store has %d calls, want %d", len(got), len(calls))
		for id := range want {
			if got[id] != want[id] {
				tb.Errorf("%s: got %q, want %q", id, got[id], want[id])
			}
		}
	}
}
