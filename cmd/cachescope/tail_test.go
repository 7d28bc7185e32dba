//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"maps"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/cachescope/cachescope/internal/testkit/simulate"
)

// verdicts returns the last verdict and cause that --json gave for each id.
func (p *tailProcess) verdicts() map[string]string {
	verdicts, revisions := map[string]string{}, map[string]int{}
	for line := range strings.Lines(p.out.String()) {
		var turn struct {
			ID, Verdict, Cause string
			Revision           int
		}
		p.must(json.Unmarshal([]byte(line), &turn))
		if earlier, ok := revisions[turn.ID]; ok && turn.Revision <= earlier {
			p.tb.Errorf("%s was printed again without a higher revision", turn.ID)
		}
		verdicts[turn.ID], revisions[turn.ID] = strings.TrimSpace(turn.Verdict+" "+turn.Cause), turn.Revision
	}
	return verdicts
}

func (p *tailProcess) wantToolAddedVerdicts(calls []simulate.Call) {
	p.tb.Helper()
	want := map[string]string{calls[0].ID: "cold", calls[1].ID: "hit", calls[2].ID: "miss tools-changed", calls[3].ID: "hit"}
	if got := p.verdicts(); !maps.Equal(got, want) {
		p.tb.Errorf("got %v, want %v", got, want)
	}
}

func TestTailLosesAndDoublesNothingAcrossRotationAndTruncation(t *testing.T) {
	t.Parallel()
	calls, log := toolAddedStory(false), filepath.Join(t.TempDir(), "later", "calls.jsonl")
	p := newTailProcess(t, "tail", "--json", log).start()
	p.errs.await(`calls.jsonl \(not there yet\)`)
	p.appendTo(log, slices.Concat(calls[0].Line, calls[1].Line[:500]))
	p.out.await(calls[0].ID)
	p.appendTo(log, calls[1].Line[500:])
	p.must(os.Rename(log, log+".1"))
	p.appendTo(log, calls[2].Line)
	p.out.await(`"id":"` + calls[1].ID)
	p.out.await(`"id":"` + calls[2].ID)
	p.must(os.WriteFile(log, slices.Concat(calls[0].Line, calls[3].Line), 0o600))
	p.out.await(calls[3].ID)
	p.interrupt()
	p.wantToolAddedVerdicts(calls)
	if errs := p.errs.String(); strings.Count(errs, "\n") != 1 {
		t.Errorf("on standard error:\n%s", errs)
	}
}

func TestTailEndsWhenItsReaderHasGone(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "calls.jsonl")
	p := newTailProcess(t, "tail", log)
	for _, call := range toolAddedStory(false) {
		p.appendTo(log, call.Line)
	}
	out, in, err := os.Pipe()
	p.must(err)
	p.Stdout = in
	p.start().must(in.Close())
	line, err := bufio.NewReader(out).ReadString('\n')
	p.must(err)
	if !strings.Contains(line, "miss tools-changed at tools[4] (1 tool added: refund_order)") {
		t.Errorf("got %q", line)
	}
	p.must(out.Close())
	if runtime.GOOS != "linux" { // Elsewhere it may take a write to notice.
		p.appendTo(log, []byte(strings.ReplaceAll(string(toolAddedStory(false)[2].Line), "msg_", "other_")))
	}
	p.must(p.Wait())
}

// sdkSpan returns a simulated call's span as an application's SDK would hand it to an exporter.
func (p *tailProcess) sdkSpan(call simulate.Call) sdktrace.ReadOnlySpan {
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(call.Line)
	p.must(err)
	span := traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
	stub := tracetest.SpanStub{
		Name: span.Name(), StartTime: span.StartTimestamp().AsTime(), EndTime: span.EndTimestamp().AsTime(),
		SpanContext: trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(span.TraceID()), SpanID: trace.SpanID(span.SpanID())}),
	}
	for key, value := range span.Attributes().All() {
		if value.Type() == pcommon.ValueTypeInt {
			stub.Attributes = append(stub.Attributes, attribute.Int64(key, value.Int()))
		} else {
			stub.Attributes = append(stub.Attributes, attribute.String(key, value.Str()))
		}
	}
	return stub.Snapshot()
}

func TestTailTakesSpansInAnyOrderFromRealExporters(t *testing.T) {
	for _, protocol := range []string{"HTTP", "gRPC"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			// The log knows one of the calls too.
			calls, log := toolAddedStory(true), filepath.Join(t.TempDir(), "calls.jsonl")
			p := newTailProcess(t, "tail", log, "--json", "--otlp", "--otlp-http", "127.0.0.1:0", "--otlp-grpc", "0")
			p.appendTo(log, toolAddedStory(false)[3].Line)
			address := p.start().errs.await(protocol + ` on (127\.0\.0\.1:\d+)[,\n]`)[1]
			p.out.await(calls[3].ID)

			client := otlptracegrpc.NewClient(otlptracegrpc.WithEndpoint(address), otlptracegrpc.WithInsecure(), otlptracegrpc.WithCompressor("gzip"))
			if protocol == "HTTP" {
				client = otlptracehttp.NewClient(otlptracehttp.WithEndpoint(address), otlptracehttp.WithInsecure(), otlptracehttp.WithCompression(otlptracehttp.GzipCompression))
			}
			exporter, err := otlptrace.New(t.Context(), client)
			p.must(err)
			for _, i := range []int{2, 0, 3, 1, 2} {
				p.must(exporter.ExportSpans(t.Context(), []sdktrace.ReadOnlySpan{p.sdkSpan(calls[i])}))
			}
			p.must(exporter.Shutdown(t.Context()))
			p.interrupt()
			p.wantToolAddedVerdicts(calls)
		})
	}
}

func TestAPortInUseNamesItsFlag(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for flag, other := range map[string]string{"--otlp-http": "--otlp-grpc", "--otlp-grpc": "--otlp-http"} {
		p := newTailProcess(t, "tail", flag, taken.Addr().String(), other, "0")
		_ = p.Run() // The exit code tells.
		if message := p.errs.String(); p.ProcessState.ExitCode() != exitFailure ||
			!strings.Contains(message, "in use") || !strings.Contains(message, flag) || strings.Contains(message, other) {
			t.Errorf("%v, with the message %s", p.ProcessState, message)
		}
	}
}
