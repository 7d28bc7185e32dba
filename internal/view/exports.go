package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cachescope/cachescope/internal/analysis/billing"
	"github.com/cachescope/cachescope/internal/text/human"
)

// The most that is shown of usage exports without --by. JSON has everything.
const (
	mostExportGroups   = 10
	mostExportDays     = 31
	mostExportFindings = 10
	mostCoverageRows   = 40
)

// exportBlocks is the part of a report that shows usage exports. A table by the given dimensions
// takes the place of the usual ones.
func exportBlocks(a *billing.Analysis, by []string) []Block {
	blocks := slices.Concat(exportTotals(a), exportFindings(a))
	if len(by) > 0 {
		blocks = append(blocks, breakdownTable(a.By(by...)))
	} else {
		blocks = append(blocks, exportBreakdowns(a)...)
	}
	return slices.Concat(blocks, reconciliation(a.Reconciliation), priceChecks(a.PriceChecks))
}

// dates writes the days of two times in UTC, or the one day of both.
func dates(first, last time.Time) string {
	if first.IsZero() {
		return "an unknown period"
	}
	both := []string{first.UTC().Format(time.DateOnly), last.UTC().Format(time.DateOnly)}
	return strings.Join(slices.Compact(both), " to ")
}

func exportPeriod(a *billing.Analysis) string {
	return dates(a.Start, a.End.Add(-time.Second))
}

func exportTotals(a *billing.Analysis) []Block {
	t := &a.Totals
	cost := Optional(t.Total(), DollarsCell).Shown
	if remark := t.CostRemark(); remark != "" {
		cost = "about " + cost + " (" + remark + ")"
	}
	if t.HasCost && t.UnpricedTokens > 0 {
		cost += " and " + human.Tokens(t.UnpricedTokens) + " tokens without a price"
	}
	blocks := []Block{Heading{Text: fmt.Sprintf("Usage exports, %s: cost %s", exportPeriod(a), cost)}}
	var facts []string
	if rate := t.HitRate(); rate != nil {
		facts = append(facts, "Hit rate "+FractionCell(*rate).Shown+".")
	}
	if perWrite := t.ReadsPerWrite(); perWrite != nil {
		facts = append(facts, ratioCell(*perWrite).Shown+" reads per write.")
	}
	switch {
	case t.Saved > 0:
		facts = append(facts, "Caching saved "+human.Dollars(t.Saved)+" against no caching.")
	case t.Saved < 0:
		facts = append(facts, "Caching cost "+human.Dollars(-t.Saved)+" more than no caching.")
	}
	if t.HasBilled && t.Billed != t.Cost.Total()+t.Unsplit {
		facts = append(facts, "The exports state "+human.Dollars(t.Billed)+" as billed.")
	}
	if len(facts) > 0 {
		blocks = append(blocks, Paragraph{Text: strings.Join(facts, " ")})
	}
	return append(blocks, classTable(t))
}

func exportFindings(a *billing.Analysis) []Block {
	var findings Findings
	for _, f := range first(a.Findings, mostExportFindings) {
		findings.Items = append(findings.Items, exportFinding(f))
	}
	var next string
	switch hidden := len(a.Findings) - len(findings.Items); {
	case hidden > 0:
		next = human.Plural(hidden, "smaller finding") + " left out; --json has them all. " + billing.Capture
	case len(a.Findings) > 0:
		next = billing.Capture +
			" For a workload's days, run `cachescope explain " + a.Findings[0].ID + "` with the same input."
	case a.Totals.HitRate() != nil:
		next = "No workload stands out in these sums. They cannot show what single requests did: " +
			"for that, report on request logs or traces, which `cachescope record -- COMMAND` can capture."
	default:
		return nil
	}
	return []Block{findings, Paragraph{Text: next}}
}

func exportAmount(f *billing.Finding) string {
	if f.Estimated == nil {
		return human.Unknown
	}
	return "~" + human.Dollars(*f.Estimated)
}

func exportFinding(f *billing.Finding) Finding {
	shown := Finding{
		Amount: exportAmount(f), Name: f.Cause.Name, Summary: f.Cause.Summary, ID: f.ID, Tone: Warning,
		Actor: Series{"Estimate", "idle"}, Place: f.Where(),
		Facts: []Fact{{"evidence", f.Detail}}, Fix: f.Cause.Fix,
	}
	if !f.First.IsZero() {
		shown.Place += ", " + dates(f.First, f.Last)
	}
	if f.Arithmetic != "" {
		shown.Facts = append(shown.Facts, Fact{"estimate", f.Arithmetic})
	}
	return shown
}

// exportBreakdowns returns a table for each dimension that tells the buckets apart.
func exportBreakdowns(a *billing.Analysis) []Block {
	var lists [][]string
	for _, dimension := range []string{"provider", "organisation", "model", "workspace", "key", "user", "day"} {
		if dimension == "model" || a.Varies(dimension) {
			lists = append(lists, []string{dimension})
		}
	}
	var blocks []Block
	for _, breakdown := range a.Breakdowns(lists...) {
		dimension := breakdown.Dimensions[0]
		all := breakdown.Groups
		namesTheModel := dimension == "model" && len(all) == 1 && all[0].Values[0] != ""
		if len(all) < 2 && !namesTheModel {
			continue
		}
		if dimension == "day" {
			breakdown.Groups = last(all, mostExportDays)
		} else {
			breakdown.Groups = first(all, mostExportGroups)
		}
		table := breakdownTable(breakdown)
		if hidden := len(all) - len(breakdown.Groups); hidden > 0 {
			table.Omitted = fmt.Sprintf("%s left out; --by %s shows them all.",
				human.Plural(hidden, dimension), dimension)
		}
		blocks = append(blocks, table)
	}
	return blocks
}

func reconciliation(all []billing.Coverage) []Block {
	if all == nil {
		return nil
	}
	blocks := []Block{Heading{Text: "Logs against the exports"}}
	say := func(text string) { blocks = append(blocks, Paragraph{Text: text}) }
	total := billing.TotalCoverage(all)
	var shares []string
	if share := total.TokenShare(); share != nil {
		shares = append(shares, fmt.Sprintf("%s of the %s tokens",
			FractionCell(*share).Shown, human.Tokens(*total.Tokens)))
	}
	if share := total.CostShare(); share != nil {
		shares = append(shares, fmt.Sprintf("%s of the %s", FractionCell(*share).Shown, human.Dollars(*total.Cost)))
	}
	if len(shares) > 0 {
		say("The logs account for " + strings.Join(shares, " and ") + " billed. The two are never added up.")
	}

	days, loggedDays := map[string]bool{}, map[string]bool{}
	for _, row := range all {
		days[row.Day] = true
		if row.LoggedRequests > 0 {
			loggedDays[row.Day] = true
		}
	}
	rows := slices.DeleteFunc(slices.Clone(all), func(row billing.Coverage) bool { return !loggedDays[row.Day] })
	table := coverageTable(last(rows, mostCoverageRows))
	if hidden := len(rows) - len(table.Rows); hidden > 0 {
		table.Omitted = human.Plural(hidden, "earlier row") + " left out; --json has them all."
	}
	blocks = append(blocks, table)
	if without := len(days) - len(loggedDays); without > 0 {
		say("The exports also cover " + human.Plural(without, "day") + " for which the logs have nothing.")
	}
	exceeds := func(row billing.Coverage) bool {
		return row.Tokens != nil && row.LoggedTokens > *row.Tokens+*row.Tokens/100
	}
	if slices.ContainsFunc(rows, exceeds) {
		say("Where the logs have more than the export, it was filtered or taken earlier, " +
			"or the requests were billed to another account or to a subscription.")
	}
	return blocks
}

// disagreeing returns the comparisons in which our prices differ from the bill.
func disagreeing(checks []billing.PriceCheck) []billing.PriceCheck {
	return slices.DeleteFunc(slices.Clone(checks), func(c billing.PriceCheck) bool { return c.Agrees() })
}

func priceChecks(checks []billing.PriceCheck) []Block {
	if len(checks) == 0 {
		return nil
	}
	heading, apart := Heading{Text: "Our prices against the bill"}, disagreeing(checks)
	if len(apart) == 0 {
		const text = "They agree, to 1% or to the rounding of the bill, on every day that has both tokens and a bill."
		return []Block{heading, Paragraph{Text: text}}
	}
	text := fmt.Sprintf("They differ in %d of %s. A difference on every day is a discount or a wrong price, "+
		"which --prices corrects. One on the last day alone, or one that varies, suggests exports taken at "+
		"different times or with different filters.", len(apart), human.Plural(len(checks), "comparison"))
	return []Block{heading, Paragraph{Text: text}, priceCheckTable(apart)}
}

// Workload explains a finding of usage exports, with its method and its workload's days.
func Workload(a *billing.Analysis, f *billing.Finding) View { return workloadView{f, a.Days(f)} }

type workloadView struct {
	finding *billing.Finding
	days    billing.Breakdown
}

func (w workloadView) Page() *Page {
	return &Page{Blocks: []Block{
		Findings{Items: []Finding{exportFinding(w.finding)}}, w.Table(),
		Paragraph{Text: w.finding.Cause.Method}, Paragraph{Text: billing.Capture},
	}}
}

func (w workloadView) Table() *Table { return breakdownTable(w.days) }

func (w workloadView) JSON() any {
	return struct {
		Finding findingJSON       `json:"finding"`
		Method  string            `json:"method"`
		Days    []exportGroupJSON `json:"days"`
		Fix     string            `json:"fix"`
	}{exportFindingJSON(w.finding), w.finding.Cause.Method, newBreakdownJSON(w.days), w.finding.Cause.Fix}
}
