package tui

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/analysis"
	"github.com/cachescope/cachescope/internal/analysis/profile"
	results "github.com/cachescope/cachescope/internal/view"
	"github.com/cachescope/cachescope/llm"
)

// A subject is what a profile is taken of: the selected turns of a conversation, or of all if that is "".
type subject struct {
	selection
	conversation string
}

// A takenProfile is a subject's profile, ready to draw. It is never changed.
type takenProfile struct {
	subject
	*results.Flame
	// contexts has the turns of a single conversation, in order of time.
	contexts []turnContext
	requests int
}

// A turnContext is a turn with its prompt by kind.
type turnContext struct {
	*detect.Turn
	tokens [llm.PieceKinds]int64
}

// A profiler takes the profile that is on the screen, away from the keys and from the feed. A collector cannot
// take back a turn that is revised, so each profile starts afresh from the listed turns, and only the result is kept.
type profiler struct {
	latest *takenProfile
	// subject and from are those of the latest run. stop is nil once that has ended.
	subject subject
	from    *snapshot
	stop    context.CancelFunc
	runs    int
	// restUntil keeps the profile of a growing input to a fifth of a core.
	restUntil time.Time
}

type profileMsg struct {
	run       int
	profile   *takenProfile
	restUntil time.Time
}

// refresh starts a run if the view on top needs one. A run for another subject is given up.
func (p *profiler) refresh(top view, s *snapshot) tea.Cmd {
	v, open := top.(*profileView)
	if !open {
		p.giveUp()
		return nil
	}
	wanted := subject{s.query.selection, v.conversation}
	if p.latest != nil && p.latest.subject == wanted {
		v.take(p.latest)
	}
	rest := time.Until(p.restUntil)
	switch {
	case p.from == nil || wanted != p.subject:
		rest = 0
	case p.stop != nil || p.from == s:
		return nil
	case slices.Equal(p.from.listed, s.listed):
		p.from = s
		return nil
	}
	p.giveUp()
	ctx, stop := context.WithCancel(context.Background())
	p.subject, p.from, p.stop = wanted, s, stop
	run := p.runs
	return func() tea.Msg {
		defer stop()
		select {
		case <-time.After(rest):
		case <-ctx.Done():
		}
		began := time.Now()
		taken := takeProfile(ctx, wanted, s)
		return profileMsg{run, taken, time.Now().Add(4 * time.Since(began))}
	}
}

// giveUp ends any run, and lets go of its snapshot, which would keep forgotten turns in memory.
func (p *profiler) giveUp() {
	if p.stop != nil {
		p.stop()
	}
	p.from, p.stop = nil, nil
	p.runs++
}

func (p *profiler) take(msg profileMsg) {
	if msg.run == p.runs {
		p.latest, p.restUntil, p.stop = msg.profile, msg.restUntil, nil
	}
}

// takeProfile returns nil if ctx ends first. The turns that are not shown still tell what the others carry.
func takeProfile(ctx context.Context, of subject, s *snapshot) *takenProfile {
	shown := s.list(scope{conversation: of.conversation})
	taken := &takenProfile{subject: of, requests: len(shown)}
	collector := profile.NewCollector(profile.Options{By: []string{profile.ByKind}})
	byKey := map[string]*detect.Turn{}
	for _, turn := range s.listed {
		if ctx.Err() != nil {
			return nil
		}
		if len(shown) == 0 {
			break
		}
		step := analysis.Step{Turn: turn, Shown: turn == shown[0]}
		if turn.Previous != nil {
			step.Earlier = byKey[turn.Previous.Key]
		}
		byKey[turn.Call.Key] = turn
		held := collector.Add(step)
		if !step.Shown {
			continue
		}
		shown = shown[1:]
		// A side request, as for a title, is not the conversation's context.
		if of.conversation != "" && (turn.Call.Role != llm.Side || turn.Verdict == detect.Miss) {
			taken.contexts = append(taken.contexts, turnContext{turn, held.Tokens})
		}
	}
	taken.Flame = results.NewFlame(collector.Result(new(analysis.Input)))
	return taken
}
