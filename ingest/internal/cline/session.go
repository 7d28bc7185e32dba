package cline

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// Session is the format of the SESSION.messages.json that Cline's CLI and SDK write.
var Session = format.Format{
	Name:  "cline-session",
	Title: Task.Title,
	Places: func(m format.Machine) []string {
		return []string{cmp.Or(m.Getenv("CLINE_SESSION_DATA_DIR"), filepath.Join(dataFolder(m), "sessions"))}
	},
	Attachment: isBesideSession,
	Match:      isSession,
	NewDecoder: func(env *format.Env) format.Decoder {
		return format.DecodeFunc(func(record rawjson.Value) error {
			if !isSession(record) {
				return format.ErrForeign
			}
			readSession(env, record)
			return nil
		})
	},
}

// isBesideSession reports whether a file is a session's manifest or log of hooks, which repeat its counts.
func isBesideSession(path string) bool {
	const suffix = ".messages.json"
	folder, name := filepath.Split(path)
	id := filepath.Base(folder)
	if strings.HasSuffix(name, suffix) || (!strings.HasPrefix(name, id+".") && name != "hooks.jsonl") {
		return false
	}
	_, err := os.Stat(filepath.Join(folder, id+suffix))
	return err == nil
}

func isSession(record rawjson.Value) bool {
	return record.Get("updated_at").Present() && record.Get("sessionId").Present() &&
		record.Get("version").Kind() == rawjson.Number && record.Get("messages").Kind() == rawjson.Array
}

type session struct {
	env *format.Env
	// template holds what all its calls share.
	template llm.Call
	// uncounted is true after a reply without counts. Some versions put a turn's sum on its last reply.
	uncounted bool
	start     time.Time
	silence   agentlog.Silence
}

func readSession(env *format.Env, record rawjson.Value) {
	id := record.Get("sessionId").Text()
	manifest := (&folder{file: env.At.File, maxBytes: env.MaxRecordBytes}).read(filepath.Base(id) + ".json")
	s := session{env: env, template: llm.Call{
		Source: env.At, Conversation: id, Agent: clineName, Project: agentlog.Project(manifest.Get("cwd").Text()),
	}}
	if agent := record.Get("agent"); agent.Present() && !agent.Is("lead") {
		s.template.Conversation, s.template.Role = id+"/"+filepath.Base(env.At.File), llm.Subagent
	}
	// A session taken over from another agent begins with copies of that agent's requests.
	imported, _ := format.Time(manifest.Get("metadata", "importedFrom", "importedAt"))
	for message := range record.Get("messages").Elements {
		at, err := format.Time(message.Get("ts"))
		switch {
		case err != nil:
			err = fmt.Errorf("ts: %w", err)
		case at.Before(imported), message.Get("metadata", "displayOnly").True():
		case message.Get("role").Is("assistant"):
			err = s.reply(message, at)
		default:
			s.start = at
		}
		if err != nil {
			env.Bad(env.At, fmt.Errorf("messages[%d].%w", s.template.Source.Index, err))
		}
		s.template.Source.Index++
	}
	s.silence.Report(env, clineName)
}

func (s *session) reply(message rawjson.Value, at time.Time) error {
	metrics, counters := message.Get("metrics"), agentlog.Counters{Path: "metrics"}
	usage := llm.Usage{
		Input:      counters.Get(metrics, "inputTokens", llm.InputCount),
		CacheRead:  counters.Get(metrics, "cacheReadTokens", llm.ReadCount),
		CacheWrite: counters.Get(metrics, "cacheWriteTokens", llm.WriteCount),
		Output:     counters.Get(metrics, "outputTokens", llm.OutputCount),
	}
	s.silence.Replied = true
	usage.Missing = counters.Missing
	if counters.Err != nil || usage.Prompt()+usage.Output == 0 {
		s.uncounted = s.uncounted || !metrics.Present()
		return counters.Err
	}
	agentlog.SeparateCached(&usage)
	call := s.template
	call.IDs = []llm.ID{agentlog.Fingerprint("cline", message.Get("id").Text(), at.String())}
	call.Start, call.End, call.Usage = cmp.Or(s.start, at), at, usage
	model{message.Get("modelInfo", "provider").Text(), message.Get("modelInfo", "id").Text()}.describe(&call)
	if s.uncounted {
		agentlog.MarkTotal(&call, "Newer versions count each request.")
	}
	agentlog.DoubtZeros(&call)
	s.start, s.uncounted, s.silence.Counted = time.Time{}, false, true
	s.env.Call(&call)
	return nil
}
