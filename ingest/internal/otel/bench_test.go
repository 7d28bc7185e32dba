package otel

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/cachescope/cachescope/ingest/internal/format/formattest"
	"github.com/cachescope/cachescope/internal/testkit/benchdata"
	"github.com/cachescope/cachescope/internal/text/rawjson"
)

// BenchmarkTraces compares reading spans with content to only decoding them with pdata.
func BenchmarkTraces(b *testing.B) {
	const megabytes = 50
	path := filepath.Join(b.TempDir(), "traces.jsonl")
	kind := benchdata.Kinds[slices.IndexFunc(benchdata.Kinds, func(k benchdata.Kind) bool { return k.Name == "traces" })]
	totals := must(kind.Write(path, megabytes, 1))
	lines := slices.Collect(bytes.Lines(must(os.ReadFile(path))))

	b.Run("pdata", func(b *testing.B) {
		b.SetBytes(totals.Bytes)
		for b.Loop() {
			for _, line := range lines {
				must(new(ptrace.JSONUnmarshaler).UnmarshalTraces(line))
			}
		}
	})
	b.Run("calls", func(b *testing.B) {
		b.SetBytes(totals.Bytes)
		for b.Loop() {
			result := new(formattest.Result)
			env := result.Env(&Format, path)
			env.Sink = everyRecord{result}
			reader := NewReader(env)
			for _, line := range lines {
				s := rawjson.Scan(line)
				if err := reader.Decode(&s); err != nil {
					b.Fatal(err)
				}
			}
			reader.Flush()
			if len(result.Calls) != totals.Requests {
				b.Fatalf("got %d calls, want %d", len(result.Calls), totals.Requests)
			}
		}
	})
}
