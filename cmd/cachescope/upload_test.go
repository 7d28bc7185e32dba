//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"

	"github.com/cachescope/cachescope/internal/store/storetest"
	"github.com/cachescope/cachescope/internal/testkit/simulate"
	"github.com/cachescope/cachescope/internal/upload/contract"
)

// A laptop keeps its home folder from one upload to the next.
type laptop struct {
	t               *testing.T
	home, to, token string
}

// upload returns all that `import --to` printed, and whether it succeeded.
func (l laptop) upload(args ...string) (string, bool) {
	p := newTailProcess(l.t, append([]string{"import", "--to", l.to}, args...)...)
	p.Env = append(p.Env, "HOME="+l.home, "CACHESCOPE_TOKEN="+l.token)
	err := p.Run()
	return p.out.String() + p.errs.String(), err == nil
}

func (l laptop) want(succeeds bool, output string, args ...string) {
	l.t.Helper()
	if got, ok := l.upload(args...); ok != succeeds || !strings.Contains(got, output) {
		l.t.Fatalf("success: %t, want %t and %q in:\n%s", ok, succeeds, output, got)
	}
}

// A wiretap passes requests on to a service, and keeps their bytes, unpacked.
type wiretap struct {
	*httptest.Server
	mu       sync.Mutex
	bytes    []byte
	requests int
	// cutAt is the number of a request that is stored, but answered with a failure.
	cutAt int
}

func newWiretap(t *testing.T, s *service, cutAt int) *wiretap {
	tap, proxy := &wiretap{cutAt: cutAt}, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.HTTP})
	tap.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tap.mu.Lock()
		defer tap.mu.Unlock()
		packed, _ := io.ReadAll(r.Body) // A body that is cut does not unpack.
		body, err := zstd.DecodeTo(nil, packed)
		if err != nil {
			t.Error(err)
		}
		tap.bytes = append(fmt.Append(tap.bytes, r.URL, r.Header), body...)
		r.Body = io.NopCloser(bytes.NewReader(packed))
		tap.requests++
		if tap.requests == tap.cutAt {
			w.WriteHeader(http.StatusBadRequest)
			w = httptest.NewRecorder()
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(tap.Close)
	return tap
}

// editedStory has misses whose causes only their text tells apart. Each text has the word "private".
func editedStory() []simulate.Call {
	p := simulate.New(1)
	rules, tools := p.Text(3000), []simulate.Tool{{Name: "look_up", Description: "A private description."}}
	c := p.Open("c", simulate.App{Project: "shop", Model: "claude-sonnet-5", Tools: tools})
	for _, opening := range []string{
		"The visitor is from Lyon.", "The visitor is from Lyon.", "The visitor is from Porto.", "The visitor is from Oslo.",
	} {
		c.System = "These rules are private. " + opening + rules
		c.Say("A private question. "+p.Text(50), simulate.Use("look_up", `{"file_path":"/private/notes"}`))
		c.Result("A private result.", simulate.Text("A private answer."))
	}
	return p.Calls()
}

func TestAnUploadGivesTheCausesOfAnImportAndSendsNoText(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, db string) {
		s, calls := startService(t, db), editedStory()
		tap := newWiretap(t, s, 0)
		l, folder := laptop{t, t.TempDir(), tap.URL, ""}, t.TempDir()
		// The second part comes last, so the server already has the call whose difference it explains.
		for i, part := range [][]simulate.Call{calls[:2], calls[6:], calls[2:6]} {
			s.must(os.Rename(writeLog(t, part), filepath.Join(folder, fmt.Sprint(i, ".jsonl"))))
			l.want(true, " sent", folder)
		}
		l.want(true, "3 unchanged", folder)
		l.want(true, "0 sent, 8 sent before", folder, "--date-order", "dmy")
		l.want(true, "8 sent\n", folder, "--reread")
		wantStored(t, db, calls)
		if turns := fmt.Sprint(judged(t, "--db", db)); strings.Count(turns, "miss variable-value") != 2 {
			t.Errorf("want two causes that need the text, in %s", turns)
		}
		tap.mu.Lock()
		defer tap.mu.Unlock()
		wire := bytes.ReplaceAll(tap.bytes, []byte(folder), nil)
		text := regexp.MustCompile(`private|visitor|Porto`).Find(wire)
		if text != nil || !bytes.Contains(wire, []byte("look_up")) {
			t.Errorf("want the tool's name and no text on the wire; found %q", text)
		}
	})
}

func TestUploadedSamplesAreJudgedAsImportedOnes(t *testing.T) {
	t.Parallel()
	served, imported := filepath.Join(t.TempDir(), "served.db"), filepath.Join(t.TempDir(), "imported.db")
	s := startService(t, served)
	laptop{t, t.TempDir(), "http://" + s.HTTP, ""}.want(true, "of usage exports stayed here", "../../samples")
	runToEnd(t, "import", "../../samples", "--db", imported)
	if got, want := judged(t, "--db", served), judged(t, "--db", imported); len(got) == 0 || !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// transcriptLines returns the first lines of a synthetic Claude Code session, which has a call a minute.
func transcriptLines(session string, count int) (log []byte) {
	for i := range count {
		at := time.Date(2026, 9, 1, 0, i, 0, 0, time.UTC).Format(time.RFC3339)
		log = fmt.Appendf(log, `{"type":"assistant","sessionId":%q,"gitBranch":"search","slug":"a-secret-plan",`+
			`"timestamp":%q,"message":{"id":"msg_%[1]s_%[3]d","model":"claude-sonnet-5",`+
			`"usage":{"input_tokens":%[3]d,"output_tokens":1}}}`+"\n", session, at, i+1)
	}
	return log
}

func TestAnUploadReadsOnlyWhatIsNewAndFollowsTheServersLabelRules(t *testing.T) {
	t.Parallel()
	db, folder := filepath.Join(t.TempDir(), "store.db"), t.TempDir()
	runToEnd(t, "config", "set", "label-from.team", "gitBranch", "--db", db)
	s := startService(t, db, "--label-from", "topic=slug")
	l := laptop{t, t.TempDir(), "http://" + s.HTTP, ""}
	s.must(os.WriteFile(filepath.Join(folder, "a.jsonl"), transcriptLines("a", 30), 0o600))
	s.must(os.WriteFile(filepath.Join(folder, "b.jsonl"), transcriptLines("b", 40), 0o600))
	l.want(true, `the label "topic" from "slug"`, folder)

	s.must(os.WriteFile(filepath.Join(folder, "b.jsonl"), transcriptLines("b", 45), 0o600))
	output, ok := l.upload(folder, "--json")
	want := `"calls":{"sent":5,"sent_before":0,"rejected":0},"files":{"unchanged":1}`
	if !ok || !strings.Contains(strings.Join(strings.Fields(output), ""), want) {
		t.Errorf("want %s in:\n%s", want, output)
	}
	l.want(true, "2 unchanged", folder)
	wantGroup := func(by, row string) {
		t.Helper()
		table := runToEnd(t, "report", "--db", db, "--by", by, "--format", "csv").out.String()
		if !strings.Contains(table, row) {
			t.Errorf("want %q in:\n%s", row, table)
		}
	}
	wantGroup("team", "search,75,")
	if bytes.Contains(storetest.Dump(t, db), []byte("a-secret-plan")) {
		t.Error("the server has the value of a rule that was declined")
	}
	l.want(true, "75 sent", folder, "--label-from", "topic=slug")
	wantGroup("team,topic", "search,a-secret-plan,75,")
}

func TestAnUploadGoesOnWhereItWasCutShort(t *testing.T) {
	t.Parallel()
	log := transcriptLines("s", 4500)
	db, path := filepath.Join(t.TempDir(), "store.db"), writeLog(t, []simulate.Call{{Line: log}})
	l := laptop{t, t.TempDir(), newWiretap(t, startService(t, db), 3).URL, ""} // The first request only checks the token.
	l.want(false, "2,000 sent\n", path)
	l.want(true, "2,500 sent, 2,000 sent before", path)
	if stored := len(judged(t, "--db", db)); stored != 4500 {
		t.Errorf("the store has %d calls", stored)
	}
}

func TestASendersTokenFixesItsLabelsUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	db, file := filepath.Join(t.TempDir(), "store.db"), filepath.Join(t.TempDir(), "senders.json")
	token := func(args ...string) string {
		p := runToEnd(t, slices.Concat([]string{"token"}, args, []string{"--senders", file})...)
		return strings.TrimSpace(p.out.String())
	}
	own := token("add", "laptop", "--team", "search", "--user", "u1")
	s, log := startService(t, db, "--senders", file, "--label", "team=platform"), writeLog(t, editedStory())
	app := token("add", "app", "--team", "support")
	if text, err := os.ReadFile(file); err != nil || bytes.Contains(text, []byte(own)) {
		t.Errorf("the file holds the token, or: %v", err)
	}

	for _, wrong := range []string{"", "guess"} {
		laptop{t, t.TempDir(), "http://" + s.HTTP, wrong}.want(false, "refuses the token", log)
	}
	l := laptop{t, t.TempDir(), "http://" + s.HTTP, own}
	l.want(true, "8 sent", log, "--label", "team=other", "--label", "user=other")
	p := simulate.New(2)
	p.Traces = true
	call := p.Open("d", simulate.App{Model: "claude-sonnet-5"}).Say("Hello.")
	call.Line = bytes.Replace(call.Line, []byte(`{"key":"gen_ai.op`),
		[]byte(`{"key":"team","value":{"stringValue":"other"}},`+
			`{"key":"user","value":{"stringValue":"u2"}},{"key":"gen_ai.op`), 1)
	exporter := s.exporterWith(otlptracegrpc.NewClient(otlptracegrpc.WithEndpoint(s.GRPC), otlptracegrpc.WithInsecure(),
		otlptracegrpc.WithHeaders(map[string]string{"authorization": "Bearer " + app})))
	s.must(exporter.ExportSpans(t.Context(), s.spans([]simulate.Call{call})))
	table := runToEnd(t, "report", "--db", db, "--by", "team,user", "--format", "csv").out.String()
	if !strings.Contains(table, "search,u1,8,") || !strings.Contains(table, "support,u2,1,") {
		t.Errorf("got:\n%s", table)
	}

	token("revoke", "laptop")
	l.want(false, "revoked", log)
	s.must(exporter.ExportSpans(t.Context(), s.spans([]simulate.Call{call})))
	if list := token("list"); strings.Contains(list, "laptop") || !strings.Contains(list, "support") {
		t.Errorf("the list:\n%s", list)
	}
	// A broken file admits nobody, and has senders keep their data.
	s.must(os.WriteFile(file, []byte("[{"), 0o600))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, l.to+contract.Path, nil)
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+app)
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	response.Body.Close()
	if response.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("with a broken file: got %s", response.Status)
	}
}

func TestUploadsThatCannotWorkSayWhy(t *testing.T) {
	t.Parallel()
	s, log := startService(t, filepath.Join(t.TempDir(), "store.db")), writeLog(t, editedStory())
	for _, test := range []struct {
		path, want string
		body       []byte
	}{
		{"/cachescope/v2/calls", "404 version 1", nil},
		{contract.Path, "400 not an upload", []byte(`{"calls":[]}`)},
		{contract.Path, "400 not an upload", make([]byte, contract.MaxBytes)},
		{contract.Path, "413 larger than", make([]byte, contract.MaxBytes+1)},
	} {
		status, answer := s.exchange(http.MethodPost, "http://"+s.HTTP+test.path, test.body)
		if code, message, _ := strings.Cut(test.want, " "); fmt.Sprint(status) != code || !strings.Contains(answer, message) {
			t.Errorf("want %s, got %d %s", test.want, status, answer)
		}
	}

	tap := newWiretap(t, s, 0)
	for want, handler := range map[string]http.Handler{
		"redirects are not followed": http.RedirectHandler(tap.URL+contract.Path, http.StatusTemporaryRedirect),
		"does not answer as":         http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }),
		"--otlp-http address":        http.NotFoundHandler(),
	} {
		other := httptest.NewServer(handler)
		laptop{t, t.TempDir(), other.URL, "s3cret"}.want(false, want, log)
		other.Close()
	}
	laptop{t, t.TempDir(), tap.URL, ""}.want(false, "--store-excerpts does not go with --to", log, "--store-excerpts")
	tap.Close()
	if tap.requests != 0 {
		t.Errorf("%d requests reached the service", tap.requests)
	}
}
