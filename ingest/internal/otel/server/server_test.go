package server

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	grpcgzip "google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/cachescope/cachescope/ingest/internal/otel/otlp"
)

const (
	limit   = 1000
	oneSpan = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"a"}]}]}]}`
)

// testConfig has room for one request at a time, and rejects every log record.
func testConfig() Config {
	return Config{
		MaxItems: 100, MaxRequestBytes: limit, MaxInFlightBytes: 2 * limit, MaxConnections: 100, ReadTimeout: time.Minute, DrainTimeout: time.Minute,
		Handle: func(_ context.Context, export Request) (Rejection, error) {
			if export.Signal == otlp.Logs {
				return Rejection{Records: int64(export.Logs.LogRecordCount()), Reason: "no"}, nil
			}
			return Rejection{}, nil
		},
		Refused: func(context.Context, error) {},
	}
}

// start returns the server's address, and a function that stops it and waits.
func start(t *testing.T, config Config) (address string, stop func()) {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := Serve(ctx, config, listener); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return listener.Addr().String(), stop
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.String()
}

type request struct{ method, path, contentType, encoding, body string }

type answer struct {
	status int
	header http.Header
	body   []byte
}

func (r request) send(address string) answer {
	req := must(http.NewRequest(cmp.Or(r.method, http.MethodPost), "http://"+address+cmp.Or(r.path, "/v1/traces"), strings.NewReader(r.body)))
	req.Header.Set("Content-Type", cmp.Or(r.contentType, jsonType))
	req.Header.Set("Content-Encoding", r.encoding)
	req.Close = true
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return answer{}
	}
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, must(io.ReadAll(response.Body))}
}

func TestHTTPStatuses(t *testing.T) {
	address, _ := start(t, testConfig())
	padded := oneSpan + strings.Repeat(" ", limit-len(oneSpan))
	for name, test := range map[string]struct {
		request
		status int
		// want is the body of a success, or a part of a failure's message.
		want string
	}{
		"JSON":                 {request{contentType: jsonType + "; charset=utf-8", body: oneSpan}, 200, "{}"},
		"empty protobuf":       {request{contentType: protoType}, 200, ""},
		"empty JSON":           {request{body: "{}"}, 200, "{}"},
		"metrics":              {request{path: "/v1/metrics", body: `{"resourceMetrics":[]}`}, 200, "{}"},
		"gzip, at the limit":   {request{encoding: "gzip", body: gzipped(padded)}, 200, "{}"},
		"zstd":                 {request{encoding: "zstd", body: string(must(zstd.NewWriter(nil)).EncodeAll([]byte(oneSpan), nil))}, 200, "{}"},
		"partial success":      {request{path: "/v1/logs", body: `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{}]}]}]}`}, 200, `{"partialSuccess":{"rejectedLogRecords":"1","errorMessage":"no"}}`},
		"cut JSON":             {request{body: oneSpan[:20]}, 400, "ends in the middle"},
		"two documents":        {request{body: oneSpan + oneSpan}, 400, "one JSON object"},
		"another signal":       {request{path: "/v1/logs", body: oneSpan}, 400, "got traces, want logs"},
		"bad protobuf":         {request{contentType: protoType, body: "\x0a\x09"}, 400, "not valid OTLP traces"},
		"cut gzip":             {request{encoding: "gzip", body: gzipped(oneSpan)[:20]}, 400, "not valid gzip"},
		"another path":         {request{path: "/"}, 404, "/v1/traces"},
		"another method":       {request{method: http.MethodGet}, 405, "POST"},
		"too large":            {request{body: padded + " "}, 413, "larger than 1000"},
		"too large, unpacked":  {request{encoding: "gzip", body: gzipped(padded + " ")}, 413, "larger than 1000"},
		"too many items":       {request{body: `{"resourceSpans":[{}` + strings.Repeat(",{}", 100) + `]}`}, 413, "more than 100 spans"},
		"too many, protobuf":   {request{contentType: protoType, body: strings.Repeat("\x0a\x00", 101)}, 413, "more than 100 spans"},
		"another type":         {request{contentType: "text/plain"}, 415, "Content-Type"},
		"another kind of pack": {request{encoding: "br"}, 415, "gzip"},
	} {
		got := test.send(address)
		wantType, unmarshal := jsonType, protojson.Unmarshal
		if test.contentType == protoType {
			wantType, unmarshal = protoType, proto.Unmarshal
		}
		right := string(got.body) == test.want
		if failure := new(statuspb.Status); test.status != http.StatusOK {
			right = unmarshal(got.body, failure) == nil && strings.Contains(failure.GetMessage(), test.want)
		}
		if got.status != test.status || !right || got.header.Get("Content-Type") != wantType {
			t.Errorf("%s: got %d %v %q", name, got.status, got.header, got.body)
		}
	}
}

func dial(t *testing.T, address string) *grpc.ClientConn {
	connection := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { connection.Close() })
	return connection
}

func exportSpan(t *testing.T, connection *grpc.ClientConn, name string, options ...grpc.CallOption) error {
	traces := ptraceotlp.NewExportRequest()
	traces.Traces().ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty().SetName(name)
	_, err := ptraceotlp.NewGRPCClient(connection).Export(t.Context(), traces, options...)
	return err
}

func TestGRPCCodes(t *testing.T) {
	address, _ := start(t, testConfig())
	connection := dial(t, address)
	_, metrics := pmetricotlp.NewGRPCClient(connection).Export(t.Context(), pmetricotlp.NewExportRequest())
	invoke := func(method string) error {
		return connection.Invoke(t.Context(), method, wrapperspb.Bytes([]byte{0x0a, 9}), new(wrapperspb.BytesValue))
	}
	for name, test := range map[string]struct {
		err  error
		want codes.Code
	}{
		"traces":              {exportSpan(t, connection, "a"), codes.OK},
		"metrics":             {metrics, codes.OK},
		"too large":           {exportSpan(t, connection, strings.Repeat("a", 1<<20)), codes.ResourceExhausted},
		"too large, unpacked": {exportSpan(t, connection, strings.Repeat("a", limit), grpc.UseCompressor(grpcgzip.Name)), codes.ResourceExhausted},
		"bad data":            {invoke("/opentelemetry.proto.collector.trace.v1.TraceService/Export"), codes.InvalidArgument},
		"another service":     {invoke("/other/Export"), codes.Unimplemented},
	} {
		if status.Code(test.err) != test.want {
			t.Errorf("%s: got %v, want %v", name, test.err, test.want)
		}
	}
}

// blocked starts a server and one request, whose handler waits for release or its context.
func blocked(t *testing.T, config Config) (address string, stop func(), release chan struct{}, first chan answer) {
	entered := make(chan struct{}, 2)
	release, first = make(chan struct{}), make(chan answer, 1)
	config.Handle = func(ctx context.Context, _ Request) (Rejection, error) {
		entered <- struct{}{}
		select {
		case <-release:
		case <-ctx.Done():
		}
		return Rejection{}, ctx.Err()
	}
	address, stop = start(t, config)
	go func() { first <- request{body: oneSpan}.send(address) }()
	<-entered
	return address, stop, release, first
}

func TestOverloadIsRetryableAndPasses(t *testing.T) {
	address, _, release, first := blocked(t, testConfig())
	if got := (request{body: oneSpan}).send(address); got.status != http.StatusServiceUnavailable || got.header.Get("Retry-After") == "" {
		t.Errorf("HTTP: got %d %v", got.status, got.header)
	}
	if err := exportSpan(t, dial(t, address), "a"); status.Code(err) != codes.Unavailable {
		t.Errorf("gRPC: got %v", err)
	}
	close(release)
	if a, b := <-first, (request{body: oneSpan}).send(address); a.status != http.StatusOK || b.status != http.StatusOK {
		t.Errorf("afterwards: got %d and %d", a.status, b.status)
	}
}

func TestConnectionsPastTheLimitAreDropped(t *testing.T) {
	config := testConfig()
	config.MaxConnections = 1
	address, _, release, _ := blocked(t, config)
	defer close(release)
	if got := (request{body: oneSpan}).send(address); got.status != 0 {
		t.Errorf("got %d", got.status)
	}
}

func TestShutdownFinishesRequestsUnderWay(t *testing.T) {
	address, stop, release, first := blocked(t, testConfig())
	go stop()
	for (request{body: oneSpan}).send(address).status != 0 { // until it has stopped listening
		time.Sleep(time.Millisecond)
	}
	close(release)
	if got := <-first; got.status != http.StatusOK {
		t.Errorf("got %d", got.status)
	}
}

func TestShutdownDoesNotAcknowledgeWhatItCutShort(t *testing.T) {
	config := testConfig()
	config.DrainTimeout = time.Millisecond
	_, stop, _, first := blocked(t, config)
	stop()
	if got := <-first; got.status == http.StatusOK {
		t.Error("the request was acknowledged")
	}
}

func TestASlowClientIsToldToRetry(t *testing.T) {
	config := testConfig()
	config.ReadTimeout = 500 * time.Millisecond
	address, _ := start(t, config)
	connection := must(net.Dial("tcp", address))
	defer connection.Close()
	must(fmt.Fprintf(connection, "POST /v1/traces HTTP/1.1\r\nHost: a\r\nContent-Type: %s\r\nContent-Length: 9\r\n\r\n{", jsonType))
	if got := string(must(io.ReadAll(connection))); !strings.HasPrefix(got, "HTTP/1.1 503") {
		t.Errorf("got %q", got)
	}
}

func FuzzRequests(f *testing.F) {
	f.Add([]byte(oneSpan))
	f.Add([]byte(gzipped(oneSpan)))
	f.Add([]byte("\x00\x00\x00\x00\x02\x0a\x00"))
	f.Fuzz(func(t *testing.T, body []byte) {
		const budget = requestOverhead + 2*limit
		s := newServer(t.Context(), testConfig())
		s.Refused = func(_ context.Context, err error) {
			if !errors.As(err, new(*failure)) {
				t.Errorf("refused with %v", err)
			}
		}
		for _, contentType := range []string{jsonType, protoType, grpcType} {
			for _, encoding := range []string{"", "gzip", "zstd"} {
				r := httptest.NewRequest(http.MethodPost, "/v1/traces", bytes.NewReader(body))
				r.Header = http.Header{"Content-Type": {contentType}, "Content-Encoding": {encoding}, "Grpc-Encoding": {encoding}}
				if contentType == grpcType {
					r.ProtoMajor, r.URL.Path = 2, "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
				}
				w := httptest.NewRecorder()
				s.ServeHTTP(w, r)
				if w.Code >= http.StatusInternalServerError {
					t.Errorf("bad data got the retryable status %d", w.Code)
				}
			}
		}
		if !s.budget.TryAcquire(budget) {
			t.Error("some of the budget was not given back")
		}
	})
}
