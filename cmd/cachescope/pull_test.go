//go:build unix

package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/cachescope/cachescope/internal/testkit/admintest"
	"github.com/cachescope/cachescope/internal/testkit/clickhousetest"
	"github.com/cachescope/cachescope/internal/testkit/simulate"
)

func TestServePullsReportsWhoseWorkspacesCanBeNamedEitherWay(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, db string) {
		yesterday := time.Now().UTC().Add(-24 * time.Hour).Truncate(24 * time.Hour)
		provider := admintest.Start(t, admintest.Data{
			Organisation: "org_1", Workspaces: map[string]string{"w1": "Search"},
			Rows: []admintest.Row{{Day: yesterday, Workspace: "w1", Input: 7000, Cents: 2}, {Day: yesterday, Input: 500}},
		})
		s := newService(t, db, "--otlp-http=off", "--otlp-grpc=off", "--pull", "anthropic="+provider.URL)
		s.Env = append(s.Env, "ANTHROPIC_ADMIN_KEY="+admintest.Key)
		s.listen().errs.await(`"msg":"pulled"`)
		s.awaitAdmin("/metrics", http.StatusOK, `cachescope_batches_total{outcome="stored",source="pull"} 1`)
		s.stop()

		provider.Change(func(d *admintest.Data) { d.Rows[0].Input = 6000 })
		p := newTailProcess(t, "pull", "anthropic", "--url", provider.URL, "--db", db)
		p.Env = append(p.Env, "ANTHROPIC_ADMIN_KEY="+admintest.Key)
		p.must(p.Run())
		p.out.await(`days of usage +0 new, 1 revised, 0 unchanged\n *days of cost +0 new, 0 revised, 1 unchanged`)
		for _, project := range []string{"Search", "w1"} {
			out := runToEnd(t, "report", "--db", db, "--project", project, "--by", "workspace", "--format", "csv").out.String()
			if !strings.Contains(out, "Search,") || !strings.Contains(out, ",6000,") || strings.Contains(out, "Default") {
				t.Errorf("--project %s:\n%s", project, out)
			}
		}

		runToEnd(t, "config", "set", "workspace.w1", "finders", "--db", db)
		out := runToEnd(t, "finance", "--month", yesterday.Format("2006-01"), "--db", db, "--format", "csv").out.String()
		if !strings.Contains(out, "finders,anthropic,0.02,") {
			t.Errorf("the invoice:\n%s", out)
		}
		if strings.HasPrefix(db, "http") {
			var team string
			row := clickhousetest.Open(t, db).QueryRowContext(t.Context(), "SELECT team FROM finance WHERE billed_usd > 0")
			if err := row.Scan(&team); err != nil || team != "finders" {
				t.Errorf("the view finance has the team %q: %v", team, err)
			}
		}
	})
}

// collectorTables stands for the Collector's ClickHouse exporter. It has those of its columns that are read.
type collectorTables struct {
	*testing.T
	db  *sql.DB
	dsn string
	// typed is the exporter's json: true. Without it every attribute is text.
	typed bool
}

func newCollectorTables(t *testing.T, typed bool) collectorTables {
	database, attributes := clickhousetest.Shared(t).Database(t), "Map(LowCardinality(String), String)"
	c := collectorTables{t, clickhousetest.Open(t, database.HTTPDSN()), database.ReaderDSN(), typed}
	if typed {
		attributes = "JSON"
	}
	const shared = `Timestamp DateTime64(9), TraceId String, SpanId String, ServiceName LowCardinality(String),
		ResourceAttributes ATTRS, ScopeName String, ScopeVersion String, `
	c.exec(strings.ReplaceAll(`CREATE TABLE otel_traces (`+shared+`ParentSpanId String, SpanName LowCardinality(String),
		SpanAttributes ATTRS, Duration UInt64, StatusCode LowCardinality(String),
		Events Nested (Timestamp DateTime64(9), Name LowCardinality(String), Attributes ATTRS)) ENGINE = MergeTree
		PARTITION BY toDate(Timestamp) ORDER BY (ServiceName, SpanName, toDateTime(Timestamp))`, "ATTRS", attributes))
	c.exec(strings.ReplaceAll(`CREATE TABLE otel_logs (`+shared+`Body String, LogAttributes ATTRS, EventName String)
		ENGINE = MergeTree ORDER BY (toStartOfFiveMinutes(Timestamp), ServiceName, Timestamp)`, "ATTRS", attributes))
	return c
}

func (c collectorTables) exec(statement string) {
	if _, err := c.db.ExecContext(c.Context(), statement); err != nil {
		c.Fatal(err)
	}
}

func (c collectorTables) insert(table string, at time.Time, row map[string]any) {
	row["Timestamp"] = at.UTC().Format("2006-01-02 15:04:05.000000000")
	line, err := json.Marshal(row)
	if err != nil {
		c.Fatal(err)
	}
	c.exec(fmt.Sprintf("INSERT INTO %s SETTINGS async_insert = 0 FORMAT JSONEachRow %s", table, line))
}

func (c collectorTables) attributes(values pcommon.Map) map[string]any {
	all := values.AsRaw()
	for key, value := range values.All() {
		if !c.typed {
			all[key] = value.AsString()
		}
	}
	return all
}

func (c collectorTables) export(calls ...simulate.Call) {
	for _, call := range calls {
		traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(call.Line)
		if err != nil {
			c.Fatal(err)
		}
		resource := traces.ResourceSpans().At(0)
		span := resource.ScopeSpans().At(0).Spans().At(0)
		c.insert("otel_traces", call.Start, map[string]any{
			"TraceId": span.TraceID().String(), "SpanId": span.SpanID().String(), "SpanName": span.Name(),
			"ScopeName": "synthetic", "Duration": call.Duration.Nanoseconds(), "StatusCode": "Unset",
			"ResourceAttributes": c.attributes(resource.Resource().Attributes()),
			"SpanAttributes":     c.attributes(span.Attributes()),
		})
	}
}

func TestPullReadsTheCollectorsTablesAndFindsLateRows(t *testing.T) {
	t.Parallel()
	for name, typed := range map[string]bool{"maps": false, "json": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tables, db := newCollectorTables(t, typed), filepath.Join(t.TempDir(), "store.db")
			pull := func(want string, args ...string) {
				t.Helper()
				p := newTailProcess(t, append([]string{"pull", "collector", "--db", db}, args...)...)
				p.Env = append(p.Env, "CACHESCOPE_COLLECTOR_DB="+tables.dsn)
				p.must(p.Run())
				if !strings.Contains(p.out.String(), want) {
					t.Errorf("want %q in:\n%s%s", want, p.out.String(), p.errs.String())
				}
			}
			pull("0 new")

			began := time.Now().Add(-48 * time.Hour).Truncate(time.Hour)
			p := simulate.NewAt(1, began)
			p.Traces = true
			c, rules := p.Open("c", simulate.App{Project: "shop", Model: "claude-sonnet-5", LongLived: true}), p.Text(3000)
			for _, town := range []string{"Lyon", "Lyon", "Porto", "Porto"} {
				c.System = "The visitor is from " + town + ". " + rules
				c.Say("Where is my order?")
				p.WaitUntil(began.Add(20 * time.Minute)) // The first call is in a window of its own.
			}
			calls := p.Calls()
			tables.export(calls[1:]...)
			tables.insert("otel_traces", began, map[string]any{
				"SpanName": "GET /", "SpanAttributes": map[string]any{"url.path": "/"},
			})
			pull("3 new, 0 updated, 0 known")
			pull("0 new, 0 updated, 0 known")
			tables.export(calls[0], calls[0]) // It is late, and the exporter tries it twice.
			pull("1 new, 0 updated, 0 known")
			pull("0 new, 0 updated, 4 known", "--since", "7d")
			got, want := judged(t, "--db", db), judged(t, writeLog(t, calls))
			if !maps.Equal(got, want) || !strings.Contains(got[calls[2].ID], "variable-value") {
				t.Errorf("got %v, want %v", got, want)
			}

			tables.insert("otel_logs", began, map[string]any{"Body": "started"})
			tables.insert("otel_logs", began, map[string]any{
				"Body": "claude_code.api_request", "ScopeName": "com.anthropic.claude_code.events",
				"LogAttributes": map[string]any{
					"event.name": "api_request", "session.id": "s", "request_id": "req_1", "model": "claude-sonnet-5",
					"input_tokens": "1000000", "output_tokens": "0", "cache_read_tokens": "0", "cache_creation_tokens": "0",
				},
			})
			pull("1 new, 0 updated, 0 known")
			if turn := judged(t, "--db", db)["req_1"]; !strings.Contains(turn, ", $2,") {
				t.Errorf("the logged request: %s", turn)
			}
		})
	}
}
