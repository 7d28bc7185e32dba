package record

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

const (
	question = `{"model":"m","messages":[{"role":"user","content":"a < b"}],"max_tokens":1}`
	answer   = `{"id":"r1","usage":{"input_tokens":1}}`
)

// A bench is a Recorder whose every connection, whatever its host, leads to one mock.
type bench struct {
	*Recorder
	t        *testing.T
	path     string
	upstream *httptest.Server
	warnings []string
	finish   func() Summary
}

// newBench names the mock as the upstream of Anthropic and OpenAI.
func newBench(t *testing.T, path string, upstream http.HandlerFunc, environ ...string) *bench {
	t.Helper()
	environ = append(environ, "ANTHROPIC_BASE_URL=http://mock.test/gateway", "OPENAI_BASE_URL=http://mock.test/v1")
	return startBench(t, Options{Path: path, Environ: environ}, upstream)
}

func startBench(t *testing.T, options Options, upstream http.HandlerFunc) *bench {
	t.Helper()
	b := &bench{t: t, path: options.Path, upstream: httptest.NewServer(upstream)}
	t.Cleanup(b.upstream.Close)
	toMock := func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", b.upstream.Listener.Addr().String())
	}
	options.Folder = cmp.Or(options.Folder, t.TempDir())
	options.Environ = append(options.Environ, "ANTHROPIC_CONFIG_DIR="+options.Folder)
	options.Warn = func(message string) { b.warnings = append(b.warnings, message) }
	var err error
	b.Recorder, err = start(options, &http.Transport{DialContext: toMock, DialTLSContext: toMock})
	if err != nil {
		t.Fatal(err)
	}
	b.finish = sync.OnceValue(b.Close)
	t.Cleanup(func() { b.finish() })
	return b
}

func logPath(t *testing.T) string { return filepath.Join(t.TempDir(), "log.jsonl") }

func answering(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	fmt.Fprint(w, answer)
}

func (b *bench) request(path, body string, headers ...string) *http.Request {
	return b.requestTo(b.environ.get("ANTHROPIC_BASE_URL")+path, body, headers...)
}

func (b *bench) requestTo(address, body string, headers ...string) *http.Request {
	request, err := http.NewRequestWithContext(b.t.Context(), http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		b.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return request
}

// send returns the status and the bytes of the answer, as they came.
func (b *bench) send(request *http.Request) (int, string) {
	response, err := (&http.Transport{DisableCompression: true, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		b.t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

// log ends the recording and returns the file.
func (b *bench) log() []byte {
	b.finish()
	data, err := os.ReadFile(b.path)
	if err != nil {
		b.t.Fatal(err)
	}
	return data
}

func (b *bench) onlyLine() line {
	var l line
	if err := json.Unmarshal(b.log(), &l); err != nil {
		b.t.Fatal(err)
	}
	return l
}

func TestRequestPassesUnchanged(t *testing.T) {
	const spaced = `{ "messages": [], "model": "m" }`
	b := newBench(t, logPath(t), func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Request-Id", "req_1")
		fmt.Fprintf(w, "%s %s %s %q %s %s", r.Host, r.URL, r.Header.Get("X-Api-Key"), r.Header.Get("Accept-Encoding"), r.Header.Get("X-Forwarded-For"), body)
	})
	_, got := b.send(b.request("/v1/messages?a=1;b=2", spaced, "X-Api-Key", "k", "X-Forwarded-For", "client"))
	if want := `mock.test /gateway/v1/messages?a=1;b=2 k "" client ` + spaced; got != want {
		t.Errorf("the upstream got %s, want %s", got, want)
	}
	l := b.onlyLine()
	if l.URL != "http://mock.test/gateway/v1/messages" || l.RequestID != "req_1" || l.Status != 200 || string(l.Request) != `{"messages":[],"model":"m"}` {
		t.Errorf("recorded %s", b.log())
	}
}

func TestUpstreamIsFixed(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	b := newBench(t, logPath(t), func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "mock.test" {
			t.Error("the request chose its upstream")
		}
		answering(w, r)
	})
	own, _ := url.Parse(b.environ.get("ANTHROPIC_BASE_URL"))
	// As a client's HTTP proxy, the recorder gets the other server in the request line and the Host header.
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(own)}}
	response, err := client.Post(other.URL+"/v1/messages", "application/json", strings.NewReader(question))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if got, _ := io.ReadAll(response.Body); string(got) != answer {
		t.Errorf("got %s", got)
	}
}

func TestStreamIsUnbufferedAndRecordedWhenCut(t *testing.T) {
	const event = "data: {}\n"
	b := newBench(t, logPath(t), func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, event)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	response, err := http.DefaultTransport.RoundTrip(b.request("/v1/messages", question))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if got, err := bufio.NewReader(response.Body).ReadString('\n'); got != event {
		t.Fatalf("got %q, %v", got, err)
	}
	if got := string(b.onlyLine().Response); got != `"data: {}\n"` {
		t.Errorf("recorded %s", got)
	}
}

func TestOnlyTheRecordedCopyIsUnpacked(t *testing.T) {
	for encoding, packer := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) },
		"zstd":    func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
	} {
		t.Run(encoding, func(t *testing.T) {
			var packed bytes.Buffer
			w := packer(&packed)
			fmt.Fprint(w, question)
			w.Close()
			b := newBench(t, logPath(t), func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				w.Header().Set("Content-Encoding", encoding)
				_, _ = w.Write(body)
			})
			if _, got := b.send(b.request("/v1/messages", packed.String(), "Content-Encoding", encoding)); got != packed.String() {
				t.Errorf("the bytes changed to %q", got)
			}
			if l := b.onlyLine(); string(l.Request) != question || string(l.Response) != question {
				t.Errorf("recorded %s", b.log())
			}
		})
	}
}

func TestLogHoldsNoCredentials(t *testing.T) {
	const key = "sk-secret-0123456789abcdef"
	b := newBench(t, logPath(t), func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Set-Cookie", "secret")
		http.Error(w, "incorrect key sk-secret***cdef", http.StatusUnauthorized)
	})
	body := `{"messages":[{"content":"KEY=` + key + `"}],"api_key":"secret","mcp_servers":[{"name":"docs","authorization_token":"secret"}],` +
		`"tools":[{"type":"mcp","headers":{"a":"secret"}},{"input_schema":{"authorization":"kept"}}]}`
	b.send(b.request("/v1/messages?key=secret", body, "Authorization", "Bearer "+key, "Cookie", "secret", "Anthropic-Beta", "one"))
	b.send(b.request("/oauth/token", `{"refresh_token":"secret"}`))
	if log := b.log(); bytes.Contains(log, []byte("secret")) || !bytes.Contains(log, []byte(`"kept"`)) || b.onlyLine().RequestHeaders["anthropic-beta"] != "one" {
		t.Errorf("recorded %s", log)
	}
}

func TestExistingFileIsKeptAndMadePrivate(t *testing.T) {
	path := logPath(t)
	if err := os.WriteFile(path, []byte("torn"), 0o644); err != nil {
		t.Fatal(err)
	}
	b := newBench(t, path, answering)
	b.send(b.request("/v1/messages", question))
	if !bytes.HasPrefix(b.log(), []byte("torn\n{")) {
		t.Errorf("the file holds %s", b.log())
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestFaultsInRecordingFailNoRequest(t *testing.T) {
	check := func(t *testing.T, b *bench, body, warning string) {
		for range 2 {
			if status, got := b.send(b.request("/v1/messages", body)); status != 200 || got != answer {
				t.Errorf("got %d %s", status, got)
			}
		}
		if b.finish().lost != 2 || len(b.warnings) != 1 || !strings.Contains(b.warnings[0], warning) {
			t.Errorf("got %+v, with the warnings %q", b.finish(), b.warnings)
		}
	}
	t.Run("the file cannot be written", func(t *testing.T) {
		b := newBench(t, logPath(t), answering)
		b.Recorder.log.file.Close()
		check(t, b, question, "the log misses some")
	})
	t.Run("the body is too large", func(t *testing.T) {
		b := newBench(t, logPath(t), answering)
		check(t, b, strings.Repeat(" ", maxBodyBytes)+question, "larger than 64 MiB")
		if _, err := os.Stat(b.path); err == nil {
			t.Error("an empty log was left behind")
		}
	})
}

func TestUpstreamThatIsDown(t *testing.T) {
	b := newBench(t, logPath(t), func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if status, got := b.send(b.request("/v1/messages", question)); status != http.StatusBadGateway || !strings.Contains(got, "no answer from") || b.finish().unanswered != 1 {
		t.Errorf("got %d %s", status, got)
	}
}

func TestCommandReachesTheRecorderPastAProxy(t *testing.T) {
	b := newBench(t, logPath(t), answering, "HTTPS_PROXY=http://proxy.invalid", "NO_PROXY=intranet")
	if got := b.environ.get("no_proxy"); got != "intranet,127.0.0.1" {
		t.Errorf("no_proxy is %q", got)
	}
}

func TestBadUpstreamIsNamedButNotShown(t *testing.T) {
	_, err := Start(Options{Path: logPath(t), Folder: t.TempDir(), Environ: []string{"ANTHROPIC_BASE_URL=secret.invalid"}})
	if err == nil || err.Error() != "ANTHROPIC_BASE_URL: want a URL that begins with http:// or https://" {
		t.Errorf("got %v", err)
	}
}

func TestSummaryTellsOfEveryGap(t *testing.T) {
	b := newBench(t, logPath(t), func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch r.URL.RawQuery {
		case "limited":
			w.WriteHeader(http.StatusTooManyRequests)
		case "cut":
			fmt.Fprint(w, "data: {\"type\":\"message_start\"}\n\n")
		case "whole":
			fmt.Fprint(w, "data: {\"type\":\"message_stop\"}\n\n")
		case "down":
			panic(http.ErrAbortHandler)
		default:
			fmt.Fprint(w, answer)
		}
	})
	for _, path := range []string{
		"messages", "messages?whole", "messages?cut", "messages?limited", "messages?down",
		"embeddings", "messages/batches", "messages/count_tokens", "models/count-tokens:rawPredict",
	} {
		b.send(b.request("/v1/"+path, question))
	}
	want := []string{
		"1 request failed (HTTP 429); the report leaves errors out.",
		"1 request got no answer, and may have been billed all the same.",
		"1 request ended before the answer was complete, so the counts may be low or missing.",
		"2 requests passed unrecorded (batches, embeddings); the report leaves that cost out.",
	}
	if got := b.finish(); got.Answered != 3 || !slices.Equal(got.Gaps(), want) {
		t.Errorf("got %d answered, and %q", got.Answered, got.Gaps())
	}
}
