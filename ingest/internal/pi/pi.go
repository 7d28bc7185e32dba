// Package pi reads the sessions of pi, and of OpenClaw, which is built on it. A session is a tree
// of entries, each naming its parent.
package pi

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/ingest/internal/prompt"
	"github.com/cachescope/cachescope/internal/text/lazy"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// Format is the format of both clients' session files.
var Format = format.Format{
	Name:  "pi",
	Title: "pi and OpenClaw sessions",
	Places: func(m format.Machine) []string {
		home := cmp.Or(m.Getenv("PI_CODING_AGENT_DIR"), filepath.Join(m.Home, ".pi", "agent"))
		sessions := cmp.Or(m.Getenv("PI_CODING_AGENT_SESSION_DIR"), filepath.Join(home, "sessions"))
		return append([]string{sessions}, openClawPlaces(m, "sessions")...)
	},
	Match: match,
	NewDecoder: func(env *format.Env) format.Decoder {
		return &decoder{env: env, openClaw: openClawPath().MatchString(filepath.ToSlash(env.At.File)), tips: map[string]tip{}}
	},
}

var openClawPath = lazy.Regexp(`(^|/)agents/[^/]+/sessions/[^/]+$|/\.(openclaw|clawdbot|moltbot)/`)

// otherEvent matches the events of `pi --mode json` that hold no counts, or repeat those of a message_end.
var otherEvent = lazy.Regexp(
	`^(agent|turn|message|tool_execution|bash_execution|(auto_)?compaction|auto_retry|summarization_retry|queue)_|` +
		`^(entry_appended|session_info_changed|thinking_level_changed|extension_error)$`)

func openClawPlaces(m format.Machine, pattern string) []string {
	homes := []string{m.Getenv("OPENCLAW_STATE_DIR")}
	if homes[0] == "" {
		homes = []string{filepath.Join(m.Home, ".openclaw"), filepath.Join(m.Home, ".clawdbot"), filepath.Join(m.Home, ".moltbot")}
	}
	var places []string
	for _, home := range homes {
		places = append(places, agentlog.Glob(home, "agents/*/"+pattern)...)
	}
	return places
}

func match(record rawjson.Value) bool {
	switch kind := record.Get("type"); {
	case kind.Is("session"):
		return record.Get("id").Present() && record.Get("cwd").Present() && record.Get("timestamp").Present()
	case kind.Is("message"):
		return record.Get("message", "api").Present() && record.Get("message", "usage", "cacheRead").Present()
	default:
		return false
	}
}

// An entry holds the members of a record, and of its message, that are read.
type entry struct {
	kind, id, parent, timestamp, cwd, thinking, custom rawjson.Value
	role, start, provider, model, responseID, usage    rawjson.Value
	responseModel, stopReason, tool, content           rawjson.Value
	toolCallID, summary, output, excluded              rawjson.Value
	failure, name                                      rawjson.Value
}

func (e *entry) scan(s *rawjson.Scanner) {
	for key := range s.Members {
		switch string(key) {
		case "type":
			e.kind = s.Value()
		case "id":
			e.id = s.Value()
		case "parentId":
			e.parent = s.Value()
		case "timestamp":
			e.timestamp = s.Value()
		case "cwd":
			e.cwd = s.Value()
		case "name":
			e.name = s.Value()
		case "thinkingLevel":
			e.thinking = s.Value()
		case "customType":
			e.custom = s.Value()
		case "message":
			for key := range s.Members {
				e.scanMessage(key, s)
			}
		default:
			e.scanMessage(key, s) // An entry that was billed by itself has these at its top.
		}
	}
}

func (e *entry) scanMessage(key []byte, s *rawjson.Scanner) {
	switch string(key) {
	case "role":
		e.role = s.Value()
	case "timestamp":
		e.start = s.Value()
	case "provider":
		e.provider = s.Value()
	case "model", "modelId":
		e.model = s.Value()
	case "responseModel":
		e.responseModel = s.Value()
	case "responseId":
		e.responseID = s.Value()
	case "usage":
		e.usage = s.Value()
	case "stopReason":
		e.stopReason = s.Value()
	case "errorMessage":
		e.failure = s.Value()
	case "toolName":
		e.tool = s.Value()
	case "toolCallId":
		e.toolCallID = s.Value()
	case "summary":
		e.summary = s.Value()
	case "output":
		e.output = s.Value()
	case "excludeFromContext":
		e.excluded = s.Value()
	case "content":
		e.content = s.Value()
	}
}

// A tip is the state of the branch that ends at an entry.
type tip struct {
	provider, model, thinking string
	// call is the id of the branch's latest call, which the events and results follow.
	call    string
	events  llm.Events
	results []llm.ToolResult
	added   []llm.Piece
}

type decoder struct {
	env                   *format.Env
	openClaw              bool
	conversation, project string
	tips                  map[string]tip
	last                  tip
	lastCall              string
	silence               agentlog.Silence
	lifetimes             lifetimes
	// calls holds the tool calls of the latest answer, by id.
	calls map[string]llm.Piece
}

func (d *decoder) Flush() { d.silence.Report(d.env, "pi or OpenClaw") }

func (d *decoder) Decode(s *rawjson.Scanner) error {
	var e entry
	e.scan(s)
	if s.Err() != nil {
		return s.Err()
	}
	// The first version of the format has no ids, and no branches.
	t, ok := d.tips[e.parent.Text()]
	if !ok {
		t = d.last
	}
	var err error
	switch string(e.kind.Bytes()) {
	case "session":
		d.conversation, d.project, d.lastCall = e.id.Text(), agentlog.Project(e.cwd.Text()), ""
		clear(d.tips)
		d.lifetimes = lifetimes{}
		t = tip{provider: e.provider.Text(), model: e.model.Text(), thinking: e.thinking.Text()}
	case "message", "message_end": // The second is an event of `pi --mode json`.
		switch {
		case !e.role.Present() || !e.timestamp.Present() && !e.start.Present():
			return format.ErrForeign
		case e.role.Is("assistant"):
			d.silence.Replied = d.silence.Replied || (!e.stopReason.Is("error") && !e.stopReason.Is("aborted"))
			err = d.bill(&e, &t, llm.Main)
			if e.stopReason.Is("error") {
				t.events |= agentlog.Failure(e.failure)
			}
		case e.role.Is("user"):
			d.env.Library.SetTitle(d.conversation, agentlog.Typed(e.content), prompt.FirstPrompt)
			t.events |= llm.PromptTyped
		case e.role.Is("toolResult"):
			t.results = append(slices.Clip(t.results), llm.ToolResult{Tool: e.tool.Text(), Bytes: agentlog.Size(e.content)})
			err = d.bill(&e, &t, llm.Side)
		}
	case "session_info":
		d.env.Library.SetTitle(d.conversation, e.name.Text(), prompt.Chosen)
	case "model_change":
		t.provider, t.model = e.provider.Text(), e.model.Text()
	case "thinking_level_change":
		t.thinking = e.thinking.Text()
	case "compaction":
		err = d.bill(&e, &t, llm.Side)
		t.events |= llm.Compacted
	case "compaction_end", "auto_compaction_end":
		t.events |= llm.Compacted
	case "branch_summary":
		err = d.bill(&e, &t, llm.Side)
		t.events |= llm.Rewound
	case "usage":
		err = d.bill(&e, &t, llm.Side)
	case "custom":
		d.openClaw = d.openClaw || e.custom.Is("model-snapshot")
	default:
		isEntry := e.kind.Present() && (e.parent != nil || e.id.Present()) && (e.usage == nil || e.parent != nil)
		if !isEntry && !otherEvent().Match(e.kind.Bytes()) {
			return format.ErrForeign
		}
	}
	if d.env.Content {
		d.describe(&e, &t)
	}
	d.last = t
	if id := e.id.Text(); id != "" {
		d.tips[id] = t
	}
	return err
}

// bill emits the call that an entry was billed for, if any, and moves the tip past a main one.
func (d *decoder) bill(e *entry, t *tip, role llm.Role) error {
	usage, err := readUsage(e.usage)
	if err != nil || usage.Prompt()+usage.Output == 0 {
		return err
	}
	start, err := format.Time(e.start)
	if err != nil {
		return fmt.Errorf("message.timestamp: %w", err)
	}
	end, err := format.Time(e.timestamp)
	if err != nil {
		return fmt.Errorf("timestamp: %w", err)
	}
	// An entry's own id is short enough to collide, and is made up when an old file is upgraded.
	id := agentlog.Fingerprint("pi", e.start.Text(), e.timestamp.Text(), agentlog.Counts(usage))
	provider, model := cmp.Or(e.provider.Text(), t.provider), cmp.Or(e.model.Text(), t.model)
	call := &llm.Call{
		IDs:    format.IDs(llm.ID{Kind: llm.ResponseID, Value: e.responseID.Text()}, id),
		Source: d.env.At, Start: cmp.Or(start, end), End: end,
		Provider: agentlog.Provider(provider), Model: model, Usage: usage, Billed: billed(e.usage.Get("cost")),
		Conversation: d.conversation, Role: role, Agent: "pi", Project: d.project,
	}
	if d.openClaw {
		call.Agent, call.Source.Format = "OpenClaw", "openclaw"
	}
	if answered := e.responseModel.Text(); answered != "" && call.Provider != "bedrock" {
		call.Model = answered // A router's choice. Only Bedrock's own id tells a regional price from a global one.
	}
	if e.role.Is("toolResult") {
		call.Provider, call.Model = "", ""
		agentlog.MarkTotal(call, "They were made by a tool, and the session does not name their model.")
	}
	if e.kind.Is("compaction") {
		call.Events = llm.Compacted | llm.Summarises
	}
	if role == llm.Main {
		call.Parent, call.Events, call.ToolResults = t.call, t.events, t.results
		call.Content = d.content(e, t)
		call.Settings = agentlog.Settings(llm.Setting{Name: "thinking", Value: t.thinking})
		if t.call != d.lastCall {
			call.Events |= llm.Rewound
		}
		*t = tip{provider: provider, model: model, thinking: t.thinking, call: id.Value}
		d.lastCall = id.Value
	}
	agentlog.DoubtZeros(call)
	d.silence.Counted = true
	for _, revised := range d.lifetimes.observe(call) {
		d.env.Call(revised)
	}
	d.env.Call(call)
	return nil
}

// billed returns a cost that the provider reported, and nil for pi's own estimate.
func billed(cost rawjson.Value) *llm.USD {
	if !cost.Get("totalFromProvider").True() {
		return nil
	}
	amount, err := format.Dollars(cost.Get("total").Text())
	if err != nil || amount < 0 {
		return nil
	}
	return &amount
}

func readUsage(tokens rawjson.Value) (llm.Usage, error) {
	counters := agentlog.Counters{Path: "usage"}
	usage := llm.Usage{
		Input:      counters.Get(tokens, "input", llm.InputCount),
		CacheRead:  counters.Get(tokens, "cacheRead", llm.ReadCount),
		CacheWrite: counters.Get(tokens, "cacheWrite", llm.WriteCount),
		Output:     counters.Get(tokens, "output", llm.OutputCount),
	}
	usage.CacheWriteLong = min(usage.CacheWrite, counters.Get(tokens, "cacheWrite1h", 0))
	usage.Missing = counters.Missing
	return usage, counters.Err
}
