package status

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A Workload is one app's calls, or one coding agent's, for one team in one environment.
type Workload struct{ Project, Agent, Team, Environment string }

// WorkloadOf leaves out an agent's project, as its findings do.
func WorkloadOf(project, agent, team, environment string) Workload {
	if agent != "" {
		project = ""
	}
	return Workload{project, agent, team, environment}
}

// CleanCalls counts each workload's clean calls by the minute. It takes 8 bytes for each minute in
// which a workload had some, and does not depend on the order in which they are added.
type CleanCalls map[Workload][]count

// A count is the calls of a minute, since 1970. A workload's counts are in order of time.
type count struct{ minute, calls int32 }

func minuteOf(t time.Time) int32 { return int32(t.Unix() / 60) }

// from returns the position of the first count that is not before a minute.
func from(counts []count, minute int32) (i int, exact bool) {
	if last := len(counts) - 1; last >= 0 && counts[last].minute <= minute { // Calls mostly come in order.
		if counts[last].minute == minute {
			return last, true
		}
		return last + 1, false
	}
	return slices.BinarySearchFunc(counts, minute, func(c count, m int32) int { return cmp.Compare(c.minute, m) })
}

func add(counts []count, more count) []count {
	i, exact := from(counts, more.minute)
	if !exact {
		return slices.Insert(counts, i, more)
	}
	counts[i].calls += more.calls
	return counts
}

// Add counts calls at a time, unless that is zero.
func (c CleanCalls) Add(workload Workload, at time.Time, calls int) {
	if calls <= 0 || at.IsZero() {
		return
	}
	before := c[workload]
	after := add(before, count{minuteOf(at), int32(calls)})
	if len(after) > len(before) { // Otherwise the count was raised in place.
		c[workload] = after
	}
}

// Merge adds other counts. It changes no slice in place, so a shallow copy of c stays as it was.
func (c CleanCalls) Merge(other CleanCalls) {
	for workload, more := range other {
		both := slices.Clone(c[workload])
		for _, n := range more {
			both = add(both, n)
		}
		c[workload] = both
	}
}

// Cuts returns where [CleanCalls.Around] divides time for a finding's period. The calls between two
// neighbouring cuts may be counted together, at the earlier one.
func Cuts(first, last time.Time) []time.Time {
	return []time.Time{first.Truncate(time.Minute), last.Truncate(time.Minute).Add(time.Minute)}
}

// Around returns a workload's clean calls in the minutes from first to last, and in those after.
func (c CleanCalls) Around(workload Workload, first, last time.Time) (during, since int) {
	counts, lastMinute := c[workload], minuteOf(last)
	start, _ := from(counts, minuteOf(first))
	for _, n := range counts[start:] {
		if n.minute <= lastMinute {
			during += int(n.calls)
		} else {
			since += int(n.calls)
		}
	}
	return during, since
}

// Trim bounds the counts of an endless stream, as Condense does. Past most workloads, it also forgets
// those without findings.
func (c CleanCalls) Trim(most int, cuts map[Workload][]time.Time) {
	if len(c) > most {
		maps.DeleteFunc(c, func(workload Workload, _ []count) bool { return cuts[workload] == nil })
	}
	c.Condense(most, cuts)
}

// Condense keeps so many of each workload's latest minutes apart, and sums the earlier ones between its
// findings' cuts. That changes nothing for those findings, nor for any that begins or ends in a later minute.
func (c CleanCalls) Condense(most int, cuts map[Workload][]time.Time) {
	for workload, counts := range c {
		if len(counts) <= most {
			continue
		}
		old, latest := counts[:len(counts)-most], counts[len(counts)-most:]
		var sums []count
		for _, cut := range slices.SortedFunc(slices.Values(cuts[workload]), time.Time.Compare) {
			sums = add(sums, count{minute: minuteOf(cut)})
		}
		for _, n := range old {
			if next, _ := from(sums, n.minute+1); next > 0 {
				sums[next-1].calls += n.calls
			}
		}
		c[workload] = append(slices.DeleteFunc(sums, func(n count) bool { return n.calls == 0 }), latest...)
	}
}
