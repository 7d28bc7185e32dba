package opencode

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cachescope/cachescope/ingest/internal/agentdb"
	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/ingest/internal/prompt"
	"github.com/cachescope/cachescope/internal/text/rawjson"
)

// kiloFile is the database of Kilo Code, which is built on OpenCode from its version 7.
const kiloFile = "kilo.db"

// Database is OpenCode's database.
var Database = agentdb.Schema{
	Name:   "opencode",
	Tables: []string{"part", "session_v2"},
	Places: func(m format.Machine) []string {
		folder := dataFolder(m, "opencode")
		places := append(agentlog.Glob(folder, "opencode-*.db"), filepath.Join(folder, "opencode.db"))
		places = append(places, filepath.Join(dataFolder(m, "kilo"), kiloFile))
		switch chosen := m.Getenv("OPENCODE_DB"); {
		case filepath.IsAbs(chosen):
			return append(places, chosen)
		case chosen != "":
			return append(places, filepath.Join(folder, chosen))
		default:
			return places
		}
	},
	Read: readDatabase,
}

// readDatabase reads both generations. An upgrade keeps the old tables and copies some of their
// rows, which then have the same ids as the originals.
func readDatabase(ctx context.Context, env *format.Env, db *agentdb.DB) error {
	if db.Has("part") {
		if !db.Has("message") || !db.Has("session") {
			return format.ErrForeign
		}
		partsOf, err := readParts(ctx, env, db)
		if err != nil {
			return err
		}
		if err := readSessions(ctx, env, db, "session", "SELECT id, session_id, '', data FROM message", partsOf); err != nil {
			return err
		}
	}
	if !db.Has("session_v2") {
		return nil
	}
	const messages = "SELECT id, session_id, type, data FROM session_message WHERE type IN ('assistant', 'compaction')"
	return readSessions(ctx, env, db, "session_v2", messages, nil)
}

// readParts returns what is read of the parts of each message, by its id.
func readParts(ctx context.Context, env *format.Env, db *agentdb.DB) (map[string]parts, error) {
	partsOf := map[string]parts{}
	err := db.Each(ctx, env, "SELECT message_id, data FROM part", func(row []rawjson.Value) error {
		p := partsOf[string(row[0])]
		s := rawjson.Scan(row[1])
		p.scanPart(env, &s)
		if s.Err() != nil {
			return fmt.Errorf("table part: %w", s.Err())
		}
		if len(p.results)+len(p.written) > 0 {
			partsOf[string(row[0])] = p
		}
		return nil
	})
	return partsOf, err
}

func readSessions(ctx context.Context, env *format.Env, db *agentdb.DB, table, query string, partsOf map[string]parts) error {
	sessions := map[string]*session{}
	title := "''"
	if slices.Contains(db.Columns[table], "title") {
		title = "title"
	}
	ofSessions := "SELECT id, parent_id, directory, version, " + title + " FROM " + table
	err := db.Each(ctx, env, ofSessions, func(row []rawjson.Value) error {
		s := newSession(string(row[0]), string(row[1]), string(row[2]), string(row[3]))
		s.reasoningApart = s.reasoningApart || table == "session_v2"
		sessions[s.id] = s
		env.Library.SetTitle(s.id, string(row[4]), prompt.Generated)
		return nil
	})
	if err != nil {
		return err
	}

	// The rows are large and what is kept of them is small, so they are sorted here and not in SQL.
	var messages []*message
	err = db.Each(ctx, env, query, func(row []rawjson.Value) error {
		m := &message{source: env.At, id: string(row[0]), session: string(row[1]), author: string(row[2])}
		m.parts = partsOf[m.id]
		s := rawjson.Scan(row[3])
		if err := m.scan(env, &s); err != nil || (m.author == "user" && !env.Content) {
			return err
		}
		messages = append(messages, m)
		return nil
	})
	slices.SortFunc(messages, func(a, b *message) int { return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.id, b.id)) })
	for _, m := range messages {
		if sessions[m.session] == nil {
			sessions[m.session] = newSession(m.session, "", "", "")
		}
		if call := sessions[m.session].add(m); call != nil {
			env.Call(call)
		}
	}
	return err
}
