package opencode

import (
	"cmp"
	"fmt"
	"time"

	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// A message is what is kept of one of a session's messages, in either generation of the format.
type message struct {
	source                                  llm.Source
	id, session, project                    string
	provider, model, variant, agent, author string
	created, completed                      time.Time
	// summary marks the message that replaces the history.
	summary bool
	// usage leaves out reasoning, which its output may or may not hold; total may tell.
	usage            llm.Usage
	reasoning, total int64
	parts
}

// parts is what a message's parts say about later requests.
type parts struct {
	results []llm.ToolResult
	// cleared holds the times at which results were removed from the history.
	cleared []time.Time
	// written holds the pieces of the message itself, and returned those of its results.
	written, returned []llm.Piece
}

// scan reads the next value as a message: a row's data, a file, or an export's entry with its parts.
func (m *message) scan(env *format.Env, s *rawjson.Scanner) error {
	var err error
	for key := range s.Members {
		switch string(key) {
		case "info":
			err = cmp.Or(err, m.scan(env, s))
		case "id":
			m.id = s.Value().Text()
		case "sessionID":
			m.session = s.Value().Text()
		case "role", "type":
			m.author = s.Value().Text()
		case "providerID":
			m.provider = s.Value().Text()
		case "modelID":
			m.model = s.Value().Text()
		case "model":
			model := s.Value()
			m.provider, m.model = cmp.Or(m.provider, model.Get("providerID").Text()), cmp.Or(m.model, model.Get("id").Text())
			m.variant = cmp.Or(m.variant, model.Get("variant").Text())
		case "variant":
			m.variant = s.Value().Text()
		case "agent", "mode":
			m.agent = s.Value().Text()
		case "summary":
			m.summary = s.Value().True()
		case "path":
			m.project = agentlog.Project(s.Value().Get("cwd").Text())
		case "time":
			err = cmp.Or(err, m.readTimes(s.Value()))
		case "tokens":
			err = cmp.Or(err, m.readTokens(s.Value()))
		case "parts", "content":
			for range s.Elements {
				m.scanPart(env, s)
			}
		}
	}
	return cmp.Or(s.Err(), err)
}

func (m *message) readTimes(times rawjson.Value) (err error) {
	m.created, err = format.Time(times.Get("created"))
	if err != nil {
		return fmt.Errorf("time.created: %w", err)
	}
	m.completed, err = format.Time(times.Get("completed"))
	if err != nil {
		return fmt.Errorf("time.completed: %w", err)
	}
	return nil
}

func (m *message) readTokens(tokens rawjson.Value) error {
	counters := agentlog.Counters{Path: "tokens"}
	m.usage = llm.Usage{
		Input:      counters.Get(tokens, "input", llm.InputCount),
		CacheRead:  counters.Read("cache.read", tokens.Get("cache", "read"), llm.ReadCount),
		CacheWrite: counters.Read("cache.write", tokens.Get("cache", "write"), llm.WriteCount),
		Output:     counters.Get(tokens, "output", llm.OutputCount),
	}
	m.reasoning, m.total = counters.Get(tokens, "reasoning", 0), counters.Get(tokens, "total", 0)
	m.usage.Missing = counters.Missing
	return counters.Err
}

func (p *parts) scanPart(env *format.Env, s *rawjson.Scanner) {
	if env.Content {
		p.describe(env, s.Rest())
	}
	var result llm.ToolResult
	var isTool bool
	for key := range s.Members {
		switch string(key) {
		case "type":
			isTool = s.Value().Is("tool")
		case "tool", "name":
			result.Tool = s.Value().Text()
		case "state":
			for key := range s.Members {
				switch string(key) {
				case "output", "content", "error":
					result.Bytes += agentlog.Size(s.Value())
				case "time":
					if at, err := format.Time(s.Value().Get("compacted")); err == nil && !at.IsZero() {
						p.cleared = append(p.cleared, at)
					}
				}
			}
		}
	}
	if isTool {
		p.results = append(p.results, result)
	}
}

func (m *message) billed() bool { return m.usage.Prompt()+m.usage.Output+m.reasoning > 0 }

// fingerprint is the id that a fork's copy shares. The copy gets a new message id.
func (m *message) fingerprint() llm.ID {
	return agentlog.Fingerprint("opencode", m.created.String(), agentlog.Counts(m.usage))
}
