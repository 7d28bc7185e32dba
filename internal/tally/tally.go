// Package tally chooses turns and sums them. A [Tally] takes turns one at a time, in any order, or
// sums that a database has taken, and two tallies can be merged. Its size follows the number of
// findings, groups and minutes, and not that of the calls.
package tally

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/replay"
	"github.com/cachescope/cachescope/internal/status"
)

// Options say what a tally keeps besides its totals and findings.
type Options struct {
	// Groupings holds a list of dimensions for each table of groups: see [Key.Value]. Empty lists
	// are ignored. Groups by conversation take memory for each conversation.
	Groupings [][]string
	// Series keeps dollars over time, for the whole, each finding and each group.
	Series bool
	// Days keeps the sums that usage exports are reconciled with: see [Tally.Days].
	Days bool
}

// A Tally is all the sums of some turns. It is not safe for concurrent use while it is added to.
type Tally struct {
	Totals Totals
	// Series, and Undated for the calls that it leaves out, are kept with [Options.Series].
	Series  Series
	Undated Totals
	// Workloads is for a store to add its sums to.
	Workloads Workloads
	// Clean is for the findings' status. [Tally.AddSum] leaves it to the store: see [Tally.Cuts].
	Clean status.CleanCalls

	options   Options
	groupings []grouping
	findings  map[detect.Incident]*finding
	days      map[DayKey]*Totals
	lifetimes map[replay.Scope]replay.LifetimeSums
	gaps      map[gap]struct{}
	steps     detect.StepRates
}

// A DayKey names the calls of one day in UTC, provider and model, as the calls spell it.
type DayKey struct {
	Day             time.Time
	Provider, Model string
}

// A gap is something that the figures lack, and that a note names.
type gap struct {
	kind gapKind
	name string
}

type gapKind uint8

const (
	unpricedModel gapKind = iota
	unlistedTier
	capture
)

// A finding is a fold with its waste over time.
type finding struct {
	detect.Fold
	series Series
}

// New returns an empty tally.
func New(options Options) *Tally {
	t := &Tally{
		Clean:   status.CleanCalls{},
		options: options, findings: map[detect.Incident]*finding{}, days: map[DayKey]*Totals{},
		lifetimes: map[replay.Scope]replay.LifetimeSums{}, gaps: map[gap]struct{}{}, steps: detect.StepRates{},
	}
	for _, by := range options.Groupings {
		if len(by) > 0 {
			t.groupings = append(t.groupings, grouping{by: by, groups: map[string]*Group{}})
		}
	}
	return t
}

// Sum returns the tally of some turns.
func Sum(turns []*detect.Turn, options Options) *Tally {
	t := New(options)
	for _, turn := range turns {
		t.Add(turn)
	}
	return t
}

// Add adds a turn, whose Previous must be whole. The tally keeps only each finding's example.
func (t *Tally) Add(turn *detect.Turn) { t.AddStored(turn, replay.LifetimeShare(turn)) }

// condenseEvery turns, the counts of clean calls have grown by 800 KB at most.
const condenseEvery = 100_000

// AddNext is Add for turns that come in order of time, as a scan's shown ones do. The tally then does
// not grow with the minutes that they span. It reports whether it keeps the turn as an example.
func (t *Tally) AddNext(turn *detect.Turn) (kept bool) {
	kept = t.AddStored(turn, replay.LifetimeShare(turn))
	if t.Totals.Requests%condenseEvery == 0 {
		// A finding that does not hold yet may come to, and then needs its cuts.
		t.Clean.Condense(1, t.cutsOf(func(*finding) bool { return true }))
	}
	return kept
}

// AddWithoutFindings is a quicker Add, for a tally whose findings will not be asked for.
func (t *Tally) AddWithoutFindings(turn *detect.Turn) {
	key, totals := KeyOf(turn), Of(turn, replay.LifetimeShare(turn))
	t.AddSum(&key, &totals)
}

// AddStored adds a turn with the lifetime sums that were stored beside it: see [Of]. It reports whether
// it keeps the turn as an example.
func (t *Tally) AddStored(turn *detect.Turn, lifetime replay.LifetimeSums) (kept bool) {
	key, totals := KeyOf(turn), Of(turn, lifetime)
	t.AddSum(&key, &totals)
	t.Workloads.Add(&key, &totals)
	t.Clean.Add(turn.Workload(), turn.Call.Start, totals.Clean)
	for share := range turn.Shares() {
		f := t.finding(share.Incident)
		kept = f.Add(turn, &share) || kept
		if t.options.Series {
			f.series.add(turn.Call.Start, Amounts{Cost: share.Wasted, Wasted: share.Wasted})
		}
	}
	return kept
}

// AddSum adds the totals of turns that have one key to everything but the findings. A series puts
// them at their First.
func (t *Tally) AddSum(key *Key, totals *Totals) {
	t.Totals.Merge(totals)
	for i := range t.groupings {
		t.groupings[i].add(key, totals, t.options.Series)
	}
	if t.options.Series {
		t.Series.add(totals.First, totals.amounts())
		if totals.First.IsZero() {
			t.Undated.Merge(totals)
		}
	}
	if t.options.Days {
		t.addToDay(DayKey{key.Day, key.Provider, key.Model}, totals)
	}
	if lifetime := totals.Lifetime(); lifetime != (replay.LifetimeSums{}) {
		t.addLifetime(replay.ScopeOf(key.Project, key.Agent), lifetime)
	}
	t.steps.Add(
		detect.StepKey{Agent: key.Agent, Version: key.AgentVersion, Step: key.Step},
		detect.MissRate{Calls: totals.Requests, Misses: totals.Misses},
	)
	if totals.Unlisted > 0 {
		t.gaps[gap{unpricedModel, key.Model}] = struct{}{}
	}
	if key.Tier != "" {
		t.gaps[gap{unlistedTier, key.Tier}] = struct{}{}
	}
	if key.Capture != "" {
		t.gaps[gap{capture, key.Capture}] = struct{}{}
	}
}

func (t *Totals) amounts() Amounts { return Amounts{t.Cost, t.Wasted, t.UnjudgedCost} }

func (t *Tally) addToDay(key DayKey, totals *Totals) {
	day := t.days[key]
	if day == nil {
		day = new(Totals)
		t.days[key] = day
	}
	day.Merge(totals)
	day.First, day.Last = time.Time{}, time.Time{}
}

func (t *Tally) addLifetime(scope replay.Scope, sums replay.LifetimeSums) {
	sums.Add(t.lifetimes[scope])
	t.lifetimes[scope] = sums
}

func (t *Tally) finding(incident detect.Incident) *finding {
	f := t.findings[incident]
	if f == nil {
		f = &finding{Fold: detect.NewFold(incident)}
		t.findings[incident] = f
	}
	return f
}

// Fold returns a finding's fold, for a store to add its sums to.
func (t *Tally) Fold(incident detect.Incident) *detect.Fold { return &t.finding(incident).Fold }

// Merge adds a tally of other turns that has the same options. It leaves that one as it is.
func (t *Tally) Merge(other *Tally) {
	// Every entry that changes is replaced by a new one, which Plus relies on.
	t.Totals.Merge(&other.Totals)
	t.Undated.Merge(&other.Undated)
	t.Workloads = t.Workloads.plus(other.Workloads)
	t.Clean.Merge(other.Clean)
	t.Series = t.Series.plus(&other.Series)
	for i, own := range t.groupings {
		for name, group := range other.groupings[i].groups {
			own.groups[name] = own.groups[name].plus(group)
		}
	}
	for incident, more := range other.findings {
		own, both := t.finding(incident), &finding{Fold: detect.NewFold(incident)}
		both.Merge(&own.Fold)
		both.Merge(&more.Fold)
		both.series = own.series.plus(&more.series)
		t.findings[incident] = both
	}
	for key, more := range other.days {
		both := *more
		both.Merge(cmp.Or(t.days[key], new(Totals)))
		t.days[key] = &both
	}
	for scope, sums := range other.lifetimes {
		t.addLifetime(scope, sums)
	}
	for key, rate := range other.steps {
		t.steps.Add(key, rate)
	}
	maps.Copy(t.gaps, other.gaps)
}

// Plus returns the merger of two tallies, and changes neither. The result shares with t what other
// does not add to, so no turn or sum may be added to either of those two afterwards.
func (t *Tally) Plus(other *Tally) *Tally {
	both := *t
	both.groupings = slices.Clone(t.groupings)
	for i := range both.groupings {
		both.groupings[i].groups = maps.Clone(t.groupings[i].groups)
	}
	both.findings, both.days = maps.Clone(t.findings), maps.Clone(t.days)
	both.lifetimes, both.gaps = maps.Clone(t.lifetimes), maps.Clone(t.gaps)
	both.steps, both.Clean = maps.Clone(t.steps), maps.Clone(t.Clean)
	both.Merge(other)
	return &both
}

// Trim bounds a tally that is kept for an endless stream. The totals stay whole. It keeps so many
// of the costliest findings, of the latest conversations, of the costliest other groups beside one
// called [Others], and of the names in its notes. A large count of conversations becomes an estimate.
func (t *Tally) Trim(most int) {
	for i := range t.groupings {
		t.groupings[i].trim(most)
	}
	t.Workloads.trim(most)
	ranked := t.folded()
	slices.SortFunc(ranked, func(a, b *detect.Finding) int {
		if order := cmp.Compare(b.Wasted+b.Estimated, a.Wasted+a.Estimated); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(b.LostTime, a.LostTime), cmp.Compare(a.ID(), b.ID()))
	})
	findings, lifetimes := map[detect.Incident]*finding{}, map[replay.Scope]replay.LifetimeSums{}
	for _, f := range ranked[:min(most, len(ranked))] {
		scope := replay.ScopeOf(f.Project, f.Agent)
		kept := *t.findings[f.Incident] // Another tally may share it: see Plus.
		kept.Trim()
		findings[f.Incident], lifetimes[scope] = &kept, t.lifetimes[scope]
	}
	t.findings, t.lifetimes = findings, lifetimes
	t.Clean.Trim(most, t.Cuts())
	if len(t.steps) > most {
		t.steps = t.steps.WithoutVersions()
	}
	for _, kind := range []gapKind{unpricedModel, unlistedTier, capture} {
		names := t.names(kind)
		for _, name := range names[min(most, len(names)):] {
			delete(t.gaps, gap{kind, name})
		}
	}
}

// Findings returns the findings by cost. They are the caller's to change. The fix of an expired one
// is still its cause's own: package whatif has the advice that rests on [Tally.Lifetime].
func (t *Tally) Findings() []*detect.Finding {
	// A store's sums lack their example if a writer has moved that call meanwhile.
	findings := slices.DeleteFunc(t.folded(), func(f *detect.Finding) bool { return f.Example == nil })
	t.steps.Describe(findings)
	for _, f := range findings {
		f.SetStatus(t.Clean, t.Totals.Last)
	}
	return detect.Rank(append(findings, t.Workloads.findings(t.Totals.Last)...))
}

// Examples returns the example of each finding that the sums bear out.
func (t *Tally) Examples() (examples []*detect.Turn) {
	for _, f := range t.findings {
		if !f.Holds() {
			continue
		}
		if example := f.Finding().Example; example != nil {
			examples = append(examples, example)
		}
	}
	return examples
}

// Cuts returns the times between which each workload's clean calls must be counted apart, for the
// findings that the sums bear out.
func (t *Tally) Cuts() map[status.Workload][]time.Time { return t.cutsOf((*finding).Holds) }

func (t *Tally) cutsOf(wanted func(*finding) bool) map[status.Workload][]time.Time {
	cuts := map[status.Workload][]time.Time{}
	for incident, f := range t.findings {
		if !wanted(f) {
			continue
		}
		for _, d := range f.Finding().Deployments {
			if workload := incident.Workload(&d); !d.First.IsZero() {
				cuts[workload] = append(cuts[workload], status.Cuts(d.First, d.Last)...)
			}
		}
	}
	return cuts
}

func (t *Tally) folded() []*detect.Finding {
	findings := make([]*detect.Finding, 0, len(t.findings))
	for _, f := range t.findings {
		findings = append(findings, f.Finding())
	}
	return findings
}

// WasteOverTime returns the series of a finding.
func (t *Tally) WasteOverTime(incident detect.Incident) Series {
	if f := t.findings[incident]; f != nil {
		return f.series
	}
	return Series{}
}

// Groups returns the groups by some dimensions, in the order of [SortGroups]. It returns nil unless
// they are among [Options.Groupings].
func (t *Tally) Groups(by ...string) []*Group {
	groups := slices.Collect(t.EachGroup(by...))
	SortGroups(groups, by)
	return groups
}

// EachGroup yields what Groups returns, in no order.
func (t *Tally) EachGroup(by ...string) iter.Seq[*Group] { return maps.Values(t.grouped(by)) }

// Group returns the group that has a value in a grouping by one dimension, or nil.
func (t *Tally) Group(dimension, value string) *Group { return t.grouped([]string{dimension})[value] }

func (t *Tally) grouped(by []string) map[string]*Group {
	for _, g := range t.groupings {
		if slices.Equal(g.by, by) {
			return g.groups
		}
	}
	return nil
}

// Days yields the sums that [Options.Days] asks for, in no order and without a First and a Last.
func (t *Tally) Days() iter.Seq2[DayKey, *Totals] { return maps.All(t.days) }

// Lifetime returns what the long lifetime would change for the traffic that one setting governs.
func (t *Tally) Lifetime(scope replay.Scope) replay.LifetimeSums { return t.lifetimes[scope] }

// UnpricedModels returns the sorted models of the calls that have tokens and no price.
func (t *Tally) UnpricedModels() []string { return t.names(unpricedModel) }

// UnlistedTiers returns the sorted service tiers that have no listed price.
func (t *Tally) UnlistedTiers() []string { return t.names(unlistedTier) }

// Captures returns the sources' advice on how to show what their calls lack, sorted.
func (t *Tally) Captures() []string { return t.names(capture) }

func (t *Tally) names(kind gapKind) []string {
	var names []string
	for g := range t.gaps {
		if g.kind == kind {
			names = append(names, g.name)
		}
	}
	slices.Sort(names)
	return names
}
