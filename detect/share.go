package detect

import (
	"fmt"
	"iter"
	"strings"

	"github.com/cachescope/cachescope/llm"
)

// An Incident is what the turns of one finding have in common.
type Incident struct {
	Cause Cause
	// Place has no index for tools and messages, since places there move as the lists grow.
	Place string
	// Project is empty for a coding agent, whose fix is the same in every project.
	Project, Agent string
	// Model is set only for findings about a whole workload.
	Model string
	// App is set only for a value that changes in a system prompt, which each app has to fix by itself.
	App string
}

// ID returns a short name for the incident, which is the same on every run. It ends in the App, if
// there is one, so that the findings of several apps begin alike.
func (i Incident) ID() string {
	hash := textKey(0, strings.Join([]string{string(i.Cause), i.Place, i.Project, i.Agent, i.Model}, "\x00"))
	return strings.TrimSuffix(fmt.Sprintf("f-%08x-%s", uint32(hash), i.App), "-")
}

// A Share is what one turn adds to one finding.
type Share struct {
	Incident
	Evidence      Evidence
	Where, Detail string
	// Missed is true when the turn missed for this cause, rather than only being flagged for it.
	Missed            bool
	LostTokens        int64
	Wasted, Estimated llm.USD
	// blocked and behind are as in a [Finding].
	blocked, behind llm.USD
	lostTime        llm.Seconds
	// unpriced is true for a loss or an estimate on a model without a price.
	unpriced bool
}

// Shares yields the turn's part in each finding that it may belong to.
func (t *Turn) Shares() iter.Seq[Share] {
	return func(yield func(Share) bool) {
		if t.LostTokens > 0 {
			own := t.share(t.Reason)
			own.Missed, own.LostTokens, own.Wasted = t.Verdict == Miss, t.LostTokens, t.Wasted
			own.unpriced = t.Rates == nil
			if len(t.FurtherCauses()) > 0 {
				own.blocked = t.Wasted
			}
			own.lostTime, _ = t.LostTime()
			if !yield(own) {
				return
			}
		}
		for _, other := range t.FurtherCauses() {
			share := t.share(other)
			if t.Verdict == Miss {
				share.behind = t.Wasted
			}
			if !yield(share) {
				return
			}
		}
		for _, estimate := range t.Estimates {
			share := t.share(estimate.Reason)
			share.Estimated, share.unpriced = estimate.Cost, t.Rates == nil
			if !yield(share) {
				return
			}
		}
		for _, r := range rules {
			if r.share == nil {
				continue
			}
			if share, ok := r.share(t); ok && !yield(share) {
				return
			}
		}
	}
}

// share returns the turn's share, without sums, in the finding that a reason belongs to.
func (t *Turn) share(reason Reason) Share {
	incident := Incident{Cause: reason.Cause, Place: reason.Where, Agent: t.Call.Agent}
	if t.Call.Agent == "" {
		incident.Project = t.Call.Project
	}
	if part, _, _ := strings.Cut(reason.Where, "["); part != llm.System.String() {
		incident.Place = part
	} else if t.App != 0 && (reason.Cause == Timestamp || reason.Cause == VariableValue) {
		incident.App = fmt.Sprintf("%04x", uint16(t.App))
	}
	return Share{Incident: incident, Evidence: reason.Evidence, Where: reason.Where, Detail: reason.Detail}
}

// Reason returns the finding's cause, with what was seen in its example.
func (f *Finding) Reason() Reason {
	return Reason{Cause: f.Cause, Evidence: f.Evidence, Where: f.Where, Detail: f.Detail}
}

// WasteEstimated reports whether the finding's waste estimates what a cache point would have saved.
func (f *Finding) WasteEstimated() bool { return f.LostTokens > 0 && f.Misses == 0 }

// holds reports whether the finding's sums bear it out.
func (f *Finding) holds() bool {
	holds := f.Cause.rule().holds
	return holds == nil || holds(f)
}

// fix returns what the reader can do about the finding.
func (f *Finding) fix() string {
	r := f.Cause.rule()
	fix := Fix(f.Reason(), f.Example.Call)
	if r.onceFix != "" && f.Turns == 1 && (fix == r.Fix || fix == r.AgentFix) {
		return r.onceFix
	}
	return fix
}
