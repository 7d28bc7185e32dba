package claudecode

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// Stream is the format of what `claude -p` prints as json or stream-json, and of the Agent SDK's
// messages. Its responses are those of a transcript, and a result closes each turn with its totals.
var Stream = format.Format{
	Name:       "claude-stream",
	Title:      "the JSON output of `claude -p` and the Agent SDK",
	Match:      matchStream,
	NewDecoder: newStream,
}

const unfinishedNote = "Some output of `claude -p` or the Agent SDK has no result line, so its output counts are " +
	"placeholders and its cost is too low. The transcripts under ~/.claude/projects have the counts."

func matchStream(record rawjson.Value) bool {
	if line := fromPython(record); line != nil {
		record = line
	}
	if record.Get("type").Is(unnamedResponse) {
		return true
	}
	if record.Get("session_id").Kind() != rawjson.String {
		return false
	}
	switch kind := record.Get("type"); {
	case kind.Is("system"):
		return record.Get("subtype").Is("init") && record.Get("tools").Present()
	case kind.Is("assistant"):
		return record.Get("message", "usage").Present()
	case kind.Is("result"):
		return record.Get("modelUsage").Present() ||
			(record.Get("num_turns").Present() && record.Get("subtype").Present())
	default:
		return false
	}
}

// A stream reads the output of runs, one after the other.
type stream struct {
	*decoder
	session string
	// model and cwd come from the line that opens a turn.
	model string
	cwd   rawjson.Value
	// unnamedModel is that of the turn's first unnamedResponse. It may come before the session is known.
	unnamedModel string
	// turn holds the latest version of each call since the previous result.
	turn []*llm.Call
	// itemised is true once the session has shown a request, and delegated once the turn has run a
	// subagent or a compaction.
	itemised, delegated bool
	// running is the session's totals at the previous result.
	running totals
}

func newStream(env *format.Env) format.Decoder {
	d := &stream{decoder: newDecoder(env)}
	d.deliver = d.keep
	return d
}

func (d *stream) Decode(s *rawjson.Scanner) error {
	record, l := rawjson.Value(s.Rest()), d.line
	start := s.Offset()
	l.scan(s)
	if s.Err() != nil {
		return s.Err()
	}
	record = record[:s.Offset()-start]
	if line := fromPython(record); line != nil {
		record = line
		l.scan(new(rawjson.Scan(line)))
	}
	switch {
	case l.kind.Is("control_request"), l.kind.Is("control_response"), l.kind.Is("control_cancel_request"),
		l.kind.Is("keep_alive"):
		return nil
	case l.kind.Is(unnamedResponse):
		d.unnamedModel = cmp.Or(d.unnamedModel, record.Get("model").Text())
		d.silence.Replied = true
		return nil
	case !l.kind.Present(), l.session.Present() && !l.streamSession.Present(),
		!l.streamSession.Present() && !l.uuid.Present() && !l.kind.Is("user"),
		l.subtype.Is("init") && record.Get("qwen_code_version").Present():
		return format.ErrForeign
	}
	if session := l.streamSession.Text(); session != "" && session != d.session {
		d.flushSession()
		*d = stream{decoder: d.decoder, session: session, unnamedModel: d.unnamedModel}
		clear(d.threads)
	}
	l.session, l.cwd = l.streamSession, firstPresent(l.cwd, d.cwd)

	t := d.thread(cmp.Or(l.agent.Text(), l.toolUse.Text()))
	d.delegated = d.delegated || t.agent != "" || l.subtype.Is("task_started") || l.subtype.Is("compact_boundary")
	switch {
	case l.subtype.Is("init"):
		d.model, d.cwd = record.Get("model").Text(), slices.Clone(l.cwd)
		if t.call == nil {
			t.events |= llm.Resumed // If the session has earlier requests, another process made them.
		}
	case l.kind.Is("stream_event"):
		return t.event(record.Get("event"))
	case l.kind.Is("result"):
		return d.result(record)
	default:
		_, err := d.read(t, l, t.messageID, record)
		return err
	}
	return nil
}

func firstPresent(value, otherwise rawjson.Value) rawjson.Value {
	if value.Present() {
		return value
	}
	return otherwise
}

// event takes a response's output count from the API's own events, where the run includes them.
func (t *thread) event(event rawjson.Value) error {
	switch kind := event.Get("type"); {
	case kind.Is("message_start"):
		t.streamedID = event.Get("message", "id").Text()
	case kind.Is("message_delta") && t.call != nil && t.streamedID == t.messageID:
		final, err := api.ReadUsage(event.Get("usage"))
		if err != nil {
			return fmt.Errorf("event.%w", err)
		}
		if final.Usage.Has(llm.OutputCount) {
			t.reopen()
			t.bill.Usage.Output, t.finished = final.Usage.Output, true
			t.bill.Service.Free = t.bill.Service.Free && final.Usage.Output == 0
		}
	}
	return nil
}

// keep hands on a call, and remembers it for the turn's result.
func (d *stream) keep(call *llm.Call, finished bool) {
	if !finished {
		call.Usage.Missing |= llm.ExactOutput
	}
	d.itemised = true
	for i, known := range slices.Backward(d.turn) {
		if known.IDs[0] == call.IDs[0] {
			d.turn = slices.Delete(d.turn, i, i+1)
			break
		}
	}
	d.turn = append(d.turn, new(*call))
	d.env.Call(call)
}

func (d *stream) Flush() {
	d.flushSession()
	d.silence.Report(d.env, agentName)
}

func (d *stream) flushSession() {
	d.emitAll()
	if slices.ContainsFunc(d.turn, hasPlaceholder) {
		d.env.Note(unfinishedNote)
	}
}

func (d *stream) project() string { return agentlog.Project(d.cwd.Text()) }
