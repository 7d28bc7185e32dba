package cline

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// Task is the format of a task's ui_messages.json: an array of what the chat view showed, with a
// message for each request whose text is JSON.
var Task = format.Format{
	Name:       "cline",
	Title:      "Cline, Roo Code and Kilo Code tasks",
	Places:     taskPlaces,
	Attachment: isBesideMessages,
	Match:      isMessage,
	NewDecoder: func(env *format.Env) format.Decoder {
		return &task{env: env, agent: agentAt(env.At.File), cacheApart: map[model]bool{}}
	},
}

func isMessage(record rawjson.Value) bool {
	kind := record.Get("type")
	return (kind.Is("say") || kind.Is("ask")) && record.Get(kind.Text()).Present() && record.Get("ts").Present()
}

const uncountedNote = "Roo Code and Kilo Code log no token counts for the requests that condense a task, nor where " +
	"the provider sent none, so the totals leave those out. The provider's usage export has them."

type task struct {
	env *format.Env
	// agent is empty while neither the file's path nor a request has told.
	agent, id string
	folder    *folder
	silence   agentlog.Silence

	// What the next request follows.
	model         model
	project       string
	mode, removed string
	events        llm.Events
	showsCache    bool
	// cacheApart holds the models whose input count has proved too small to include the cache.
	cacheApart map[model]bool
}

func (t *task) Flush() { t.silence.Report(t.env, cmp.Or(t.agent, clineName)) }

func (t *task) Decode(s *rawjson.Scanner) error {
	record := s.Value()
	if s.Err() != nil {
		return s.Err()
	}
	if !isMessage(record) {
		return format.ErrForeign
	}
	kind := record.Get(record.Get("type").Text()).Text()
	if t.id == "" || kind == "task" {
		t.id = cmp.Or(folderID(t.env.At.File), record.Get("ts").Text())
	}
	switch kind {
	case "api_req_started", "api_req_finished": // The first releases gave the counts a message of their own.
		return t.request(record, "")
	case "subagent_usage":
		return t.request(record, "Its subagents' requests are not logged.")
	case "deleted_api_reqs", "api_req_deleted": // Cline's name, and the forks'
		t.events |= llm.Rewound
		return t.request(record, "Restoring a checkpoint removes the later requests from the task.")
	case "condense_context", "sliding_window_truncation", "compaction":
		t.events |= llm.Compacted
		if record.Get("contextCondense", "cost").Present() {
			t.env.Note(uncountedNote)
		}
	case "resume_task", "resume_completed_task":
		t.events |= llm.Resumed
	case "completion_result":
		t.silence.Replied = true
	}
	return nil
}

// folderID returns the task's id, if the file lies where the agent put it.
func folderID(file string) string {
	if folder := filepath.Dir(file); filepath.Base(filepath.Dir(folder)) == "tasks" {
		return filepath.Base(folder)
	}
	return ""
}

// request reads a message with counts. Where those are a total, whySummed says why.
func (t *task) request(record rawjson.Value, whySummed string) error {
	start, err := format.Time(record.Get("ts"))
	if err != nil {
		return fmt.Errorf("ts: %w", err)
	}
	info, err := rawjson.Parse(record.Get("text").Bytes())
	if err != nil {
		return fmt.Errorf("text: want the request's counts as JSON: %w", err)
	}
	counters := agentlog.Counters{Path: "text"}
	usage := llm.Usage{
		Input:      counters.Get(info, "tokensIn", llm.InputCount),
		CacheRead:  counters.Get(info, "cacheReads", llm.ReadCount),
		CacheWrite: counters.Get(info, "cacheWrites", llm.WriteCount),
		Output:     counters.Get(info, "tokensOut", llm.OutputCount),
	}
	usage.Missing = counters.Missing
	if counters.Err != nil || usage.Prompt()+usage.Output == 0 {
		if info.Get("usageMissing").True() {
			t.env.Note(uncountedNote)
		}
		return counters.Err // It failed, or is under way.
	}
	t.identify(record, info, start)
	if t.agent == "" && info.Get("apiProtocol").Present() {
		t.agent = "Roo Code" // Only the forks log the protocol.
	}
	call := &llm.Call{
		IDs:    []llm.ID{agentlog.Fingerprint("cline", start.String(), whySummed)},
		Source: t.env.At, Start: start, Usage: t.disjoint(usage),
		Conversation: t.id, Agent: cmp.Or(t.agent, clineName), Project: t.project,
	}
	t.model.describe(call)
	if whySummed == "" {
		call.Events = t.eventsBefore(record)
	} else {
		agentlog.MarkTotal(call, whySummed)
	}
	agentlog.DoubtZeros(call)
	t.silence.Counted = true
	t.env.Call(call)
	return nil
}

// identify finds the request's model and project: in the message, in the prompt that it quotes, or
// in the files beside it.
func (t *task) identify(record, info rawjson.Value, start time.Time) {
	if t.folder == nil {
		t.folder = &folder{file: t.env.At.File, maxBytes: t.env.MaxRecordBytes}
	}
	quoted := readEnvironment(info.Get("request"))
	named := model{record.Get("modelInfo", "providerId").Text(), record.Get("modelInfo", "modelId").Text()}
	switch {
	case named.name != "":
		t.model = named
	case quoted.model != "":
		t.model = model{name: quoted.model}
	default:
		t.model = cmp.Or(t.folder.modelAt(start), t.model)
	}
	t.project = cmp.Or(t.project, quoted.project)
	if t.project == "" {
		t.project = t.folder.project()
	}
}

// disjoint applies the meaning that each agent gives its counts.
func (t *task) disjoint(usage llm.Usage) llm.Usage {
	// The forks count the whole prompt as input; before November 2025 they did not for Claude, which
	// shows in a task's first request. Cline does so only for a compatible server.
	if usage.CacheRead+usage.CacheWrite > usage.Input {
		t.cacheApart[t.model] = true
	}
	isFork := t.agent != "" && t.agent != clineName
	if (isFork || t.model.isCompatible()) && !t.cacheApart[t.model] {
		agentlog.SeparateCached(&usage)
	}
	// Both write zeros for a provider that reports no cache counts.
	t.showsCache = t.showsCache || usage.CacheRead+usage.CacheWrite > 0
	if !t.showsCache && (t.model.provider == "" || t.model.provider == "vscode-lm" || t.model.isCompatible()) {
		usage.Missing |= llm.ReadCount | llm.WriteCount
	}
	return usage
}

func (t *task) eventsBefore(record rawjson.Value) llm.Events {
	events := t.events
	mode := record.Get("modelInfo", "mode").Text()
	if t.mode != "" && mode != t.mode {
		events |= llm.ModeSwitched
	}
	var indexes []string
	for index := range record.Get("conversationHistoryDeletedRange").Elements {
		indexes = append(indexes, index.Text())
	}
	removed := strings.Join(indexes, " ")
	if removed != "" && removed != t.removed {
		events |= llm.Compacted
	}
	t.mode, t.removed, t.events = mode, removed, 0
	return events
}
