package record

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"sync"
	"time"
)

// An exchange is a request and as much of its answer as came. Its status is 0 if none did.
type exchange struct {
	start, firstByte, end         time.Time
	url                           string
	status                        int
	requestHeader, responseHeader http.Header
	request, response             body
	keys                          []string
}

// A line is one record of a request log.
type line struct {
	Timestamp       time.Time         `json:"timestamp"`
	URL             string            `json:"url"`
	Status          int               `json:"status"`
	RequestID       string            `json:"request_id,omitempty"`
	Duration        int64             `json:"duration_ms"`
	FirstByte       int64             `json:"first_byte_ms"`
	RequestHeaders  map[string]string `json:"request_headers,omitempty"`
	ResponseHeaders map[string]string `json:"response_headers,omitempty"`
	Request         json.RawMessage   `json:"request"`
	Response        json.RawMessage   `json:"response,omitempty"`
}

// lastEvent matches what ends a whole stream of Messages, Chat Completions, Responses, Gemini or Ollama.
// The end of the connection says less, since clients hang up once they have seen this.
var lastEvent = regexp.MustCompile(
	`"message_stop"|data: ?\[DONE\]|"response\.(completed|incomplete)"|"finishReason"|"done": ?true`)

// A log is the file that exchanges are appended to. It is safe for concurrent use.
type log struct {
	mu      sync.Mutex
	file    *os.File
	created bool
	// torn is true when the file may end in the middle of a line.
	torn    bool
	summary Summary
	warn    func(message string)
	warned  map[string]bool
}

func openLog(path string, warn func(string)) (*log, error) {
	const private = 0o600
	_, err := os.Lstat(path)
	l := &log{created: errors.Is(err, fs.ErrNotExist), warn: warn, warned: map[string]bool{}}
	l.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, private)
	if err != nil {
		return nil, err
	}
	info, err := l.file.Stat()
	if err == nil && info.Mode().IsRegular() {
		var last [1]byte
		n, _ := l.file.ReadAt(last[:], info.Size()-1) // An empty file has no last byte.
		l.torn, l.summary.Appended = n == 1 && last[0] != '\n', n == 1
		err = os.Chmod(path, private)
	}
	if err != nil {
		l.close()
		return nil, fmt.Errorf("keeping the log private: %w", err)
	}
	return l, nil
}

// fault tells the user of a problem, unless one of its kind came before.
func (l *log) fault(kind, message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.warned[kind] {
		l.warned[kind] = true
		l.warn(message)
	}
}

// count changes the summary.
func (l *log) count(change func(*Summary)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.summary)
}

func (l *log) add(e *exchange) {
	failed := e.status >= http.StatusMultipleChoices
	switch {
	case e.status == 0:
		l.count(func(s *Summary) { s.unanswered++ })
		return
	case failed:
		l.count(func(s *Summary) { s.failed.add(strconv.Itoa(e.status)) })
	}
	data, err := l.encode(e)
	kind, fault := "request", "a request was passed on but not recorded: "
	if err == nil {
		kind, fault = "write", "requests are passed on, but the log misses some: "
		err = l.write(data)
	}
	switch {
	case failed: // It is counted. A refusal can come before the request is all sent.
	case err != nil:
		l.fault(kind, fault+err.Error())
		l.count(func(s *Summary) { s.lost++ })
	default:
		l.count(func(s *Summary) { s.Answered++ })
	}
}

func (l *log) encode(e *exchange) ([]byte, error) {
	request, err := e.request.content(e.requestHeader)
	if err != nil {
		return nil, err
	}
	if !json.Valid(request) {
		return nil, errors.New("its body is not JSON")
	}
	record := line{
		Timestamp: e.start.UTC(), URL: e.url, Status: e.status,
		RequestID: cmp.Or(e.responseHeader.Get("Request-Id"), e.responseHeader.Get("X-Request-Id")),
		Duration:  e.end.Sub(e.start).Milliseconds(), FirstByte: e.firstByte.Sub(e.start).Milliseconds(),
		RequestHeaders:  pick(e.requestHeader, harmlessRequestHeaders),
		ResponseHeaders: pick(e.responseHeader, harmlessResponseHeaders),
		Request:         withoutCredentials(request),
	}
	// An error is not billed, and its text can quote the key that was refused.
	if e.status < http.StatusMultipleChoices {
		switch response, err := e.response.content(e.responseHeader); {
		case err != nil:
			l.fault("response", "a request was recorded without its response: "+err.Error())
		case json.Valid(response):
			record.Response = response
		default:
			if !lastEvent.Match(response) {
				l.count(func(s *Summary) { s.cut++ })
			}
			// The beginning of a stream tells what was billed. Half of a JSON body cannot be read.
			if bytes.Contains(response, []byte("data:")) || bytes.Contains(response, []byte(`"done":`)) {
				record.Response, _ = json.Marshal(string(response)) // Any string can be encoded.
			}
		}
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(record); err != nil {
		return nil, err
	}
	return withoutKeys(data.Bytes(), e.keys), nil
}

func (l *log) write(data []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.torn {
		data = append([]byte("\n"), data...)
	}
	_, err := l.file.Write(data)
	l.torn = err != nil
	return err
}

// close leaves no empty file of its own making behind.
func (l *log) close() Summary {
	if err := l.file.Close(); err != nil {
		l.fault("write", "the log may be incomplete: "+err.Error())
	}
	if info, err := os.Stat(l.file.Name()); err == nil && l.created && info.Size() == 0 {
		_ = os.Remove(l.file.Name()) // An empty file does no harm.
	}
	return l.summary
}
