package billing

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cachescope/cachescope/internal/measure"
)

// Dimensions are the names that By accepts. "project" is another name for "workspace".
var Dimensions = slices.Concat(ownDimensions, []string{"hour", "week", "month"})

// ownDimensions are those whose values a bucket holds, and that need not be worked out.
var ownDimensions = []string{"day", "provider", "model", "workspace", "project", "key", "user", "organisation"}

// spelledAlike are the dimensions whose values are the same in a usage export and in its bill.
var spelledAlike = append([]string{"provider", "organisation"}, measure.Calendar...)

// A Group is the sum of the buckets that agree in some dimensions.
type Group struct {
	// Values has an entry for each dimension, which is empty where the export is not grouped by it.
	Values []string
	Sums
}

// A Breakdown is a table of groups: in time order if it begins with a period, and else the dearest first.
type Breakdown struct {
	Dimensions []string
	Groups     []*Group
}

// Varies reports whether the buckets differ in one of the [Dimensions] other than hour, week and month.
// It takes no pass over them, as By does.
func (a *Analysis) Varies(dimension string) bool {
	i := slices.Index(Dimensions, dimension)
	return i >= 0 && a.varies&(1<<i) != 0
}

// By sums the buckets by some of the [Dimensions]. Any other name is a dimension that no bucket has.
func (a *Analysis) By(dimensions ...string) Breakdown { return a.Breakdowns(dimensions)[0] }

// Breakdowns is By for several lists of dimensions. It takes one pass over the buckets, which may be millions.
func (a *Analysis) Breakdowns(lists ...[]string) []Breakdown {
	groupings := make([]*grouping, len(lists))
	for i, dimensions := range lists {
		groupings[i] = &grouping{
			dimensions: dimensions, groups: map[string]*Group{}, values: make([]string, len(dimensions)),
			spelledApart: slices.ContainsFunc(dimensions, func(d string) bool { return !slices.Contains(spelledAlike, d) }),
		}
	}
	for _, b := range a.shown {
		sums := a.sumsOf(b)
		for _, g := range groupings {
			g.add(b, &sums)
		}
	}
	breakdowns := make([]Breakdown, len(lists))
	for i, g := range groupings {
		breakdowns[i] = g.breakdown()
	}
	return breakdowns
}

// A grouping gathers one breakdown.
type grouping struct {
	dimensions   []string
	spelledApart bool
	// groups is by the joined values. key and values are those of the latest bucket.
	groups map[string]*Group
	key    []byte
	values []string
}

func (g *grouping) add(b pricedBucket, sums *Sums) {
	// A bill that repeats a usage export may spell workspaces and keys differently, or lack them.
	if !sums.HasUsage && !sums.HasCost && g.spelledApart {
		return
	}
	g.key = g.key[:0]
	for i, dimension := range g.dimensions {
		g.values[i] = valueOf(b, dimension)
		g.key = append(append(g.key, g.values[i]...), 0)
	}
	group := g.groups[string(g.key)]
	if group == nil {
		group = &Group{Values: slices.Clone(g.values)}
		g.groups[string(g.key)] = group
	}
	group.add(sums)
}

func (g *grouping) breakdown() Breakdown {
	dimensions := g.dimensions
	return Breakdown{dimensions, slices.SortedFunc(maps.Values(g.groups), func(g, h *Group) int {
		byDay := 0
		if slices.Contains(measure.Calendar, dimensions[0]) {
			byDay = cmp.Compare(g.Values[0], h.Values[0])
		}
		return cmp.Or(byDay, cmp.Compare(h.Cost.Total()+h.Unsplit, g.Cost.Total()+g.Unsplit),
			cmp.Compare(tokensOf(h.Usage), tokensOf(g.Usage)), slices.Compare(g.Values, h.Values))
	})}
}

func valueOf(b pricedBucket, dimension string) string {
	switch dimension {
	case "day":
		return b.days
	case "hour", "week", "month":
		return periodOf(b, dimension)
	case "provider":
		return b.Provider
	case "model":
		return b.model
	case "workspace", "project":
		return b.Workspace
	case "key":
		return b.APIKey
	case "user":
		return b.User
	case "organisation":
		return b.Organisation
	}
	return ""
}

// Days returns the daily sums of a finding's workload.
func (a *Analysis) Days(f *Finding) Breakdown {
	workload := *a
	workload.shown = groupBy(a.shown, workloadOf)[f.Workload]
	return workload.By("day")
}
