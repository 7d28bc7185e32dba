// Package limits shows a subscription's windows: how full the provider said each was, and what was spent
// and wasted in it. The readings include use that the logs lack, so dollars are never fitted to them.
package limits

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/analysis"
	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/llm"
)

// The lengths of the usual windows.
const (
	ShortWindow = 5 * time.Hour
	Week        = 7 * 24 * time.Hour
)

// claudeCode is the agent whose readings come from its status line, and so not with every session.
const claudeCode = "Claude Code"

// A Result lists windows by the time of their reset, the latest last.
type Result struct {
	Windows []*Window
	Rates   []Rate
	// Unread counts Claude Code's requests that lie in no known window.
	Unread int
	Notes  []string
}

// A Window is one period of one limit.
type Window struct {
	Agent, Limit, Plan string
	Length             time.Duration
	Resets             time.Time
	// Readings has the first reading, and each that was higher than all before it.
	Readings []Reading
	Refusals []time.Time
	// Totals sum the window's calls, and Conversations divide them, the dearest first.
	Totals        tally.Totals
	Conversations []*Conversation

	// all holds every reading, in order of time, and readAt their times by session.
	all            []llm.LimitReading
	readAt         map[string][]time.Time
	byConversation map[string]*Conversation
}

// A Reading is how much of a window had been used, in hundredths of a percent.
type Reading struct {
	At   time.Time
	Used int64

	// step describes the calls since the reading before.
	step step
}

// A Conversation is one's share of a window. Claude Code's subagents count with their session.
type Conversation struct {
	ID, Project string
	Totals      tally.Totals
}

// Starts returns when the window began.
func (w *Window) Starts() time.Time { return w.Resets.Add(-w.Length) }

// Latest returns the highest reading, or nil for a window that is known only by a refusal.
func (w *Window) Latest() *Reading {
	if len(w.Readings) == 0 {
		return nil
	}
	return &w.Readings[len(w.Readings)-1]
}

// Of returns the windows that the input's calls and the status line's saved readings tell of. The filter's
// period chooses windows, each of which is summed whole; its other terms choose calls.
func Of(ctx context.Context, input *analysis.Input, saved []llm.LimitReading) (*Result, error) {
	scan := func(visit func(*detect.Turn)) error {
		return input.Scan(ctx, analysis.Reach{Before: Week, After: Week}, func(step analysis.Step) error {
			visit(step.Turn)
			return nil
		})
	}
	all := newWindows(saved)
	if err := scan(all.read); err != nil {
		return nil, err
	}
	all.settle()

	result := &Result{Notes: input.Notes}
	anyTime := input.Filter
	anyTime.Since, anyTime.Until = time.Time{}, time.Time{}
	err := scan(func(turn *detect.Turn) {
		if !anyTime.Shows(turn) {
			return
		}
		counted := all.add(turn)
		if !counted && drawsOnClaude(turn.Call) && input.Filter.Shows(turn) {
			result.Unread++
		}
	})
	since, until := input.Filter.Since, input.Filter.Until
	for _, w := range all.list {
		if w.Resets.After(since) && (until.IsZero() || w.Starts().Before(until)) {
			slices.SortFunc(w.Conversations, func(a, b *Conversation) int {
				return cmp.Or(cmp.Compare(b.Totals.Cost, a.Totals.Cost), cmp.Compare(a.ID, b.ID))
			})
			result.Windows = append(result.Windows, w)
		}
	}
	if anyTime.IsZero() {
		result.Rates = rates(result.Windows)
	}
	return result, err
}

// Recent returns the windows that were still open at the last of some turns, which are in order of time.
func Recent(turns []*detect.Turn, saved []llm.LimitReading) []*Window {
	if len(turns) == 0 {
		return nil
	}
	last := turns[len(turns)-1].Call.Start
	first, _ := slices.BinarySearchFunc(turns, last.Add(-Week), func(turn *detect.Turn, t time.Time) int {
		return turn.Call.Start.Compare(t)
	})
	over := func(reading llm.LimitReading) bool { return reading.Resets.Before(last) }
	all := newWindows(slices.DeleteFunc(slices.Clone(saved), over))
	for _, turn := range turns[first:] {
		all.read(turn)
	}
	all.settle()
	all.list = all.list[all.firstOpenAt(last):]
	if len(all.list) == 0 {
		return nil
	}
	for _, turn := range turns[first:] {
		all.add(turn)
	}
	return all.list
}
