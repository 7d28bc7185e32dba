//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/sync/errgroup"

	"github.com/cachescope/cachescope/internal/testkit/clickhousetest"
	"github.com/cachescope/cachescope/internal/testkit/simulate"
)

// benchSenders is how many applications BenchmarkServe has.
const benchSenders = 8

// A benchLoad is so many applications that export at once, each a request at a time.
type benchLoad struct {
	senders int
	// requests returns those in which one of them sends so many calls.
	requests func(sender, calls int) []*io.SectionReader
	// remote stores them in ClickHouse.
	remote bool
}

// BenchmarkServe sends a call an iteration, as fast as they are acknowledged. It reports the
// service's peak of resident memory in each fifth of the run. Run it with -benchtime 300000x for
// counters, and with 60000x for content.
func BenchmarkServe(b *testing.B) {
	for _, shape := range []string{"counters", "content"} {
		for _, engine := range []string{"sqlite", "clickhouse"} {
			b.Run(shape+"/"+engine, func(b *testing.B) {
				load := benchLoad{senders: benchSenders, remote: engine == "clickhouse"}
				load.requests = func(sender, calls int) []*io.SectionReader {
					return benchRequests(b, sender, calls, shape == "content")
				}
				if b.N > 1 { // The first round only tries the benchmark out.
					benchmarkServe(b, load)
				}
			})
		}
	}
}

func benchmarkServe(b *testing.B, load benchLoad) {
	requests := make([][]*io.SectionReader, load.senders)
	var size int64
	for sender := range requests {
		requests[sender] = load.requests(sender, (b.N+sender)/load.senders)
		for _, request := range requests[sender] {
			size += request.Size()
		}
	}
	db := filepath.Join(b.TempDir(), "store.db")
	var server *clickhousetest.Server
	if load.remote {
		server = clickhousetest.Start(b)
		db = server.Database(b).DSN()
	}
	s := startService(b, db)

	var senders errgroup.Group
	var retries atomic.Int64
	memory := make([]float64, len(requests[0]))
	b.ResetTimer()
	for sender := range requests {
		senders.Go(func() error {
			for i, request := range requests[sender] {
				if err := postUntilTaken(s.HTTP, request, &retries); err != nil {
					return err
				}
				if sender == 0 {
					memory[i] = s.residentMB()
				}
			}
			return nil
		})
	}
	s.must(senders.Wait())
	b.StopTimer()

	cpu := s.cpuSeconds()
	s.stop()
	if stored := runToEnd(b, "report", "--json", "--db", db).out.String(); !regexp.MustCompile(fmt.Sprintf(`"requests": ?%d,`, b.N)).MatchString(stored) {
		b.Fatalf("sent %d calls, and the store has: %.300s", b.N, stored)
	}
	if load.remote {
		before := endedChildrenCPU(b)
		server.Stop()
		b.ReportMetric((endedChildrenCPU(b)-before)*1e6/float64(b.N), "server-cpu-µs/call")
	}
	b.ReportMetric(cpu*1e6/float64(b.N), "cpu-µs/call")
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
	b.ReportMetric(float64(size)/1e6/b.Elapsed().Seconds(), "MB/s")
	b.ReportMetric(float64(size)/float64(b.N), "bytes/call")
	b.ReportMetric(float64(retries.Load()), "retries")
	const parts = 5
	for i, part := range slices.Collect(slices.Chunk(memory, (len(memory)+parts-1)/parts)) {
		b.ReportMetric(slices.Max(part), fmt.Sprintf("MB-part-%d", i+1))
	}
}

func endedChildrenCPU(b *testing.B) float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func postUntilTaken(address string, request *io.SectionReader, retries *atomic.Int64) error {
	for ; ; retries.Add(1) {
		response, err := http.Post("http://"+address+"/v1/traces", "application/x-protobuf", io.NewSectionReader(request, 0, request.Size()))
		if err != nil {
			return err
		}
		switch response.Body.Close(); response.StatusCode {
		case http.StatusOK:
			return nil
		case http.StatusServiceUnavailable:
			time.Sleep(time.Second)
		default:
			return fmt.Errorf("got %s", response.Status)
		}
	}
}

// benchRequests writes one application's requests to a file, so that making them takes none of the
// measured time. Its conversations have ten turns, overlap, and one in ten gains a tool on the way.
// A request has the SDKs' 512 spans, or 128 with content.
func benchRequests(b *testing.B, sender, calls int, content bool) (requests []*io.SectionReader) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "requests"))
	must(err)
	b.Cleanup(func() { must(file.Close()) })

	const atOnce, turns = 500, 10
	p := simulate.New(uint64(sender))
	p.Traces = true
	app := simulate.App{Project: fmt.Sprint("app-", sender), Model: "claude-sonnet-5", Tools: p.Tools(2, 20), System: p.Text(1100)}
	perRequest, said := 512, 10
	if content {
		app.Tools, app.System, perRequest, said = p.Tools(10, 150), p.Text(1500), 128, 200
	}
	var open [atOnce]*simulate.Conversation
	var offset int64
	spans := ptrace.NewSpanSlice()
	for n := 0; n < calls; {
		var steps []func()
		for i := range min(atOnce, calls-n) {
			if turn := n / atOnce % turns; turn == 0 {
				open[i] = p.Open(p.ID("conv_"), app)
			} else if turn == turns/2 && i%10 == 0 {
				open[i].Tools = append(slices.Clip(app.Tools), simulate.Tool{Name: "refund_order"})
			}
			steps = append(steps, func() { open[i].Say(p.Text(said)) })
		}
		p.Together(steps...)
		for i, call := range p.Calls() {
			batch, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(call.Line)
			must(err)
			own := batch.ResourceSpans().At(0).ScopeSpans().At(0).Spans()
			span := own.At(0)
			span.SetStartTimestamp(span.StartTimestamp() + pcommon.Timestamp(i*benchSenders+sender)*1000) // No two at one instant.
			span.Attributes().RemoveIf(func(_ string, value pcommon.Value) bool { return !content && strings.HasPrefix(value.Str(), "[") })
			own.MoveAndAppendTo(spans)
			n++
			if spans.Len() == perRequest || n == calls {
				spans.MoveAndAppendTo(own)
				body, err := new(ptrace.ProtoMarshaler).MarshalTraces(batch)
				must(err)
				_, err = file.Write(body)
				must(err)
				requests, offset = append(requests, io.NewSectionReader(file, offset, int64(len(body)))), offset+int64(len(body))
			}
		}
		p.Forget()
	}
	return requests
}
