package claudecode

import (
	"sync"

	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/ingest/internal/prompt"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// A line is what has been read of a transcript's record. But for its repeats, it refers to the record's bytes.
type line struct {
	members
	// blocks holds the message's tool calls and results. allBlocks has the others too, if keepsAll is true.
	blocks, allBlocks []block
	keepsAll          bool
	repeats           repeats
}

// members are the parts of a line that are cleared for the next.
type members struct {
	kind, subtype                 rawjson.Value
	uuid, parent, logicalParent   rawjson.Value
	session, agent, sidechain     rawjson.Value
	timestamp, cwd, version       rawjson.Value
	requestID, requestRef, effort rawjson.Value
	compactSummary, meta          rawjson.Value
	apiError, failure, quota      rawjson.Value
	// title is in a record that names the session.
	title rawjson.Value
	// A stream names its session and a subagent's tool call so.
	streamSession, toolUse rawjson.Value
	// linked is true if the record has one of the members by which a transcript's lines refer to others.
	linked bool
	// The other agents' logs, and programs' own, have members that a transcript lacks.
	hasOtherCounts, hasOtherShape bool

	// These come from the record's message.
	message, messageID, model      rawjson.Value
	usage, diagnostics, stopReason rawjson.Value
	// bill is what usage says, unless there is an error.
	bill    *api.Bill
	billErr error
	// text is the content if that is no list.
	text rawjson.Value
	// events are those of a hook, and said those that the message's texts show if they are the user's.
	events, said llm.Events
	// fallsBack is true if a block says that another model took over after a refusal.
	fallsBack bool
}

// spareLines keep their reader of usage objects, so that a short file need not make a template again.
var spareLines = sync.Pool{New: func() any { return new(line) }}

func newLine(keepsAll bool) *line {
	l := spareLines.Get().(*line)
	l.keepsAll = keepsAll
	return l
}

func (l *line) release() {
	*l = line{repeats: repeats{usage: l.repeats.usage}} // The rest would keep a reader's buffer alive.
	spareLines.Put(l)
}

// A block is a part of a message. A tool call has an id and a name, and its result has the id alone.
type block struct {
	kind, id, name, result rawjson.Value
	// text is the block's text, thinking or input.
	text, signature rawjson.Value
}

// scan reads a record in one pass. Most of its bytes are tool output, which is only stepped over.
func (l *line) scan(s *rawjson.Scanner) {
	l.members, l.blocks, l.allBlocks = members{}, l.blocks[:0], l.allBlocks[:0]
	for key := range s.Members {
		switch string(key) {
		case "userType":
			l.skipClient(s)
		case "type":
			l.kind = s.Value()
		case "subtype":
			l.subtype = s.Value()
		case "uuid":
			l.uuid = s.Value()
		case "parentUuid":
			l.parent, l.linked = s.Value(), true
		case "leafUuid", "isSnapshotUpdate":
			l.linked = true
		case "logicalParentUuid":
			l.logicalParent = s.Value()
		case "sessionId":
			l.session = s.Value()
		case "agentId", "agent_id":
			l.agent = s.Value()
		case "isSidechain":
			l.sidechain, l.linked = s.Value(), true
		case "session_id":
			l.streamSession = s.Value()
		case "parent_tool_use_id":
			l.toolUse = s.Value()
		case "usage", "tokens", "payload", "say", "thread_id":
			l.hasOtherCounts = true
		case "usageMetadata", "systemPayload":
			l.hasOtherShape = true
		case "timestamp":
			l.timestamp = s.Value()
		case "aiTitle", "customTitle":
			l.title = s.Value()
		case "cwd":
			l.cwd = s.Value()
		case "version":
			l.version = s.Value()
		case "requestId", "request_id":
			l.requestID = s.Value()
		case "requestRef":
			l.requestRef = s.Value()
		case "effort":
			l.effort = s.Value()
		case "isCompactSummary":
			l.compactSummary = s.Value()
		case "isMeta", "isSynthetic":
			l.meta = s.Value()
		case "quotaLimits":
			l.quota = s.Value()
		case "isApiErrorMessage":
			l.apiError = s.Value()
		case "error":
			l.failure = s.Value()
		case "message":
			rest, start := s.Rest(), s.Offset()
			l.scanMessage(s)
			l.message = rest[:s.Offset()-start]
		case "toolUseResult":
			l.skipToolRecord(s)
		case "attachment", "data":
			for key := range s.Members {
				if string(key) == "hookName" && s.Value().Is("SessionStart:resume") {
					l.events |= llm.Resumed
				}
			}
		}
	}
}

// isForeign reports whether the record cannot be a transcript's. One of an unknown type can.
func (l *line) isForeign() bool {
	switch {
	case l.kind.Kind() != rawjson.String, l.kind.Is("message"), l.hasOtherShape:
		return true
	case l.streamSession != nil && l.session == nil && !l.linked:
		return true
	case l.kind.Is("assistant"):
		return l.usage == nil && l.hasOtherCounts
	default:
		return l.usage != nil || (l.hasOtherCounts && !l.linked)
	}
}

func (l *line) scanMessage(s *rawjson.Scanner) {
	for key := range s.Members {
		switch string(key) {
		case "id":
			l.messageID = s.Value()
		case "model":
			l.model = s.Value()
		case "usage":
			l.usage, l.bill, l.billErr = l.repeats.usage.Read(s)
		case "stop_reason":
			l.stopReason = s.Value()
		case "parts":
			l.hasOtherShape = true
		case "diagnostics":
			l.diagnostics = s.Value()
		case "content":
			if s.Kind() == rawjson.Array {
				for range s.Elements {
					l.scanBlock(s)
				}
			} else {
				l.text = s.Value()
				l.said |= eventsOfText(l.text)
			}
		}
	}
}

func (l *line) scanBlock(s *rawjson.Scanner) {
	var block block
	for key := range s.Members {
		switch string(key) {
		case "id", "tool_use_id":
			block.id = s.Value()
		case "type":
			block.kind = s.Value()
			l.fallsBack = block.kind.Is("fallback") || l.fallsBack
		case "text":
			block.text = s.Value()
			l.said |= eventsOfText(block.text)
		case "thinking", "input":
			block.text = s.Value()
		case "signature", "data":
			block.signature = s.Value()
		case "name":
			block.name = s.Value()
		case "content":
			block.result = s.Value()
		}
	}
	if block.id != nil {
		l.blocks = append(l.blocks, block)
	}
	if l.keepsAll {
		l.allBlocks = append(l.allBlocks, block)
	}
}

// measure returns the size of a tool result, and whether it loads tools.
func measure(result rawjson.Value) (size int64, loadsTools bool) {
	if result.Kind() != rawjson.Array {
		return int64(len(result)), false
	}
	for block := range result.Elements {
		switch kind := block.Get("type"); {
		case kind.Is("image"), kind.Is("document"):
			size += prompt.MediaBytes
		default:
			size += int64(len(block))
			loadsTools = loadsTools || kind.Is("tool_reference")
		}
	}
	return size, loadsTools
}
