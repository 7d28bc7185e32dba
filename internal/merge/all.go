package merge

import (
	"cmp"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/cachescope/cachescope/llm"
)

// All merges records and returns the calls, without fragments, in order. The result does not
// depend on the order of the records, which it sorts.
func All(records []*llm.Call) []*llm.Call {
	var census Census
	for _, record := range records {
		census.Add(record)
	}
	slices.SortFunc(records, llm.Compare)
	return slices.AppendSeq(make([]*llm.Call, 0, len(records)), census.Merge(slices.Values(records)))
}

// A Census notes a few bytes of each record of a set. Most records have nothing to merge with, and those
// bytes tell which do, so that only they have to be held. The zero value is ready.
type Census struct {
	// ids has the hash of every id. withoutID is true if a record has none.
	ids       []uint64
	withoutID bool
	// format is that of the first record.
	format                string
	severalFormats, spans bool
	// hashedIDs is true if a record is known only by a hash of itself.
	hashedIDs bool
	// shareIDs is set by Merge.
	shareIDs bool
}

// Add notes a record. The order of the records does not matter.
func (c *Census) Add(record *llm.Call) {
	if len(c.ids) == 0 && !c.withoutID {
		c.format = record.Source.Format
	}
	for _, id := range record.IDs {
		c.ids = append(c.ids, xxh3.HashString(id.Value))
	}
	c.withoutID = c.withoutID || len(record.IDs) == 0
	c.hashedIDs = c.hashedIDs || onlyHashed(record)
	c.severalFormats = c.severalFormats || record.Source.Format != c.format
	c.spans = c.spans || isSpan(record)
}

// Merge returns the calls of the records that were added, without fragments. The records must be in the
// order of [llm.Compare], and so are the calls. Both can be ranged over more than once.
func (c *Census) Merge(records iter.Seq[*llm.Call]) iter.Seq[*llm.Call] {
	slices.Sort(c.ids)
	shared := repeated(c.ids)
	c.ids, c.shareIDs = nil, len(shared) > 0 || c.withoutID

	calls, formats := records, map[*llm.Call][]string{}
	if c.shareIDs {
		calls = mergeSome(&Merger{idsOnly: true}, calls, sharingIDs(shared), formats)
	}
	calls = withKeys(calls)
	if c.severalFormats && !oneFormat(calls) {
		calls = mergeSome(new(Merger), calls, resemblingOtherFormats(calls), formats)
	}
	return func(yield func(*llm.Call) bool) {
		for call := range calls {
			if !call.Fragment && !yield(call) {
				return
			}
		}
	}
}

// Overlaps is like the function [Overlaps] for what Merge returned. It does not range over calls that
// the census clears.
func (c *Census) Overlaps(calls iter.Seq[*llm.Call]) []string {
	var notes []string
	if c.severalFormats || c.spans {
		notes = append(lookAlikes(calls), unmatchedBatches(calls)...)
	}
	if c.shareIDs && (c.hashedIDs || c.withoutID) {
		notes = append(notes, filteredCopies(calls)...)
	}
	return notes
}

// withKeys gives its key to each record that was not merged.
func withKeys(records iter.Seq[*llm.Call]) iter.Seq[*llm.Call] {
	return func(yield func(*llm.Call) bool) {
		for record := range records {
			if record.Key == "" {
				record.Key = bestID(record).Value
			}
			if !yield(record) {
				return
			}
		}
	}
}

func oneFormat(calls iter.Seq[*llm.Call]) bool {
	var first *llm.Call
	for call := range calls {
		first = cmp.Or(first, call)
		if call.Source.Format != first.Source.Format {
			return false
		}
	}
	return true
}

// A selection reports whether a record may have another to merge with.
type selection func(*llm.Call) bool

// mergeSome merges the chosen records, and returns them among the others. It keeps formats, which holds
// those of the calls that have several, up to date.
func mergeSome(m *Merger, records iter.Seq[*llm.Call], chosen selection, formats map[*llm.Call][]string) iter.Seq[*llm.Call] {
	var groups []*group
	var isChosen []bool // by a record's place in the order
	for record := range records {
		isChosen = append(isChosen, chosen(record))
		if !isChosen[len(isChosen)-1] {
			continue
		}
		change := m.Restore(record, Past{Formats: formats[record]})
		if change.New {
			groups = append(groups, m.byKey[change.Call.Key])
		}
	}
	var merged []*llm.Call
	for _, g := range groups {
		if g.call == nil {
			continue
		}
		merged = append(merged, g.call)
		if len(g.formats) > 1 {
			formats[g.call] = g.formats
		}
	}
	slices.SortFunc(merged, llm.Compare)
	return func(yield func(*llm.Call) bool) {
		rest, place := merged, -1
		for record := range records {
			place++
			if isChosen[place] {
				continue
			}
			for ; len(rest) > 0 && llm.Compare(rest[0], record) < 0; rest = rest[1:] {
				if !yield(rest[0]) {
					return
				}
			}
			if !yield(record) {
				return
			}
		}
		slices.Values(rest)(yield)
	}
}

// sharingIDs selects the records that have no id, or one of the hashes of shared ids.
func sharingIDs(shared map[uint64]bool) selection {
	return func(record *llm.Call) bool {
		return len(record.IDs) == 0 || slices.ContainsFunc(record.IDs, func(id llm.ID) bool {
			return shared[xxh3.HashString(id.Value)]
		})
	}
}

// resemblingOtherFormats selects the calls whose counts another format has too, or whose
// conversation has a total.
func resemblingOtherFormats(calls iter.Seq[*llm.Call]) selection {
	const formatBits = 16
	counts := func(call *llm.Call) uint64 {
		return uint64(llm.Hash(call.Usage.Prompt()).Then(llm.Hash(call.Usage.Output))) >> formatBits
	}
	var hashes []uint64
	totals := map[string]bool{}
	var formats []string
	for call := range calls {
		if !slices.Contains(formats, call.Source.Format) {
			formats = append(formats, call.Source.Format)
		}
		hashes = append(hashes, counts(call)<<formatBits|uint64(slices.Index(formats, call.Source.Format)))
		if isTotal(call) {
			totals[call.Conversation] = true
		}
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	for i := range hashes {
		hashes[i] >>= formatBits
	}
	shared := repeated(hashes)
	return func(call *llm.Call) bool {
		return shared[counts(call)] || totals[call.Conversation]
	}
}

// repeated returns the values that a sorted list has more than once.
func repeated(sorted []uint64) map[uint64]bool {
	values := map[uint64]bool{}
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			values[sorted[i]] = true
		}
	}
	return values
}
