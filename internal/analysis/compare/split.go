package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/cachescope/cachescope/llm"
)

// A factor is one of the things that a bill is the product of. Each item but wholePrompt and
// newContent is the factor of its own amount.
type factor string

const (
	requests   factor = "requests"
	modelMix   factor = "model-mix"
	prices     factor = "prices"
	promptSize factor = "prompt-size"
	writeMix   factor = "write-premium"
	// promptVolume stands for requests and promptSize where requests are not counted.
	promptVolume factor = "prompt-volume"
	// unsplit is no factor, but the change in money that has no tokens to go with it.
	unsplit factor = "unsplit"
)

// A Part is what one factor added to the cost.
type Part struct {
	Name string  `json:"name"`
	USD  llm.USD `json:"usd"`
	// Detail gives the factor's value on each side.
	Detail string `json:"detail"`
}

// phrases name parts in a sentence. Any other is the cause of a miss.
var phrases = map[string]string{
	string(requests):      "the number of requests",
	string(modelMix):      "the mix of models",
	string(prices):        "prices",
	string(promptSize):    "the size of prompts",
	string(promptVolume):  "the volume of prompts",
	string(output):        "output",
	string(writeMix):      "the premium on writes",
	string(firstLoads):    "first loads",
	string(webSearches):   "web searches",
	string(unjudged):      "loads that could not be judged",
	string(cacheWrites):   "cache writes",
	string(uncachedInput): "uncached input",
	string(unsplit):       "money without priced tokens",
	string(newContent):    "new content",
	string(reads):         "cache reads",
	string(other):         "other charges",
	"compaction":          "rebuilds after compaction",
	"below-minimum":       "prompts too short to cache",
	"no-breakpoint":       "missing breakpoints",
}

// Phrase names the part in a sentence.
func (p Part) Phrase() string { return cmp.Or(phrases[p.Name], p.Name+" misses") }

// split moves one factor after another from its value before to its value after, and gives each the
// change in cost that its step makes.
func split(before, after *ledger, exports bool) []Part {
	b := newBlend(before, after)
	if before.onlyMoney() || after.onlyMoney() {
		return []Part{{string(unsplit), after.cost - before.cost, b.detail(unsplit)}}
	}
	// Sums of floats are off in their last places, which must not show as a change.
	noise := max(1, 1e-10*math.Abs(float64(max(before.cost, after.cost))))
	var parts []Part
	cost := b.cost()
	for _, f := range b.factors(exports) {
		b.moved[f] = true
		part, next := Part{Name: string(f), Detail: b.detail(f)}, b.cost()
		if math.Abs(next-cost) >= noise {
			part.USD = llm.USD(math.Round(next - cost))
		}
		cost = next
		if f != writeMix || part.USD != 0 {
			parts = append(parts, part)
		}
	}
	if before.unsplit != 0 || after.unsplit != 0 {
		parts = append(parts, Part{string(unsplit), after.unsplit - before.unsplit, b.detail(unsplit)})
	}
	settle(parts, after.cost-before.cost)
	return parts
}

// factors returns the order of the steps. Loads come last, so that a new cause's part is its waste.
func (b *blend) factors(exports bool) []factor {
	order := []factor{requests, modelMix, prices, b.promptFactor(), factor(output), writeMix}
	if !b.countsRequests() {
		order = order[1:]
	}
	if !exports {
		order = append(order, factor(firstLoads))
	}
	for _, it := range b.items {
		if it != wholePrompt && it != newContent && !slices.Contains(order, factor(it)) {
			order = append(order, factor(it))
		}
	}
	return order
}

// settle gives what rounding left over to the largest part, so that the parts add up exactly.
func settle(parts []Part, change llm.USD) {
	largest := 0
	for i, part := range parts {
		change -= part.USD
		if abs(part.USD) > abs(parts[largest].USD) {
			largest = i
		}
	}
	parts[largest].USD += change
}

func abs(amount llm.USD) llm.USD { return max(amount, -amount) }
