package tui

import (
	"maps"
	"slices"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/llm"
)

// dimensions are what spend is divided by.
var dimensions = [...]string{"cause", "model", "project"}

var tallyOptions = tally.Options{
	Groupings: [][]string{{"conversation"}, {dimensions[0]}, {dimensions[1]}, {dimensions[2]}},
	Series:    true,
}

// sums are the tally of a run of turns, with the turns that the views list. They are never changed
// once made, and can be added to each other, so that a new turn does not mean summing the old ones again.
type sums struct {
	tally *tally.Tally
	// The lists are in order of time, and lack the turns that were archived.
	turns         []*detect.Turn
	conversations map[string][]*detect.Turn
	// parts has the list of each finding and each value of a dimension in parts. Those lists are long,
	// and only one is shown at a time.
	parts map[scope][][]*detect.Turn
}

// sum takes turns in order of time.
func sum(turns []*detect.Turn) *sums {
	s := &sums{
		tally: tally.Sum(turns, tallyOptions), turns: turns,
		conversations: map[string][]*detect.Turn{}, parts: map[scope][][]*detect.Turn{},
	}
	list := func(sc scope, turn *detect.Turn) {
		parts := s.parts[sc]
		if parts == nil {
			parts = [][]*detect.Turn{nil}
			s.parts[sc] = parts
		}
		parts[0] = append(parts[0], turn)
	}
	for _, turn := range turns {
		if turn.Conversation != "" {
			s.conversations[turn.Conversation] = append(s.conversations[turn.Conversation], turn)
		}
		key := tally.KeyOf(turn)
		for _, dimension := range dimensions {
			list(scope{dimension: dimension, value: key.Value(dimension)}, turn)
		}
		for share := range turn.Shares() {
			list(scope{incident: share.Incident}, turn)
		}
	}
	return s
}

// plus returns the sums of s and of next, whose listed turns follow those of s.
func (s *sums) plus(next *sums) *sums {
	both := &sums{
		tally: s.tally.Plus(next.tally), turns: slices.Concat(s.turns, next.turns),
		conversations: maps.Clone(s.conversations), parts: maps.Clone(s.parts),
	}
	for name, turns := range next.conversations {
		both.conversations[name] = slices.Concat(s.conversations[name], turns)
	}
	for sc, parts := range next.parts {
		both.parts[sc] = slices.Concat(s.parts[sc], parts)
	}
	return both
}

// list returns the turns of a scope.
func (s *sums) list(sc scope) []*detect.Turn {
	switch {
	case sc == scope{}:
		return s.turns
	case sc.conversation != "":
		return s.conversations[sc.conversation]
	default:
		return slices.Concat(s.parts[sc]...)
	}
}

// A group is the turns that have something in common, as a view draws them.
type group struct {
	name   string
	totals *tally.Totals
	// turns are in order of time, and lack those that were archived. A value of a dimension lists none.
	turns []*detect.Turn
	// series is empty for a conversation.
	series tally.Series
}

func (s *sums) whole() *group {
	return &group{totals: &s.tally.Totals, turns: s.turns, series: s.tally.Series}
}

// groups returns the groups in one of the dimensions, or the conversations, in no order.
func (s *sums) groups(dimension string) (groups []*group) {
	for g := range s.tally.EachGroup(dimension) {
		listed := &group{name: g.Values[0], totals: &g.Totals, series: g.Series}
		if dimension == "conversation" {
			if listed.name == "" {
				continue // Turns without a conversation make none.
			}
			listed.turns = s.conversations[listed.name]
		}
		groups = append(groups, listed)
	}
	return groups
}

// An incident is a finding with its waste over time.
type incident struct {
	detect.Finding
	series tally.Series
}

func (in *incident) dollars() llm.USD { return in.Wasted + in.Estimated }

// incidentOf returns the incident that a turn which lost tokens or has a flag belongs to above all.
func incidentOf(turn *detect.Turn) detect.Incident {
	for share := range turn.Shares() {
		return share.Incident
	}
	return detect.Incident{}
}

func first[T any](n int, list []T) []T { return list[:max(0, min(n, len(list)))] }

func last[T any](n int, list []T) []T { return list[len(list)-max(0, min(n, len(list))):] }
