package codex

import (
	"strconv"
	"time"

	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/llm"
)

// A thread is what a rollout's header says, and where its own history begins. A fork starts with a
// replay of its parent's lines, whose requests were not made again.
type thread struct {
	id, version, project, provider string
	role                           llm.Role
	// created is when the thread came to be, and opened when its header was written.
	created, opened time.Time
	forked          bool
	// forkedFrom is the id of the thread that this one was forked from, if the header names it.
	forkedFrom string
	// firstOrdinal numbers the first line that is the thread's own, or is 0 if the header does not say.
	firstOrdinal int64

	replaying bool
	// turn is the id of the current turn, if that is unique among all threads.
	turn string
}

func newThread(header *line, at time.Time) thread {
	t := thread{
		id: header.id.Text(), version: header.version.Text(), opened: at,
		project: agentlog.Project(header.cwd.Text()), provider: agentlog.Provider(header.provider.Text()),
		forked: header.forkedFrom.Text() != "", forkedFrom: header.forkedFrom.Text(),
	}
	t.replaying = t.forked
	t.firstOrdinal, _ = header.firstOrdinal.Int()
	t.created = uuidTime(t.id)
	if t.created.IsZero() {
		t.created, _ = format.Time(header.created)
	}
	if header.source.Get("subagent").Present() {
		t.role = llm.Subagent
	}
	return t
}

func (t *thread) beginTurn(id string) {
	t.turn = ""
	if began := uuidTime(id); !began.IsZero() {
		t.turn = id
		// Only in a fork: a review runs under the id of its parent's turn, which is older too.
		t.replaying = t.forked && began.Before(t.created)
	}
}

// pass notes the time between two lines. A replay is written in one burst, so in versions whose
// turns have no ids the first pause ends it.
func (t *thread) pass(from, to time.Time) {
	if t.replaying && t.turn == "" && to.After(t.opened) && to.Sub(from) >= time.Second {
		t.replaying = false
	}
}

// inherits reports whether a line was copied from an earlier thread.
func (t *thread) inherits(l *line, at time.Time) bool {
	const clockError = time.Minute
	if owner := l.threadID.Text(); owner != "" && t.id != "" {
		return owner != t.id
	}
	if ordinal, err := l.ordinal.Int(); err == nil && t.firstOrdinal > 0 {
		return ordinal < t.firstOrdinal
	}
	// Some replays keep their times and name no parent.
	return t.replaying || !at.IsZero() && at.Before(t.created.Add(-clockError))
}

// uuidTime returns when a version 7 UUID was made, or the zero time for any other id.
func uuidTime(id string) time.Time {
	if len(id) != 36 || id[14] != '7' {
		return time.Time{}
	}
	milliseconds, err := strconv.ParseInt(id[:8]+id[9:13], 16, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds)
}
