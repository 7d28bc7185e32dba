package pi

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/cachescope/cachescope/ingest/internal/agentdb"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/rawjson"
)

// Database is OpenClaw's database, whose rows are the lines of its earlier session files.
var Database = agentdb.Schema{
	Name:   "openclaw",
	Tables: []string{"transcript_events"},
	Places: func(m format.Machine) []string { return openClawPlaces(m, "agent/openclaw-agent.sqlite") },
	Read:   readDatabase,
}

func readDatabase(ctx context.Context, env *format.Env, db *agentdb.DB) error {
	// Newer versions compress large entries.
	compressed := "NULL"
	if slices.Contains(db.Columns["transcript_events"], "event_zstd") {
		compressed = "event_zstd"
	}
	unpacker, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(env.MaxRecordBytes)))
	if err != nil {
		return err
	}
	defer unpacker.Close()

	var d *decoder
	var session string
	query := "SELECT session_id, event_json, " + compressed + " FROM transcript_events ORDER BY session_id, seq"
	return db.Each(ctx, env, query, func(row []rawjson.Value) error {
		if d == nil || session != string(row[0]) {
			session = string(row[0])
			d = &decoder{env: env, openClaw: true, conversation: session, tips: map[string]tip{}}
		}
		event := row[1]
		if len(row[2]) > 0 {
			event, err = unpacker.DecodeAll(row[2], nil)
			if err != nil {
				return fmt.Errorf("event_zstd: %w", err)
			}
		}
		s := rawjson.Scan(event)
		if err := d.Decode(&s); !errors.Is(err, format.ErrForeign) {
			return err
		}
		return nil
	})
}
