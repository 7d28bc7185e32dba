package view

import (
	"slices"
	"strings"
	"time"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/analysis/billing"
	"github.com/cachescope/cachescope/llm"
)

// An exportsJSON is the "buckets" member of a report in JSON. What is not orNull is null.
type exportsJSON struct {
	Totals         sumsJSON          `json:"totals"`
	Rows           int               `json:"rows"`
	Start          *time.Time        `json:"start"`
	End            *time.Time        `json:"end"`
	ByDay          []exportGroupJSON `json:"by_day"`
	ByModel        []exportGroupJSON `json:"by_model"`
	ByWorkspace    []exportGroupJSON `json:"by_workspace"`
	ByKey          []exportGroupJSON `json:"by_key"`
	Groups         []exportGroupJSON `json:"groups,omitzero"`
	Reconciliation *reconciledSet    `json:"reconciliation"`
	PriceChecks    []priceCheckJSON  `json:"price_checks"`
	Notes          []string          `json:"notes"`
}

type sumsJSON struct {
	Input          *int64    `json:"input"`
	CacheRead      *int64    `json:"cache_read"`
	CacheWrite     *int64    `json:"cache_write"`
	Output         *int64    `json:"output"`
	Cost           *llm.USD  `json:"cost_usd"`
	CacheWriteLong *int64    `json:"cache_write_long"`
	Requests       *int64    `json:"requests"`
	HitRate        *float64  `json:"hit_rate"`
	ReadsPerWrite  *float64  `json:"reads_per_write"`
	ByClass        *costJSON `json:"cost_by_class_usd"`
	Saved          *llm.USD  `json:"saved_usd"`
	Billed         *llm.USD  `json:"billed_usd"`
	UnpricedTokens int64     `json:"unpriced_tokens"`
	CostLow        *llm.USD  `json:"cost_low_usd"`
	CostHigh       *llm.USD  `json:"cost_high_usd"`
}

type costJSON struct {
	Input      llm.USD `json:"input"`
	CacheRead  llm.USD `json:"cache_read"`
	CacheWrite llm.USD `json:"cache_write"`
	Output     llm.USD `json:"output"`
	Other      llm.USD `json:"other"`
	Unsplit    llm.USD `json:"not_itemised"`
}

// An exportGroupJSON has the dimensions that were asked for, each null if the export is not grouped by it.
type exportGroupJSON struct {
	Hour         **string `json:"hour,omitempty"`
	Day          **string `json:"day,omitempty"`
	Week         **string `json:"week,omitempty"`
	Month        **string `json:"month,omitempty"`
	Provider     **string `json:"provider,omitempty"`
	Model        **string `json:"model,omitempty"`
	Workspace    **string `json:"workspace,omitempty"`
	Project      **string `json:"project,omitempty"`
	Key          **string `json:"key,omitempty"`
	User         **string `json:"user,omitempty"`
	Organisation **string `json:"organisation,omitempty"`
	sumsJSON
}

type reconciledSet struct {
	Totals coverageJSON   `json:"totals"`
	Rows   []coverageJSON `json:"rows"`
}

type coverageJSON struct {
	Day            string   `json:"day,omitempty"`
	Provider       string   `json:"provider,omitempty"`
	Model          string   `json:"model,omitempty"`
	Tokens         *int64   `json:"billed_tokens"`
	LoggedTokens   int64    `json:"logged_tokens"`
	TokenShare     *float64 `json:"token_share"`
	Cost           *llm.USD `json:"billed_usd"`
	LoggedCost     *llm.USD `json:"logged_usd"`
	CostShare      *float64 `json:"usd_share"`
	LoggedRequests int64    `json:"logged_requests"`
}

type priceCheckJSON struct {
	Provider  string     `json:"provider"`
	Model     *string    `json:"model"`
	Class     *llm.Class `json:"class"`
	Agrees    bool       `json:"agrees"`
	Days      int        `json:"days"`
	DaysApart int        `json:"days_apart"`
	Tokens    int64      `json:"tokens"`
	Ours      *llm.USD   `json:"priced_usd"`
	Billed    llm.USD    `json:"billed_usd"`
}

// newExportsJSON has groups by the given dimensions, if there are any. The analysis is nil without exports.
func newExportsJSON(a *billing.Analysis, by []string) *exportsJSON {
	if a == nil {
		a, by = new(billing.Analysis), nil
	}
	usual := a.Breakdowns([]string{"day"}, []string{"model"}, []string{"workspace"}, []string{"key"})
	d := &exportsJSON{
		Totals: newSumsJSON(&a.Totals), Rows: a.Rows,
		Start: orNull(a.Start, !a.Start.IsZero()), End: orNull(a.End, !a.End.IsZero()),
		ByDay: newBreakdownJSON(usual[0]), ByModel: newBreakdownJSON(usual[1]),
		ByWorkspace: newBreakdownJSON(usual[2]), ByKey: newBreakdownJSON(usual[3]),
		PriceChecks: []priceCheckJSON{}, Notes: orEmpty(a.Notes),
	}
	if a.Rows == 0 { // The sum of nothing is orNull.
		d.Totals = newSumsJSON(&billing.Sums{HasUsage: true, HasCost: true})
	}
	if d.Totals.Input != nil { // As in the totals of calls, reads that were not reported add nothing. A note says so.
		d.Totals.CacheRead = &a.Totals.Usage.CacheRead
	}
	if len(by) > 0 {
		d.Groups = newBreakdownJSON(a.By(by...))
	}
	if a.Reconciliation != nil {
		d.Reconciliation = &reconciledSet{Totals: newCoverageJSON(billing.TotalCoverage(a.Reconciliation))}
		for _, row := range a.Reconciliation {
			d.Reconciliation.Rows = append(d.Reconciliation.Rows, newCoverageJSON(row))
		}
	}
	for _, c := range a.PriceChecks {
		d.PriceChecks = append(d.PriceChecks, priceCheckJSON{
			c.Provider, orNull(c.Model, c.Model != ""), orNull(c.Class, c.Class != ""), c.Agrees(),
			c.Days, c.DaysApart, c.Tokens, c.Ours, c.Billed,
		})
	}
	return d
}

func newSumsJSON(s *billing.Sums) sumsJSON {
	u := s.Usage
	low, high := s.CostRange()
	return sumsJSON{
		Input: s.Count(llm.InputCount, u.Input), CacheRead: s.Count(llm.ReadCount, u.CacheRead),
		CacheWrite: s.Count(llm.WriteCount, u.CacheWrite), CacheWriteLong: s.Count(llm.WriteCount, u.CacheWriteLong),
		Output: s.Count(llm.OutputCount, u.Output), Requests: orNull(s.Requests, s.Requests > 0),
		HitRate: s.HitRate(), ReadsPerWrite: s.ReadsPerWrite(),
		Cost: s.Total(), Saved: orNull(s.Saved, s.HasSaved), Billed: orNull(s.Billed, s.HasBilled),
		UnpricedTokens: s.UnpricedTokens,
		ByClass: orNull(costJSON{
			s.Cost.Input, s.Cost.Read, s.Cost.Write, s.Cost.Output, s.Cost.Other, s.Unsplit,
		}, s.HasCost),
		CostLow: low, CostHigh: high,
	}
}

func newBreakdownJSON(b billing.Breakdown) []exportGroupJSON {
	groups := make([]exportGroupJSON, len(b.Groups))
	for i, g := range b.Groups {
		value := func(dimension string) **string {
			if at := slices.Index(b.Dimensions, dimension); at >= 0 {
				return new(orNull(g.Values[at], g.Values[at] != ""))
			}
			return nil
		}
		groups[i] = exportGroupJSON{
			value("hour"), value("day"), value("week"), value("month"),
			value("provider"), value("model"), value("workspace"), value("project"),
			value("key"), value("user"), value("organisation"),
			newSumsJSON(&g.Sums),
		}
	}
	return groups
}

func newCoverageJSON(c billing.Coverage) coverageJSON {
	return coverageJSON{
		c.Day, c.Provider, c.Model, c.Tokens, c.LoggedTokens, c.TokenShare(),
		c.Cost, c.LoggedCost, c.CostShare(), c.LoggedRequests,
	}
}

func exportFindingJSON(f *billing.Finding) findingJSON {
	return findingJSON{
		ID: f.ID, Cause: detect.Cause(f.Cause.Name), Summary: f.Cause.Summary,
		Actor: detect.YourRequests, Evidence: detect.Inferred,
		Where: f.Where(), Detail: strings.TrimSuffix(f.Detail+"; "+f.Arithmetic, "; "),
		Project: f.Workspace, Model: f.Model,
		FirstSeen: orNull(f.First, !f.First.IsZero()), LastSeen: orNull(f.Last, !f.Last.IsZero()),
		Wasted: new(llm.USD), Estimated: f.Estimated,
		Fix: f.Cause.Fix + " " + billing.Capture,
	}
}
