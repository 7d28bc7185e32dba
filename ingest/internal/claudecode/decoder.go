package claudecode

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

type decoder struct {
	env      *format.Env
	line     *line
	threads  map[string]*thread // by agent; the main thread has ""
	ancestry *ancestry
	requests requestLog
	silence  agentlog.Silence
	// deliver takes each call, and whether the log shows the end of its response.
	deliver func(call *llm.Call, finished bool)
	// responses counts a transcript's requests, and placeholders those whose output count seems to be one.
	responses, placeholders int
}

// A thread is a session's main conversation or one of its subagents.
type thread struct {
	agent string
	// call is the latest request. One response spans a line per content block, and only the
	// last line may have the real output count, so the call is held until the next one begins.
	call    *llm.Call
	bill    api.Bill
	emitted bool
	// finished is true once the response has a stop reason, and so its last output count.
	finished bool
	// unstopped is true while its stop reason is null.
	unstopped bool
	// fallbacks holds the response's messages that tell of a refused attempt.
	fallbacks []rawjson.Value
	// prompted is true once a prompt has been offered as the thread's title.
	prompted bool
	// streamedID names the response whose events a stream is giving.
	streamedID string
	// These are copies of the latest request's fields, kept to spare work when they repeat.
	messageID, session, cwd, version string
	usage                            []byte

	// The rest has been gathered for the next request.
	start     time.Time
	events    llm.Events
	toolNames []toolName
	results   []llm.ToolResult
	refusals  []llm.LimitReading
	content   content
}

type toolName struct {
	id   uint64
	name string
}

func newDecoder(env *format.Env) *decoder {
	d := &decoder{
		env: env, line: newLine(env.Content), threads: map[string]*thread{}, ancestry: spareAncestries.Get().(*ancestry),
	}
	d.deliver = func(call *llm.Call, _ bool) { env.Call(call) }
	return d
}

func (d *decoder) Decode(s *rawjson.Scanner) error {
	record, l := rawjson.Value(s.Rest()), d.line
	l.scan(s)
	if s.Err() != nil {
		return s.Err()
	}
	if l.isForeign() {
		return format.ErrForeign
	}
	if bytes.HasPrefix(l.kind, []byte(`"api-request`)) {
		return d.requests.decode(d.env.Library, l, record, d.env.At.Offset)
	}

	parent := d.parent(l)
	d.entitle(parent.thread, l)
	responded, err := d.read(parent.thread, l, parent.messageID, record)
	if responded {
		parent.messageID = parent.thread.messageID
	}
	if l.uuid.Present() {
		d.ancestry.add(l.uuid, parent)
	}
	return err
}

// read takes a line of a thread, and reports whether it was part of a response.
func (d *decoder) read(t *thread, l *line, parentID string, record rawjson.Value) (responded bool, err error) {
	switch {
	case l.kind.Is("assistant") && !l.model.Is("<synthetic>"):
		d.silence.Replied = true
		if l.usage.Present() {
			err = d.response(t, l, parentID, record)
			responded = err == nil
		}
	case l.kind.Is("user") || l.subtype.Is("api_error"):
		// A request leaves when the line that it answers is written, or when it is tried again.
		t.start, _ = format.Time(l.timestamp)
		t.addResults(l)
	}
	t.events |= l.events | l.sideEvents()
	if l.quota != nil {
		t.addRefusal(l)
	}
	if d.env.Content {
		t.content.add(d.env, l, record)
	}
	return responded, err
}

func (d *decoder) thread(agent string) *thread {
	t := d.threads[agent]
	if t == nil {
		t = &thread{agent: agent}
		d.threads[agent] = t
	}
	return t
}

// parent returns the line's thread and the nearest request above it.
func (d *decoder) parent(l *line) ancestor {
	link := l.parent
	if !link.Present() {
		link = l.logicalParent
	}
	parent, known := d.ancestry.find(link)
	var agent []byte
	switch {
	case !l.sidechain.True():
	case l.agent.Present():
		agent = l.agent.Bytes()
	case known && parent.thread.agent != "":
		return parent
	default:
		agent = l.uuid.Bytes() // Early versions gave a subagent no id, so its first line names it.
	}
	if known && parent.thread.agent == string(agent) {
		return parent
	}
	t := d.thread(string(agent))
	if !known {
		parent.messageID = t.messageID
	}
	parent.thread = t
	return parent
}

func (t *thread) addResults(l *line) {
	for _, block := range l.blocks {
		size, loadsTools := measure(block.result)
		if loadsTools {
			t.events |= llm.ToolSearched
		}
		id := xxh3.Hash(block.id)
		if i := slices.IndexFunc(t.toolNames, func(tool toolName) bool { return tool.id == id }); i >= 0 {
			t.results = append(t.results, llm.ToolResult{Tool: t.toolNames[i].name, Bytes: size})
			if t.toolNames[i].name == skillTool {
				t.events |= llm.SkillLoaded
			}
		}
	}
}

// response reads one line of a response.
func (d *decoder) response(t *thread, l *line, parentID string, record rawjson.Value) error {
	written, err := format.Time(l.timestamp)
	if err != nil {
		return fmt.Errorf("timestamp: %w", err)
	}
	continues := t.call != nil && l.messageID.Is(t.messageID)
	bill := &t.bill
	if !continues || !bytes.Equal(l.usage, t.usage) {
		if l.billErr != nil {
			return fmt.Errorf("message.%w", l.billErr)
		}
		bill = l.bill
		if bill.Usage.Prompt()+bill.Usage.Output == 0 {
			return nil
		}
		t.usage = append(t.usage[:0], l.usage...)
	}
	if continues {
		t.reopen()
	} else {
		d.emit(t)
		d.responses++
		if t.seemsPlaceholder() {
			d.placeholders++
		}
		d.begin(t, l, parentID, written, record)
		t.bill.Usage.Output, t.emitted, t.finished, d.silence.Counted = 0, false, false, true
		t.fallbacks = nil
	}
	if l.fallsBack { // The usage that lists the refused attempt may come on a later line.
		t.fallbacks = append(t.fallbacks, bytes.Clone(l.message))
	}
	if bill.Usage.Output >= t.bill.Usage.Output {
		t.bill = *bill
		for _, message := range t.fallbacks {
			t.bill.AddRefusals(message)
		}
		t.bill.AddRefusals(l.message)
	}
	t.finished = t.finished || l.stopReason.Present()
	t.unstopped = l.stopReason != nil && !t.finished
	t.call.End = written
	if d.env.Content {
		t.call.Content = t.content.withAnswer(d.env, t.call.Content, l.allBlocks)
	}
	if l.diagnostics.Present() {
		t.call.Diagnosis = cmp.Or(api.ClaudeDiagnosis(l.diagnostics), t.call.Diagnosis)
	}
	for _, block := range l.blocks {
		if block.name != nil {
			t.toolNames = append(t.toolNames, toolName{xxh3.Hash(block.id), block.name.Text()})
		}
	}
	return nil
}

// reopen lets the latest request be revised. A call that has been handed on must not change.
func (t *thread) reopen() {
	if t.emitted {
		t.call, t.emitted = new(*t.call), false
	}
}

// seemsPlaceholder reports whether the latest request has the output count of its stream's first
// event. That is a few tokens, and the shortest tool call takes more than maxPlaceholder.
func (t *thread) seemsPlaceholder() bool {
	const maxPlaceholder = 30
	return t.unstopped && t.bill.Usage.Output <= maxPlaceholder
}

// begin makes a new request the thread's latest.
func (d *decoder) begin(t *thread, l *line, parentID string, written time.Time, record rawjson.Value) {
	previous := t.call
	if previous == nil {
		previous = &llm.Call{}
	} else if !l.version.Is(t.version) && l.version.Present() || !l.session.Is(t.session) {
		t.events |= llm.Resumed
	}
	if parentID != t.messageID && t.call != nil {
		t.events |= llm.Rewound
	}
	t.messageID = l.messageID.Text()
	call := &llm.Call{
		IDs:    format.IDs(llm.ID{Kind: llm.RequestID, Value: l.requestID.Text()}, llm.ID{Kind: llm.ResponseID, Value: t.messageID}),
		Source: d.env.At, Start: t.start, Agent: agentName, Parent: parentID,
		Model: previous.Model, Provider: previous.Provider, Project: previous.Project, Conversation: previous.Conversation,
		Events: t.events, ToolResults: t.results, Labels: d.env.Labels(format.Attributes(record)),
	}
	if len(call.IDs) == 0 {
		call.IDs = append(call.IDs, llm.ID{Kind: llm.RecordID, Value: cmp.Or(l.uuid.Text(), format.Digest(record))})
	}
	if call.Start.IsZero() || call.Start.Before(previous.Start) {
		call.Start = written
	}
	if !l.model.Is(call.Model) {
		call.Model = l.model.Text()
		call.Provider = providerOf(call.Model, t.messageID)
	}
	if !l.cwd.Is(t.cwd) && call.Project == "" {
		t.cwd = l.cwd.Text() // The first names the project; later ones follow the shell around.
		call.Project = agentlog.Project(t.cwd)
	}
	if !l.session.Is(t.session) || call.Conversation == "" {
		t.session = l.session.Text()
		call.Conversation = t.conversation(t.session)
	}
	if !l.version.Is(t.version) {
		t.version = l.version.Text()
	}
	call.AgentVersion = t.version
	if t.agent != "" {
		call.Role = llm.Subagent
	}
	if l.effort.Present() {
		call.Settings = []llm.Setting{{Name: "effort", Value: l.effort.Text()}}
	}
	call.Content = agentlog.Content(t.content.take(), nil)
	call.Limits, t.refusals = t.refusals, nil
	d.requests.describe(call, l.requestRef, d.env.Library)
	t.call, t.start, t.events, t.results, t.toolNames = call, time.Time{}, 0, nil, t.toolNames[:0]
}

// providerOf tells the clouds apart by the ids that they give to messages.
func providerOf(model, messageID string) string {
	switch {
	case strings.HasPrefix(messageID, "msg_bdrk_"):
		return "bedrock"
	case strings.HasPrefix(messageID, "msg_vrtx_"):
		return "vertex"
	default:
		return api.ProviderOf(model)
	}
}

func (d *decoder) emit(t *thread) {
	if t.call == nil || t.emitted {
		return
	}
	t.emitted = true
	t.bill.Apply(t.call)
	asides := t.bill.AsideCalls(t.call)
	d.deliver(t.call, t.finished)
	for _, aside := range asides {
		d.deliver(aside, true)
	}
}

func (d *decoder) emitAll() {
	for _, agent := range slices.Sorted(maps.Keys(d.threads)) {
		d.emit(d.threads[agent])
	}
}

// Release implements [format.Releaser].
func (d *decoder) Release() {
	d.ancestry.release()
	d.line.release()
	d.ancestry, d.line = nil, nil
}

const placeholderNote = "Some Claude Code transcripts have only a placeholder for many output counts, so their " +
	"output and cost are too low; misses are not affected. Claude Code's telemetry and `cachescope record` give " +
	"the true counts."

func (d *decoder) Flush() {
	d.emitAll()
	d.silence.Report(d.env, agentName)
	placeholders := d.placeholders
	for _, t := range d.threads {
		if t.seemsPlaceholder() {
			placeholders++
		}
	}
	// One may be a response that is under way, and one in ten may have been interrupted.
	if placeholders > 1 && 10*placeholders > d.responses {
		d.env.Note(placeholderNote)
	}
}
