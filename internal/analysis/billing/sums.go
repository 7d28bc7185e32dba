package billing

import (
	"time"

	"github.com/cachescope/cachescope/internal/text/human"
	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
)

const day = 24 * time.Hour

// A span is the whole UTC days that a bucket touches, counted from 1970. It is one day, except for
// a row that sums a week or a month.
type span struct{ first, last int32 }

func dayNumber(t time.Time) int32 { return int32(t.Unix() / int64(day/time.Second)) }

func dayStart(number int32) time.Time {
	return time.Unix(int64(number)*int64(day/time.Second), 0).UTC()
}

func date(number int32) string {
	if dayStart(number).IsZero() {
		return "an unknown period"
	}
	return dayStart(number).Format(time.DateOnly)
}

func spanOf(b *llm.Bucket) span {
	first := dayNumber(b.Start)
	if b.End.Sub(b.Start) <= day {
		return span{first, first}
	}
	return span{first, dayNumber(b.End.Add(-time.Second))}
}

func (s span) String() string {
	if s.first == s.last {
		return date(s.first)
	}
	return date(s.first) + " to " + date(s.last)
}

// Sums are the figures of a set of buckets.
type Sums struct {
	Usage    llm.Usage
	Requests int64
	// Cost is what a row says was billed for it, and else the price of its tokens. Unsplit is the
	// part that a bill gives without saying for what.
	Cost    price.Cost
	Unsplit llm.USD
	// Margin says how far the bill may lie from the whole cost.
	Margin price.Margin
	// Billed is all the money that exports state, including that which repeats the cost of tokens.
	Billed llm.USD
	// Saved is what the priced prompt tokens would have cost as plain input, less what they did cost.
	Saved llm.USD
	// UnpricedTokens have no part in Cost.
	UnpricedTokens int64
	// hiddenPrompt counts the prompt tokens of rows that do not say how many were read.
	hiddenPrompt int64
	// These say whether Usage, Cost, Billed and Saved are known.
	HasUsage, HasCost, HasBilled, HasSaved bool
}

// sumsOf returns the figures of one bucket.
func (a *Analysis) sumsOf(b pricedBucket) Sums {
	s := Sums{Usage: b.Usage, Requests: b.Requests, Billed: billedOf(b.Bucket), HasUsage: hasTokens(b.Bucket), HasBilled: b.Billed != nil}
	if rates := &b.rates; s.HasUsage && b.priced {
		s.Cost, s.Margin, s.HasCost, s.HasSaved = rates.Cost(b.Usage), b.margin, true, !hidesCache(b.Bucket)
		s.Saved = uncachedCost(rates, &b.Usage) - s.Cost.Input - s.Cost.Read - s.Cost.Write
	}
	if hidesCache(b.Bucket) {
		s.hiddenPrompt = b.Usage.Prompt()
	}
	repeatsUsage := !s.HasUsage && a.usageDays[providerDay{b.Provider, dayNumber(b.Start)}].mayInclude(b.Organisation)
	if s.HasBilled && !repeatsUsage {
		s.Cost, s.Margin, s.HasCost = price.Cost{}, price.Margin{}, true
		if part := partOf(&s.Cost, classOf(b.Bucket)); part != nil {
			*part = s.Billed
		} else {
			s.Unsplit = s.Billed
		}
	}
	if !s.HasCost {
		s.UnpricedTokens = tokensOf(b.Usage)
	}
	return s
}

// uncachedCost returns what the prompt tokens of a usage would cost as plain input.
func uncachedCost(rates *price.Rates, u *llm.Usage) llm.USD {
	audio, image := u.Audio.Input+u.Audio.CacheRead, u.Image.Input+u.Image.CacheRead
	if audio+image == 0 {
		return rates.Input.Of(u.Prompt())
	}
	return rates.Cost(llm.Usage{Input: u.Prompt(), Audio: llm.Media{Input: audio}, Image: llm.Media{Input: image}}).Input
}

// partOf returns the field for a class, or nil if it is none.
func partOf(cost *price.Cost, class llm.Class) *llm.USD {
	switch class {
	case llm.ClassInput:
		return &cost.Input
	case llm.ClassCacheRead:
		return &cost.Read
	case llm.ClassCacheWrite:
		return &cost.Write
	case llm.ClassOutput:
		return &cost.Output
	case llm.ClassOther:
		return &cost.Other
	}
	return nil
}

func (s *Sums) add(t *Sums) {
	if !s.HasUsage {
		s.Usage = t.Usage
	} else {
		s.Usage = s.Usage.Plus(t.Usage)
	}
	s.Requests += t.Requests
	s.Cost = plus(s.Cost, t.Cost)
	s.Unsplit += t.Unsplit
	s.Margin = s.Margin.Plus(t.Margin)
	s.hiddenPrompt += t.hiddenPrompt
	s.Billed += t.Billed
	s.Saved += t.Saved
	s.UnpricedTokens += t.UnpricedTokens
	s.HasUsage, s.HasCost = s.HasUsage || t.HasUsage, s.HasCost || t.HasCost
	s.HasBilled, s.HasSaved = s.HasBilled || t.HasBilled, s.HasSaved || t.HasSaved
}

func plus(a, b price.Cost) price.Cost {
	return price.Cost{Input: a.Input + b.Input, Read: a.Read + b.Read, Write: a.Write + b.Write, Output: a.Output + b.Output, Other: a.Other + b.Other}
}

// Total returns the whole cost, or nil if none of it is known.
func (s *Sums) Total() *llm.USD { return known(s.Cost.Total()+s.Unsplit, s.HasCost) }

// CostRange returns the least and the most that the bill can be. Both are nil if none of the cost is
// known, and high is also nil if a tier or a model has no price.
func (s *Sums) CostRange() (low, high *llm.USD) {
	if !s.HasCost {
		return nil, nil
	}
	least, high := s.Margin.Range(*s.Total(), s.UnpricedTokens == 0)
	return &least, high
}

// CostRemark says how far the bill may lie from the cost, such as "$34.00 to $50.00", and is empty
// if the cost is exact or unknown.
func (s *Sums) CostRemark() string {
	low, high := s.CostRange()
	if low == nil {
		return ""
	}
	return human.Between(*low, high)
}

// Count returns one of the counts, or nil if no row reported it.
func (s *Sums) Count(which llm.Counts, n int64) *int64 {
	return known(n, s.HasUsage && s.Usage.Has(which))
}

// HitRate returns the share of prompt tokens that were read from the cache.
func (s *Sums) HitRate() *float64 {
	return ratio(s.Count(llm.ReadCount, s.Usage.CacheRead), s.Usage.Prompt()-s.hiddenPrompt)
}

// ReadsPerWrite returns the tokens read for each one written, or nil if none was written.
func (s *Sums) ReadsPerWrite() *float64 {
	return ratio(s.Count(llm.ReadCount, s.Usage.CacheRead), s.Usage.CacheWrite)
}

func known[T any](value T, ok bool) *T {
	if !ok {
		return nil
	}
	return &value
}

func ratio[N ~int64](part *N, whole N) *float64 {
	if part == nil || whole == 0 {
		return nil
	}
	return new(float64(*part) / float64(whole))
}
