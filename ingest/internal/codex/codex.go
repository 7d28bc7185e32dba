// Package codex reads the rollouts that the Codex CLI, desktop app and IDE extension keep of
// their threads.
package codex

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/ingest/internal/prompt"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

const agentName = "Codex"

// Format is the format of rollout files.
var Format = format.Format{
	Name:  "codex",
	Title: "Codex sessions",
	Places: func(m format.Machine) []string {
		home := cmp.Or(m.Getenv("CODEX_HOME"), filepath.Join(m.Home, ".codex"))
		return []string{filepath.Join(home, "sessions"), filepath.Join(home, "archived_sessions")}
	},
	Match: func(record rawjson.Value) bool {
		switch string(record.Get("type").Bytes()) {
		case "session_meta", "turn_context", "response_item", "event_msg", "token_usage_record":
			return record.Get("payload").Kind() == rawjson.Object
		default:
			return false
		}
	},
	NewDecoder: func(env *format.Env) format.Decoder { return &decoder{env: env} },
}

// A request is what is known of a call before its usage is.
type request struct {
	start   time.Time
	events  llm.Events
	results []llm.ToolResult
	added   []llm.Piece
}

type decoder struct {
	env *format.Env
	thread
	model, effort, tier string

	// The usage of a reply can be logged after the results of its tools, which belong to the next
	// request. So next gathers the input, and becomes sent when the reply begins.
	next     request
	hasInput bool
	sent     *request
	tools    map[string]string // the names of the tool calls that await their results, by call id

	// answer holds the pieces of the reply under way, and calls those of its tool calls by id.
	answer []llm.Piece
	calls  map[string]llm.Piece
	// searches counts those of the reply under way.
	searches int64
	// forkPoint is the id of the last call that a fork has replayed, until its own first call continues
	// that. forkPrompt is the size of that call's prompt.
	forkPoint  string
	forkPrompt int64

	// total is the running total of the latest token_count, as it was written.
	total string
	// recorded is true once the turn has a token_usage_record, which the token_counts only repeat.
	recorded    bool
	lastAt      time.Time
	afterHeader bool
	// hasTurns is true in the versions that log the start and end of a turn.
	hasTurns bool
	silence  agentlog.Silence
	meter    meter
}

func (d *decoder) Flush() { d.silence.Report(d.env, agentName) }

func (d *decoder) Decode(s *rawjson.Scanner) error {
	var l line
	l.scan(s)
	if s.Err() != nil {
		return s.Err()
	}
	if !l.hasPayload || !l.kind.Present() {
		return format.ErrForeign
	}
	at, err := format.Time(l.timestamp)
	if err != nil {
		return fmt.Errorf("timestamp: %w", err)
	}
	d.pass(d.lastAt, at)
	switch string(l.kind.Bytes()) {
	case "session_meta":
		d.header(&l, at)
	case "turn_context":
		d.beginTurn(l.turnID.Text())
		d.model, d.effort = cmp.Or(l.model.Text(), d.model), l.effort.Text()
	case "response_item":
		d.item(&l, at)
		if d.env.Content {
			d.describe(&l)
		}
	case "compacted":
		d.next.events |= llm.Compacted
		d.next.added = nil // Only the request for the summary sent them.
		d.input(at)
	case "token_usage_record":
		err = d.usageRecord(&l, at)
	case "event_msg":
		err = d.event(&l, at)
	}
	d.lastAt, d.afterHeader = at, l.kind.Is("session_meta")
	return err
}

func (d *decoder) header(l *line, at time.Time) {
	switch t := newThread(l, at); {
	case t.id == d.id:
		if t.version != d.version {
			d.version = t.version
			d.next.events |= llm.Resumed
		}
	case t.created.Before(d.created) && (d.afterHeader || !at.Before(d.opened)):
		// An ancestor's header, replayed.
		d.forked, d.replaying = true, d.replaying || d.afterHeader
	default:
		d.Flush()
		*d = decoder{env: d.env, thread: t}
	}
}

func (d *decoder) item(l *line, at time.Time) {
	switch kind := l.subtype.Text(); {
	case strings.HasSuffix(kind, "_output"):
		id := l.callID.Text()
		d.next.results = append(d.next.results, llm.ToolResult{Tool: d.tools[id], Bytes: agentlog.Size(l.output)})
		delete(d.tools, id)
		d.input(at)
	case kind == "message" && !l.role.Is("assistant"):
		d.input(at)
	case kind == "message", kind == "reasoning", strings.HasSuffix(kind, "_call"):
		d.silence.Replied = d.silence.Replied || (!d.hasTurns && !d.forked)
		if action := l.action.Get("type"); kind == "web_search_call" && (!action.Present() || action.Is("search")) {
			d.searches++ // Opening a page is free.
		}
		if id := l.callID.Text(); id != "" {
			if d.tools == nil {
				d.tools = map[string]string{}
			}
			d.tools[id] = cmp.Or(l.name.Text(), strings.TrimSuffix(kind, "_call"))
		}
		if d.hasInput {
			d.send()
		}
	}
}

func (d *decoder) input(at time.Time) { d.next.start, d.hasInput = at, true }

func (d *decoder) send() {
	d.abandon()
	d.sent = new(d.next)
	d.next, d.hasInput = request{}, false
}

// abandon gives up on a request whose usage never came. What preceded it still precedes the next.
func (d *decoder) abandon() {
	if d.sent != nil {
		d.next.events |= d.sent.events
		d.next.results = append(d.sent.results, d.next.results...)
		d.next.added = slices.Concat(d.sent.added, d.answer, d.next.added)
		d.sent, d.searches, d.answer = nil, 0, nil
	}
}

func (d *decoder) event(l *line, at time.Time) error {
	switch string(l.subtype.Bytes()) {
	case "task_started", "turn_started":
		d.beginTurn(l.turnID.Text())
		d.recorded, d.hasTurns = false, true
		d.abandon()
		d.input(at)
	case "thread_name_updated":
		d.env.Library.SetTitle(cmp.Or(l.threadID.Text(), d.id), l.name.Text(), prompt.Chosen)
	case "user_message":
		if !d.inherits(l, at) {
			d.env.Library.SetTitle(d.id, agentlog.Typed(l.message), prompt.FirstPrompt)
		}
		d.abandon()
		d.input(at)
		if d.role == llm.Main {
			d.next.events |= llm.PromptTyped
		}
	case "item_completed": // Recent versions log the user's message so.
		if d.role == llm.Main && l.item.Get("type").Is("UserMessage") {
			d.next.events |= llm.PromptTyped
		}
	case "error", "stream_error":
		d.next.events |= agentlog.Failure(l.message, l.errorInfo)
		d.refused(l, at)
	case "task_complete", "turn_complete": // Until then, the counts may be yet to come.
		d.silence.Replied = d.silence.Replied || (d.sent != nil && !d.replaying)
		d.refused(l, at)
	case "context_compacted":
		d.next.events |= llm.Compacted
	case "thread_rolled_back":
		d.next.events |= llm.Rewound
	case "thread_settings_applied":
		switch d.tier = l.settings.Get("service_tier").Text(); d.tier {
		case "default", "auto":
			d.tier = ""
		case "fast":
			d.tier = "priority"
		}
	case "token_count":
		if !d.inherits(l, at) {
			d.meter.read(l.limits, at)
		}
		defer d.meter.revise(d.env)
		return d.tokenCount(l, at)
	}
	return nil
}

func (d *decoder) usageRecord(l *line, at time.Time) error {
	usage, err := readUsage("payload.usage", l.usage)
	if err != nil || usage.Prompt()+usage.Output == 0 {
		return err
	}
	d.recorded = true
	id := llm.ID{Kind: llm.ResponseID, Value: l.responseID.Text()}
	if id.Value == "" {
		id = agentlog.Fingerprint("codex", d.id, l.timestamp.Text(), agentlog.Counts(usage))
	}
	d.emit(l, at, id, usage)
	return nil
}

func (d *decoder) tokenCount(l *line, at time.Time) error {
	if !l.info.Present() {
		return nil
	}
	usage, err := readUsage("payload.info.last_token_usage", l.info.Get("last_token_usage"))
	if err != nil {
		return err
	}
	// A total can pass any limit that suits one request, so it is only compared.
	running := l.info.Get("total_token_usage")
	total := running.Get("input_tokens").Text() + " " + running.Get("output_tokens").Text()
	if !running.Present() {
		total = l.timestamp.Text()
	}
	// A fork that does not replay can still open with its parent's last count.
	repeated := total == d.total || d.forked && d.total == "" && d.sent == nil
	d.total = total
	if repeated || d.recorded || usage.Prompt()+usage.Output == 0 {
		return nil
	}
	owner := d.id
	if d.inherits(l, at) {
		owner = d.forkedFrom // The id must be the one that the call has in its own thread.
	}
	d.emit(l, at, agentlog.Fingerprint("codex", cmp.Or(d.turn, owner), total, agentlog.Counts(usage)), usage)
	return nil
}

func (d *decoder) emit(l *line, at time.Time, id llm.ID, usage llm.Usage) {
	if d.sent == nil {
		d.send()
	}
	sent := d.sent
	content := d.content(sent, l)
	d.sent, d.silence.Counted = nil, true
	usage.WebSearches, d.searches = d.searches, 0
	if d.inherits(l, at) {
		d.forkPoint, d.forkPrompt = id.Value, usage.Prompt()
		return
	}
	call := &llm.Call{
		IDs: []llm.ID{id}, Source: d.env.At, Start: cmp.Or(sent.start, at), End: at,
		Provider: cmp.Or(d.provider, "openai"), Model: cmp.Or(l.model.Text(), d.model), Service: llm.Service{Tier: d.tier},
		Conversation: d.id, Role: d.role, Agent: agentName, AgentVersion: d.version, Project: d.project,
		Usage: usage, Events: sent.events, ToolResults: sent.results, Content: content,
		Settings: agentlog.Settings(llm.Setting{Name: "effort", Value: d.effort}, llm.Setting{Name: "service_tier", Value: d.tier}),
	}
	// A fork drops its parent's reasoning. One that is shorter by more than a tenth took only a part of the history.
	if 10*usage.Prompt() >= 9*d.forkPrompt {
		call.Parent = d.forkPoint
	}
	d.forkPoint = ""
	agentlog.DoubtZeros(call)
	d.meter.attach(call)
	d.env.Call(call)
}
