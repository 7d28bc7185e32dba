package export_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/internal/analysis/billing"
	"github.com/cachescope/cachescope/llm"
)

// readFiles reads each text as a file of its own, called 0, 1 and so on. All the data is synthetic.
func readFiles(t *testing.T, options ingest.Options, texts ...string) *ingest.Batch {
	t.Helper()
	files := make(fstest.MapFS)
	for i, text := range texts {
		files[fmt.Sprint(i)] = &fstest.MapFile{Data: []byte(text)}
	}
	batch, err := ingest.NewReader(options).ReadFS(t.Context(), files)
	if err != nil || batch.SkippedFiles+batch.SkippedRecords > 0 {
		t.Fatalf("got the error %v and the batch %+v", err, batch)
	}
	return batch
}

func analyse(t *testing.T, texts ...string) *billing.Analysis {
	t.Helper()
	return billing.Analyse(readFiles(t, ingest.Options{}, texts...).Buckets, billing.Options{})
}

func costOf(a *billing.Analysis) string {
	cost, _ := a.Totals.CostAndSaving()
	return fmt.Sprint(cost)
}

func notesOf(a *billing.Analysis) string { return strings.Join(a.Notes, "\n") }

func septemberDay(day int) string {
	return fmt.Sprintf(`"starting_at":"2026-09-%02dT00:00:00Z","ending_at":"2026-09-%02dT00:00:00Z"`, day, day+1)
}

// twoDollars is a million tokens of input.
const twoDollars = `"model":"claude-sonnet-5","uncached_input_tokens":1000000,"cache_read_input_tokens":0,"output_tokens":0`

func TestMissingPagesAreNoted(t *testing.T) {
	// Each page has two days, and the first is idle.
	days := func(first int, more bool) string {
		return fmt.Sprintf(`{"data":[{%s,"results":[]},{%s,"results":[{%s}]}],"has_more":%t}`+"\n",
			septemberDay(first), septemberDay(first+1), twoDollars, more)
	}
	idle := `{"data":[{` + septemberDay(3) + `,"results":[]}],"has_more":false}`
	bill := `{"data":[{` + septemberDay(3) + `,"results":[{"amount":"1"}]}],"has_more":false}`
	key := func(name string, more bool) string { return analytics(`"api_key_id":"`+name+`"`, more) }
	for name, test := range map[string]struct {
		files   []string
		missing bool
	}{
		"the last page alone":          {[]string{days(1, false)}, false},
		"the first page alone":         {[]string{days(1, true)}, true},
		"two files":                    {[]string{days(1, true), days(3, false)}, false},
		"two pages, joined":            {[]string{days(1, true) + days(3, false)}, false},
		"two pages, joined in reverse": {[]string{days(3, false) + days(1, true)}, false},
		"an idle last page":            {[]string{days(1, true) + idle}, false},
		"no last page":                 {[]string{days(1, true), days(3, true)}, true},
		"no middle file":               {[]string{days(1, true), days(5, false)}, true},
		"no middle page":               {[]string{days(1, true) + days(5, false)}, true},
		"only a bill for the next day": {[]string{days(1, true), bill}, true},
		"rows without their last page": {[]string{key("a", true) + key("b", true)}, true},
		"rows in two files":            {[]string{key("a", true), key("b", false)}, false},
		"rows and an earlier export":   {[]string{key("a", true), days(1, false)}, true},
	} {
		t.Run(name, func(t *testing.T) {
			if notes := notesOf(analyse(t, test.files...)); strings.Contains(notes, "has_more") != test.missing {
				t.Errorf("got the notes %q", notes)
			}
		})
	}
}

const cursorHeader = "Date,Kind,Model,Max Mode,Input (w/ Cache Write),Input (w/o Cache Write),Cache Read,Output Tokens,Cost\n"

// cursorEvent returns an event of so many million tokens of input, whose list price is $2 a million.
func cursorEvent(second, millions int, cost string) string {
	when := time.Date(2026, time.September, 14, 9, 0, second, 0, time.UTC).Format(time.RFC3339)
	return fmt.Sprintf("%s,Included,claude-sonnet-5,No,0,%d000000,0,0,%s\n", when, millions, cost)
}

func TestCursorsEventsCountOnce(t *testing.T) {
	a, b, c := cursorEvent(1, 1, "Included"), cursorEvent(2, 2, "Included"), cursorEvent(3, 4, "Included")
	costed, free := cursorEvent(1, 1, "0.50"), cursorEvent(1, 1, "Free")
	for name, test := range map[string]struct {
		files []string
		cost  string
	}{
		"a cost that came in later":     {[]string{a, costed}, "0.5"},
		"an event that became free":     {[]string{a, free}, "0"},
		"an overlap within a minute":    {[]string{a + b, b + c}, "14"},
		"an event that really repeats":  {[]string{a + a, a}, "4"},
		"a repeat that alone is costed": {[]string{a + costed}, "2.5"},
		"exports joined with cat":       {[]string{a + b + cursorHeader + costed}, "4.5"},
	} {
		t.Run(name, func(t *testing.T) {
			for i, rows := range test.files {
				test.files[i] = cursorHeader + rows
			}
			if got := costOf(analyse(t, test.files...)); got != test.cost {
				t.Errorf("got $%s, want $%s", got, test.cost)
			}
		})
	}
}

func TestAnyCursorExportsGiveTheUnionOfTheirEvents(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 3))
		var files []string
		seen := make(map[int]bool)
		for range 3 {
			text, first := cursorHeader, random.IntN(20)
			for event := first; event <= first+random.IntN(10); event++ {
				text += cursorEvent(17*event, 1, []string{"Included", "0.10", "Free"}[random.IntN(3)])
				seen[event] = true
			}
			files = append(files, text)
		}
		if got := analyse(t, files...).Totals.Usage.Input; got != int64(len(seen))*1_000_000 {
			t.Fatalf("seed %d: got %d tokens for %d events", seed, got, len(seen))
		}
	}
}

// A version 1 store holds Cursor's events summed by the minute.
func TestCursorsEventsReplaceTheirStoredSums(t *testing.T) {
	events := readFiles(t, ingest.Options{}, cursorHeader+cursorEvent(1, 1, "Included")+cursorEvent(2, 2, "0.25")).Buckets
	sums := slices.Clone(events)
	for i := range sums {
		b := &sums[i]
		b.Event, b.MaxPrompt, b.Item = 0, 0, llm.Item("").With("charged", fmt.Sprint(b.Billed != nil))
	}
	for _, buckets := range [][]llm.Bucket{sums, slices.Concat(sums, events)} {
		if a := billing.Analyse(buckets, billing.Options{}); costOf(a) != "2.25" || a.Totals.Usage.Input != 3_000_000 {
			t.Errorf("got $%s for %d tokens, want $2.25 for 3 million", costOf(a), a.Totals.Usage.Input)
		}
	}
}

// A version 1 store has a row's context window in its Item alone.
func TestAStoredContextWindowBoundsThePrompts(t *testing.T) {
	usage := page(strings.Replace(twoDollars, "sonnet-5", "sonnet-4-5", 1) + `,"context_window":"0-200k"`)
	read := readFiles(t, ingest.Options{}, usage).Buckets[0]
	stored := read
	stored.MaxPrompt = 0
	if a := billing.Analyse([]llm.Bucket{stored}, billing.Options{}); len(a.Notes) > 0 || billing.Supersedes(&read, &stored) {
		t.Errorf("got the notes %q, or reading the row again changes it", a.Notes)
	}
}

func TestOpenRoutersRequestsCountOnceInAFileOfAnySize(t *testing.T) {
	const header = "generation_id,created_at,cost_total,tokens_prompt,tokens_completion,tokens_cached,model_permaslug\n"
	row := func(id string, cached int) string {
		return fmt.Sprintf("%s,2026-09-14 09:00:00,1,9000,1,%d,maker/model\n", id, cached)
	}
	for _, others := range []int{0, 20_000} {
		var padding strings.Builder
		for i := range others {
			padding.WriteString(row(fmt.Sprint("gen-other-", i), 0))
		}
		// A row that is repeated is one request. One that shares only its id, as in a scrubbed file, is another.
		first := header + row("gen-a", 0) + row("gen-a", 0) + row("gen-a", 4000) + padding.String()
		var billed llm.USD
		for _, call := range readFiles(t, ingest.Options{}, first, header+row("gen-a", 0)+row("gen-b", 9500)).Calls {
			billed += *call.Billed
		}
		if want := llm.USD(3+others) * llm.Dollar; billed != want {
			t.Errorf("with %d other rows got $%s, want $%s", others, billed, want)
		}
	}
}

func TestOrganisations(t *testing.T) {
	one, two := page(twoDollars), page(twoDollars, twoDollars)
	named := func(name, text string) []llm.Bucket {
		return readFiles(t, ingest.Options{Labels: []llm.Label{{Key: "organisation", Value: name}}}, text).Buckets
	}
	byFile := ingest.Options{LabelsFrom: []llm.Label{{Key: "org", Value: "file"}}}
	byTeam := ingest.Options{Labels: []llm.Label{{Key: "team", Value: "a"}}}
	unnamed := readFiles(t, ingest.Options{}, one, two).Buckets
	withID := func(id string) string { return `{"organization_id":"` + id + `",` + one[1:] }
	for name, test := range map[string]struct {
		buckets []llm.Bucket
		cost    string
		advice  bool
	}{
		"not named":              {unnamed, "4", true},
		"one export twice":       {readFiles(t, ingest.Options{}, one, one).Buckets, "2", false},
		"named by file":          {readFiles(t, byFile, one, one).Buckets, "4", false},
		"named by the pages":     {readFiles(t, ingest.Options{}, withID("a"), withID("b")).Buckets, "4", false},
		"read again with names":  {slices.Concat(unnamed, named("a", one), named("b", two)), "6", false},
		"only one named":         {slices.Concat(unnamed, named("a", one)), "4", true},
		"another label":          {slices.Concat(unnamed, readFiles(t, byTeam, one).Buckets), "4", true},
		"a usage and its bill":   {slices.Concat(named("a", one), named("a", page(`"amount":"300"`))), "2", false},
		"and another one's bill": {slices.Concat(named("a", one), named("b", page(`"amount":"300"`))), "5", false},
	} {
		t.Run(name, func(t *testing.T) {
			a := billing.Analyse(test.buckets, billing.Options{})
			if costOf(a) != test.cost || strings.Contains(notesOf(a), "organisation=") != test.advice {
				t.Errorf("got $%s and the notes %q, want $%s", costOf(a), a.Notes, test.cost)
			}
		})
	}
}

func TestRowsWithoutTimes(t *testing.T) {
	byUser := func(fields string) string {
		return `{"data":[{"actor":{"user_id":"u"},"starting_at":null,"ending_at":null,` + fields + `}],"has_more":false}`
	}
	usage, bill := byUser(twoDollars), byUser(`"amount":"150","currency":"USD"`)
	for name, test := range map[string]struct {
		files      []string
		cost, note string
	}{
		"usage":                  {[]string{usage}, "2", "today's prices"},
		"a bill":                 {[]string{bill}, "1.5", "has no times"},
		"usage and its bill":     {[]string{usage, bill}, "2", "has no times"},
		"two groupings":          {[]string{usage, byUser(twoDollars + `,"product":"chat"`)}, "2", "overlap"},
		"beside rows with times": {[]string{usage, page(twoDollars)}, "2", "left out"},
	} {
		t.Run(name, func(t *testing.T) {
			if a := analyse(t, test.files...); costOf(a) != test.cost || !strings.Contains(notesOf(a), test.note) {
				t.Errorf("got $%s and the notes %q, want $%s and %q", costOf(a), a.Notes, test.cost, test.note)
			}
		})
	}
}

func TestACostThatCannotBeKnownIsARange(t *testing.T) {
	const openAI = "start_time,end_time,model,num_model_requests,input_tokens,input_cached_tokens,output_tokens," +
		"service_tier,completion_window\n1796083200,1796169600,"
	input := strings.TrimPrefix(twoDollars, `"model":"claude-sonnet-5"`)
	reads := func(until string) string {
		return `{"starting_at":"2026-10-01T00:00:00Z","ending_at":"` + until + `T00:00:00Z","model":"claude-sonnet-5-5",` +
			`"uncached_input_tokens":0,"cache_read_input_tokens":10000000,"output_tokens":0}`
	}
	for name, test := range map[string]struct{ text, cost, remark, note string }{
		"a known price":       {page(twoDollars), "2", "", ""},
		"Priority Tier":       {page(twoDollars + `,"service_tier":"priority"`), "2", "$2.00 or more", "priority on claude-sonnet-5"},
		"prompts of any size": {page(`"model":"claude-sonnet-4-5"` + input), "3", "$3.00 to $6.00", "200,000 tokens"},
		"short prompts":       {page(`"model":"claude-sonnet-4-5","context_window":"0-200k"` + input), "3", "", ""},
		"long prompts":        {page(`"model":"claude-sonnet-4-5","context_window":"200k-1M"` + input), "6", "", ""},
		"a lower threshold":   {page(`"model":"claude-haiku-5-5","context_window":"0-200k"` + input), "0.1", "$0.10 to $0.50", "100,000 tokens"},
		"before a price cut":  {reads("2026-10-07"), "2", "", ""},
		"across a price cut":  {reads("2026-10-08"), "2", "$1.00 to $2.00", "claude-sonnet-5-5 on 2026-10-07"},
		"a background window": {openAI + "gpt-6.2-sol,1000,1000000,0,0,default,2h", "1.4", "", ""},
		"no window":           {openAI + "gpt-6.2-sol,1000,1000000,0,0,default,unlabeled", "2", "", ""},
		"an unknown window":   {openAI + "gpt-6.2-sol,1000,1000000,0,0,default,3h", "2", "$1.00 to $2.00", "background-3h"},
		"free tokens":         {openAI + "gpt-6.2-sol,1000,1000000,0,0,incentivized-tier,", "0", "", ""},
		"beside a model without a price": {
			openAI + "gpt-6.2-sol,1000,1000000,0,0,default,3h\n1796083200,1796169600,own-model,1,9000,0,0,default,",
			"2", "$1.00 or more", "own-model",
		},
		"a stated cost": {
			cursorHeader + "2026-09-14,On-Demand,claude-4.5-sonnet,Yes,0,1000000,0,0,4\n", "4", "", "",
		},
		"Claude Code's writes, whose estimate is no bill": {
			`{"data":[{"date":"2026-09-14T00:00:00Z","actor":{"email_address":"a@example.com"},"model_breakdown":[` +
				`{"model":"claude-sonnet-5","estimated_cost":{"amount":900},` +
				`"tokens":{"input":0,"output":0,"cache_read":0,"cache_creation":1000000}}]}],"has_more":false}`,
			"2.5", "$2.50 to $4.00", "for how long",
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := analyse(t, test.text)
			notes := notesOf(a)
			if costOf(a) != test.cost || a.Totals.CostRemark() != test.remark ||
				!strings.Contains(notes, test.note) || (test.note == "" && notes != "") {
				t.Errorf("got $%s (%s) and the notes %q, want %+v", costOf(a), a.Totals.CostRemark(), notes, test)
			}
		})
	}
}

func TestABillWithinTheRangeAgrees(t *testing.T) {
	usage := page(strings.Replace(twoDollars, "sonnet-5", "sonnet-4-5", 1)) // $3 to $6
	for cents, agrees := range map[int]bool{280: false, 450: true, 620: false} {
		bill := page(fmt.Sprintf(`"model":"claude-sonnet-4-5","token_type":"uncached_input_tokens","amount":"%d"`, cents))
		if checks := analyse(t, usage, bill).PriceChecks; len(checks) != 1 || checks[0].Agrees() != agrees {
			t.Errorf("for a bill of %d cents got %+v", cents, checks)
		}
	}
}

func TestOpenRoutersDaysHaveNoCacheCounts(t *testing.T) {
	const sheet = "date,model_permaslug,usage,byok_usage_inference,requests,prompt_tokens,completion_tokens\n" +
		"2026-09-14,anthropic/claude-sonnet-5,0.5,10,9,50000000,7\n"
	const report = `{"data":[{"date":"2026-09-14","model_permaslug":"anthropic/claude-sonnet-5","usage":0.5,` +
		`"byok_usage_inference":10,"requests":9,"prompt_tokens":50000000,"completion_tokens":7}]}`
	for _, files := range [][]string{{sheet}, {report}, {report + report}, {sheet, report}} {
		a := analyse(t, files...)
		cost, saved := a.Totals.CostAndSaving()
		if cost.String() != "10.5" || saved != nil || a.Totals.Usage.Input != 50_000_000 ||
			len(a.Findings)+len(a.PriceChecks) > 0 || !strings.Contains(notesOf(a), "no cache counts") {
			t.Errorf("got %+v", a)
		}
	}
}
