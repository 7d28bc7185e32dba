package claudecode

import (
	"slices"

	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/internal/text/rawjson"
)

// repeats holds copies of the parts that a line mostly has in common with the line before. They are
// a third of a transcript's members, and comparing them is far quicker than scanning them.
type repeats struct {
	usage api.UsageReader
	// client is the run of members that describe the client, from the value of "userType" on. The
	// values are among them.
	client                       []byte
	cwd, session, version, agent rawjson.Value
}

// skipToolRecord consumes the client's own record of a tool's result. A command's output is mostly the
// same there as in the message.
func (l *line) skipToolRecord(s *rawjson.Scanner) {
	for key := range s.Members {
		if string(key) == "stdout" && len(l.blocks) > 0 && l.blocks[0].result.Kind() == rawjson.String {
			s.SkipKnown(l.blocks[0].result)
		}
	}
}

// skipClient consumes the value of "userType", and the members that describe the client after it.
func (l *line) skipClient(s *rawjson.Scanner) {
	r := &l.repeats
	if !s.SkipKnown(r.client) {
		r.learnClient(s.Rest())
		if !s.SkipKnown(r.client) {
			return
		}
	}
	if r.cwd != nil {
		l.cwd = r.cwd
	}
	if r.session != nil {
		l.session = r.session
	}
	if r.version != nil {
		l.version = r.version
	}
	if r.agent != nil {
		l.agent = r.agent
	}
}

// learnClient scans the members that describe the client, given a line from the value of "userType" on.
func (r *repeats) learnClient(rest []byte) {
	// The members take about 200 bytes. One that is cut off here is scanned on each line.
	const opening, maxBytes = `{"userType":`, 500
	object := slices.Concat([]byte(opening), rest[:min(len(rest), maxBytes)])
	r.client, r.cwd, r.session, r.version, r.agent = nil, nil, nil, nil, nil
	s := rawjson.Scan(object)
	for key := range s.Members {
		value := s.Value()
		if value.Kind() != rawjson.String {
			return
		}
		switch string(key) {
		case "cwd":
			r.cwd = value
		case "sessionId":
			r.session = value
		case "version":
			r.version = value
		case "agentId":
			r.agent = value
		case "userType", "entrypoint", "gitBranch", "slug":
		default:
			return
		}
		r.client = object[len(opening):s.Offset()]
	}
}
