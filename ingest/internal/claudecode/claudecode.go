// Package claudecode reads Claude Code's transcripts, and the output of its runs without a terminal.
package claudecode

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/lazy"
	"github.com/cachescope/cachescope/internal/text/rawjson"
)

// Format is the format of the session and subagent files under Claude Code's projects folder.
var Format = format.Format{
	Name:       "claude-code",
	Title:      "Claude Code transcripts",
	Places:     places,
	Attachment: isAttachment,
	Match:      match,
	NewDecoder: func(env *format.Env) format.Decoder { return newDecoder(env) },
}

const agentName = "Claude Code"

// attachments matches what a session's folder holds besides transcripts. A tool's saved output can be
// any file, also another program's log.
var attachments = lazy.Regexp(`/[0-9a-f-]{36}/(tool-results/|subagents/.*\.meta\.json$)`)

func isAttachment(path string) bool {
	mayBe := strings.Contains(path, "tool-results") || strings.HasSuffix(path, ".meta.json") // The pattern is slow.
	return mayBe && attachments().MatchString(filepath.ToSlash(path))
}

func match(record rawjson.Value) bool {
	l := newLine(false)
	defer l.release()
	l.scan(new(rawjson.Scan(record)))
	if l.isForeign() {
		return false
	}
	speaks := (l.kind.Is("assistant") || l.kind.Is("user")) && l.message.Kind() == rawjson.Object
	return l.linked || (l.session != nil && (speaks || l.kind.Is("queue-operation") || l.kind.Is("permission-mode")))
}

func places(machine format.Machine) []string {
	var folders []string
	if configured := machine.Getenv("CLAUDE_CONFIG_DIR"); configured != "" {
		for folder := range strings.SplitSeq(configured, ",") {
			folders = append(folders, filepath.Join(strings.TrimSpace(folder), "projects"))
		}
		return folders
	}
	folders = []string{
		filepath.Join(machine.Home, ".claude", "projects"),
		filepath.Join(machine.Home, ".config", "claude", "projects"),
	}
	// The desktop app's agent mode keeps a projects folder in each session's own directory.
	const sessions = "Claude/local-agent-mode-sessions/*/*/*/.claude/projects"
	for _, folder := range agentlog.ApplicationFolders(machine) {
		folders = append(folders, agentlog.Glob(folder, sessions)...)
	}
	local := cmp.Or(machine.Getenv("LOCALAPPDATA"), filepath.Join(machine.Home, "AppData", "Local"))
	return append(folders, agentlog.Glob(local, "Packages/Claude_*/LocalCache/Roaming/"+sessions)...)
}
