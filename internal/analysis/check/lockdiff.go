package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cachescope/cachescope/internal/text/human"
)

const (
	staleDescription = "stale-description"
	acceptChange     = "If this is meant, run the check with --update and commit the lock: the release will load each cached prefix again once. If not, undo it."
)

// compareLock pairs each prefix of the input with the locked one that is most like it, and says how they differ.
func compareLock(locked, current []*prefix) (problems []Problem) {
	partners := pairUp(locked, current)
	taken := map[*prefix]bool{}
	for _, now := range current {
		before := partners[now]
		if before == nil {
			problems = append(problems, Problem{Level: Failure, Rule: "lock", Message: "the lock does not have " + now.String(), Fix: acceptChange}.at(now.source))
			continue
		}
		taken[before] = true
		changes, stale := differences(before, now)
		if len(changes) > 0 {
			problems = append(problems, Problem{
				Level: Failure, Rule: "lock", Message: now.title() + " differs from the lock: " + strings.Join(changes, "; "), Fix: acceptChange,
			}.at(now.source))
		}
		if len(stale) > 0 {
			problems = append(problems, Problem{
				Level: Failure, Rule: staleDescription, Where: "tools",
				Message: "the schema changed and the description did not: " + human.List(stale, namesShown),
				Fix:     "The model learns how to use a tool from its description. Bring that up to date, then run the check with --update.",
			}.at(now.source))
		}
	}
	for _, before := range locked {
		if !taken[before] {
			problems = append(problems, Problem{
				Level: Failure, Rule: "lock", Message: "the input no longer has " + before.String(),
				Fix: "Check that the requests of every app are in the input. If the app is gone, run the check with --update and commit the lock.",
			})
		}
	}
	return problems
}

func (p *prefix) title() string {
	if p.App == "" {
		return "the prefix"
	}
	return "the prefix of " + p.App
}

func (p *prefix) String() string {
	text := fmt.Sprintf("%s with %s and %s", p.title(), human.Plural(len(p.System), "system block"), human.Plural(len(p.Tools), "tool"))
	if len(p.Tools) > 0 {
		text += " (" + human.List(names(p.Tools), 3) + ")"
	}
	return text
}

// traits returns what two versions of one app's prefix tend to have in common.
func (p *prefix) traits() map[string]bool {
	traits := map[string]bool{}
	for _, t := range slices.Concat(p.Tools, p.Deferred) {
		traits["tool "+t.Name], traits[t.Definition] = true, true
	}
	for _, block := range p.System {
		traits[block.Hash] = true
	}
	return traits
}

// pairUp maps current prefixes to locked ones: equal ones first, then the most alike, and at last
// whatever is left if that is one on each side.
func pairUp(locked, current []*prefix) map[*prefix]*prefix {
	type candidate struct {
		before, now *prefix
		likeness    float64
	}
	lockedTraits := make([]map[string]bool, len(locked))
	for i, before := range locked {
		lockedTraits[i] = before.traits()
	}
	var candidates []candidate
	for _, now := range current {
		traits := now.traits()
		for i, before := range locked {
			shared := 0
			for trait := range traits {
				if lockedTraits[i][trait] {
					shared++
				}
			}
			c := candidate{before, now, float64(shared) / float64(max(1, len(traits), len(lockedTraits[i])))}
			if shared == len(traits) && shared == len(lockedTraits[i]) {
				if changes, _ := differences(before, now); changes == nil {
					c.likeness++
				}
			}
			if now.App != "" && now.App == before.App {
				c.likeness += 2
			}
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.likeness, a.likeness) })
	partners, taken := map[*prefix]*prefix{}, map[*prefix]bool{}
	for _, c := range candidates {
		lastTwo := len(partners) == len(locked)-1 && len(partners) == len(current)-1
		if partners[c.now] == nil && !taken[c.before] && (c.likeness > 0 || lastTwo) {
			partners[c.now], taken[c.before] = c.before, true
		}
	}
	return partners
}

// differences words the changes between two versions of a prefix, and names the tools whose schema
// changed under the same description.
func differences(before, now *prefix) (changes, stale []string) {
	const schemaChanged = "schema changed"
	kinds := []string{"added", "removed", "now deferred", "no longer deferred", "description changed", schemaChanged, "definition changed in wording or key order", "definition changed"}
	byKind := map[string][]string{}
	record := func(kind, name string) { byKind[kind] = append(byKind[kind], name) }

	type entry struct {
		lockedTool
		deferred bool
	}
	entries := func(p *prefix) (all []entry) {
		for i, t := range slices.Concat(p.Tools, p.Deferred) {
			all = append(all, entry{t, i >= len(p.Tools)})
		}
		return all
	}
	older := entries(before)
	unmatched := map[string][]int{} // Names can repeat.
	for i, t := range older {
		unmatched[t.Name] = append(unmatched[t.Name], i)
	}
	var order []int // the old places of the tools that stay loaded
	for _, t := range entries(now) {
		if len(unmatched[t.Name]) == 0 {
			record("added", t.Name)
			continue
		}
		at := unmatched[t.Name][0]
		old := older[at]
		unmatched[t.Name] = unmatched[t.Name][1:]
		switch {
		case t.deferred && !old.deferred:
			record("now deferred", t.Name)
		case !t.deferred && old.deferred:
			record("no longer deferred", t.Name)
		case !t.deferred:
			order = append(order, at)
		}
		switch {
		case t.Definition == old.Definition:
		case t.Schema == "":
			record("definition changed", t.Name)
		case t.Description != old.Description:
			record("description changed", t.Name)
			if t.Schema != old.Schema {
				record(schemaChanged, t.Name)
			}
		case t.Schema != old.Schema:
			record(schemaChanged, t.Name)
			stale = append(stale, t.Name)
		default:
			record("definition changed in wording or key order", t.Name)
		}
	}
	for i, t := range older {
		if slices.Contains(unmatched[t.Name], i) {
			record("removed", t.Name)
		}
	}

	for _, kind := range kinds {
		if tools := byKind[kind]; tools != nil {
			changes = append(changes, kind+": "+human.List(tools, namesShown))
		}
	}
	if !slices.IsSorted(order) {
		changes = append(changes, "the tools are in another order")
	}
	return append(changes, systemDifferences(before, now)...), stale
}

func systemDifferences(before, now *prefix) (changes []string) {
	for i := range min(len(before.System), len(now.System)) {
		if old, block := before.System[i], now.System[i]; old.Hash != block.Hash {
			changes = append(changes, fmt.Sprintf("system[%d] changed (%s bytes, was %s)", i, human.Count(block.Bytes), human.Count(old.Bytes)))
			break
		}
	}
	if len(before.System) != len(now.System) {
		changes = append(changes, fmt.Sprintf("%s ahead of the cache point, was %d", human.Plural(len(now.System), "system block"), len(before.System)))
	}
	if !slices.Equal(before.CachePoints, now.CachePoints) {
		points := func(p *prefix) string { return cmp.Or(strings.Join(p.CachePoints, ", "), "none") }
		changes = append(changes, fmt.Sprintf("cache points: %s, was %s", points(now), points(before)))
	}
	return changes
}
