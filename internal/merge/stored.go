package merge

import (
	"slices"

	"github.com/cachescope/cachescope/llm"
)

// A store cannot hold all its calls in a Merger. It lists them under their Posted keys, and gives
// the Merger those that a record's Sought keys lead to.

// Posted returns the keys under which other records of the same request look for a call.
func Posted(call *llm.Call) []llm.Hash {
	keys := slices.Collect(new(Merger).postedKeys(call))
	if mayHaveTwin(call) {
		keys = append(keys, twinKey(call.Source.Format, call))
	}
	return keys
}

// TwinKeys returns the keys under which a record may find its request, within TwinWindow of its
// start, in a store that has calls of the given formats.
func TwinKeys(record *llm.Call, formats []string) (keys []llm.Hash) {
	for _, format := range formats {
		if format != record.Source.Format && mayHaveTwin(record) {
			keys = append(keys, twinKey(format, record))
		}
	}
	return keys
}

// Sought returns the keys under which a record may find its request.
func Sought(record *llm.Call) (keys []llm.Hash) {
	for _, id := range record.IDs {
		keys = append(keys, indexKey(ownID, id.Value))
		if id.Kind == llm.SpanID {
			keys = append(keys, indexKey(enclosingID, id.Value))
		}
	}
	if record.Conversation != "" && record.Usage.Prompt() > 0 {
		keys = append(keys, countsKey(record))
	}
	switch {
	case isTotal(record):
		keys = append(keys, indexKey(conversationSalt, record.Conversation))
	case isItem(record):
		keys = append(keys, totalsKey(record))
	}
	return keys
}

// Formats returns the formats of the records of the call with a key, or nil if all had the same.
func (m *Merger) Formats(key string) []string {
	if formats := m.byKey[key].formats; len(formats) > 1 {
		return formats
	}
	return nil
}
