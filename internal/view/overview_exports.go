package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cachescope/cachescope/internal/analysis/billing"
	"github.com/cachescope/cachescope/internal/analysis/overview"
	"github.com/cachescope/cachescope/internal/text/human"
	"github.com/cachescope/cachescope/llm"
)

// exportSection shows usage exports apart from the calls, since both may describe the same requests.
func (o overviewView) exportSection() []Block {
	a := o.Exports
	blocks := []Block{Heading{Text: "Usage exports", ID: "exports"}, Lead(exportVerdict(a)), exportFigures(a)}
	if timeline := exportTimeline(a); timeline != nil {
		blocks = append(blocks, timeline)
	}
	blocks = append(blocks, classBreakdown(byClass(a.Totals.Cost, a.Totals.Unsplit)))
	say := func(format string, args ...any) {
		blocks = append(blocks, Paragraph{Text: fmt.Sprintf(format, args...)})
	}
	total := billing.TotalCoverage(a.Reconciliation)
	if share := total.CostShare(); share != nil {
		say("The logs account for %s of the %s in the exports.", FractionCell(*share).Shown, human.Dollars(*total.Cost))
	}
	if apart := disagreeing(a.PriceChecks); len(apart) > 0 {
		say("The prices used here differ from the bill in %d of %s. `cachescope report` lists them.",
			len(apart), human.Plural(len(a.PriceChecks), "comparison"))
	}
	if o.Totals.Requests > 0 {
		say("The logs and the exports may describe the same requests, so they are never added up.")
	}
	return blocks
}

func (o overviewView) workloadSection() []Block {
	heading := Heading{Text: "Workloads that cache badly", ID: "workloads"}
	blocks := findingSection(heading, o.Exports.Findings, exportFinding)
	if blocks == nil {
		return nil
	}
	return slices.Insert(blocks, 1, Block(Paragraph{Text: billing.Capture}))
}

// billedSection has the table that --by asks for, or else those that tell the rows of the exports apart.
func (o overviewView) billedSection() []Block {
	var tables []Block
	add := func(breakdown billing.Breakdown, most int) {
		all := len(breakdown.Groups)
		breakdown.Groups = first(breakdown.Groups, most)
		table := withOmitted(breakdownTable(breakdown), all)
		table.Title = "By " + strings.Join(breakdown.Dimensions, ", ")
		tables = append(tables, table)
	}
	if len(o.By) > 0 {
		add(o.Exports.By(o.By...), overview.MostRows)
	} else {
		usual := [][]string{{"workspace"}, {"key"}, {"user"}, {"model"}}
		for _, breakdown := range o.Exports.Breakdowns(usual...) {
			if len(breakdown.Groups) > 1 {
				add(breakdown, usualRows)
			}
		}
	}
	if len(tables) == 0 {
		return nil
	}
	return slices.Insert(tables, 0, Block(Heading{Text: "Where it was billed", ID: "billed"}))
}

// exportVerdict is the sentence for someone who reads no further.
func exportVerdict(a *billing.Analysis) string {
	opening := "No price is known for the tokens in the exports."
	if cost := a.Totals.Total(); cost != nil {
		opening = "The exports come to " + human.Dollars(*cost) + "."
		if remark := a.Totals.CostRemark(); remark != "" {
			opening = "The exports come to " + remark + "."
		}
	}
	var estimated llm.USD
	for _, f := range a.Findings {
		if f.Estimated != nil {
			estimated += *f.Estimated
		}
	}
	workloads := human.Plural(len(a.Findings), "workload")
	switch {
	case estimated > 0:
		return fmt.Sprintf("%s Better caching in %s might have saved about %s.",
			opening, workloads, human.Dollars(estimated))
	case len(a.Findings) > 0:
		return fmt.Sprintf("%s Caching works badly in %s.", opening, workloads)
	case a.Totals.HitRate() != nil:
		return opening + " No workload stands out in these sums."
	default:
		return opening
	}
}

func exportTimeline(a *billing.Analysis) *Timeline {
	cost := newPeriodSums(a.Start, a.End.Add(-time.Second), day, classes)
	for _, group := range a.By("day").Groups {
		at, err := time.Parse(time.DateOnly, group.Values[0])
		if err != nil {
			return nil // A row that sums a week or a month cannot be drawn on one of its days.
		}
		for class, amount := range byClass(group.Cost, group.Unsplit) {
			cost.add(at, class, amount)
		}
	}
	return cost.timeline("Cost")
}

func exportFigures(a *billing.Analysis) Figures {
	t := &a.Totals
	cost := Figure{Label: "Cost", Value: Optional(t.Total(), DollarsCell).Shown, Remark: exportPeriod(a)}
	if remark := t.CostRemark(); remark != "" {
		cost.Remark += "; " + remark
	}
	if t.UnpricedTokens > 0 {
		cost.Remark += "; " + human.Tokens(t.UnpricedTokens) + " tokens have no price"
	}
	figures := Figures{cost}
	add := func(label, value, remark string) {
		figures = append(figures, Figure{Label: label, Value: value, Remark: remark})
	}
	if billed := human.Dollars(t.Billed); t.HasBilled && billed != cost.Value {
		add("Billed", billed, "as the exports state it")
	}
	rate := t.HitRate()
	if rate == nil {
		add("Hit rate", human.Unknown, "the exports have no cache counters")
		return figures
	}
	add("Hit rate", FractionCell(*rate).Shown, "of "+human.Tokens(t.Usage.Prompt())+" prompt tokens")
	if t.Saved < 0 {
		add("Caching cost", human.Dollars(-t.Saved), "more than no caching")
	} else {
		add("Caching saved", dollarsIf(t.HasSaved, t.Saved).Shown, "against no caching")
	}
	return figures
}
