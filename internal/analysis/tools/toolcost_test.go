package tools

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/internal/analysis"
	"github.com/cachescope/cachescope/internal/analysis/profile"
	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/internal/testkit/simulate"
	"github.com/cachescope/cachescope/llm"
)

const claude = "claude-sonnet-5"

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "30")
	os.Exit(m.Run())
}

func read(t testing.TB, log []byte) []*llm.Call {
	t.Helper()
	batch, err := ingest.NewReader(ingest.Options{Stdin: bytes.NewReader(log)}).Read(t.Context(), "-")
	if err != nil || len(batch.Problems) > 0 {
		t.Fatal(err, batch)
	}
	return batch.Calls
}

func analyse(calls []*llm.Call) *Analysis {
	return analyseShown(calls, tally.Filter{})
}

func (a *Analysis) tool(name string) Row {
	if i := slices.IndexFunc(a.Tools, func(r *Row) bool { return r.Name == name }); i >= 0 {
		return *a.Tools[i]
	}
	return Row{}
}

// withoutPrompts returns the calls as a coding agent's transcript shows them.
func withoutPrompts(calls []*llm.Call) []*llm.Call {
	bare := make([]*llm.Call, len(calls))
	for i, call := range calls {
		bare[i] = new(*call)
		bare[i].Prompt, bare[i].Agent = nil, "Agent"
	}
	return bare
}

// A story is ten calls of two tools, with a pause that lets the cache expire.
type story struct {
	model                  string
	spareTools, logsTokens int
}

func (s story) calls(t testing.TB) []*llm.Call {
	p := simulate.New(1)
	tools := []simulate.Tool{{Name: "mcp__ops__logs", Description: p.Text(200)}, {Name: "ping", Description: p.Text(200)}}
	app := simulate.App{Model: s.model, System: p.Text(3000), Tools: append(tools, p.Tools(s.spareTools, 300)...)}
	c := p.Open("c", app)
	c.Say("Why is it slow?", simulate.Use("ping", ""))
	for i := range 5 {
		c.Result("pong", simulate.Use("mcp__ops__logs", ""))
		c.Result(p.Text(s.logsTokens), simulate.Use("ping", ""))
		if i == 2 {
			p.Wait(2 * time.Hour)
		}
	}
	return read(t, p.Log())
}

func wantNear(t *testing.T, what string, got, want llm.USD) {
	t.Helper()
	if want <= 0 || math.Abs(float64(got-want)) > 0.05*float64(want) {
		t.Errorf("%s: got $%s, want within 5%% of $%s", what, got, want)
	}
}

// The oracle is the simulator's bill for the same story without the thing that is being priced.
func TestEstimatesMatchWhatRemovalSaves(t *testing.T) {
	for _, model := range []string{claude, "gpt-5.6-terra", "gpt-5"} {
		t.Run(model, func(t *testing.T) {
			calls := story{model, 20, 2000}.calls(t)
			full, lean, terse := analyse(calls), analyse(story{model, 0, 2000}.calls(t)), analyse(story{model, 20, 1}.calls(t))
			if full.Unused.Tools != 20 {
				t.Errorf("%d tools were never called, want 20", full.Unused.Tools)
			}
			wantNear(t, "unused tools", full.Unused.Carrying.USD, full.Totals.Cost-lean.Totals.Cost)
			wantNear(t, "results", full.tool("mcp__ops__logs").Results.USD, full.Totals.Cost-terse.Totals.Cost)

			bare := analyse(withoutPrompts(calls))
			wantNear(t, "results without prompts", bare.tool("mcp__ops__logs").Results.USD, full.Totals.Cost-terse.Totals.Cost)
			if bare.Unlisted.Cost.USD < full.Total.Carrying.USD || bare.Carrying().Known() || bare.Unused.Tools > 0 {
				t.Errorf("without prompts: ceiling $%s for $%s, carrying %+v, %d unused", bare.Unlisted.Cost.USD, full.Total.Carrying.USD, bare.Carrying(), bare.Unused.Tools)
			}
			if ops := full.Servers[slices.IndexFunc(full.Servers, func(r *Row) bool { return r.Name == "ops" })]; ops.Tools != 1 || ops.Calls != 5 {
				t.Errorf("server ops has %d tools and %d calls, want 1 and 5", ops.Tools, ops.Calls)
			}
		})
	}
}

func TestAChangeCostsWhatItLoadsAgain(t *testing.T) {
	play := func(unlock bool, pause time.Duration) *Analysis {
		p := simulate.New(1)
		tools := p.Tools(11, 300)
		c := p.Open("c", simulate.App{Model: claude, System: p.Text(3000), Tools: tools[:10]})
		c.Say(p.Text(20_000), simulate.Use(tools[0].Name, ""))
		p.Wait(pause)
		if unlock {
			c.Tools = tools
		}
		c.Result("Unlocked.")
		return analyse(read(t, p.Log()))
	}
	steady, changed := play(false, 0), play(true, 0)
	if steady.Changes.Count != 0 || changed.Changes.Count != 1 {
		t.Fatalf("got %d and %d changes, want 0 and 1", steady.Changes.Count, changed.Changes.Count)
	}
	if c := changed.Changes.Latest[0]; !strings.HasPrefix(c.After, "a call to ") || strings.Contains(c.Detail, "after") {
		t.Errorf("got %q after %q", c.Detail, c.After)
	}
	added := changed.Tools[slices.IndexFunc(changed.Tools, func(r *Row) bool { return r.Requests == 1 })]
	wantNear(t, "the change and its tool", changed.Changing().USD+added.Carrying.USD, changed.Totals.Cost-steady.Totals.Cost)

	if late := play(true, time.Hour); late.Changes.Count != 1 || late.Changing() != (Amount{Priced: true}) || late.Changes.Latest[0].LostTokens > 0 {
		t.Errorf("a change after expiry: %d changes cost %+v", late.Changes.Count, late.Changing())
	}
}

func TestResultsAreCarriedOnlyWhileHeld(t *testing.T) {
	for _, test := range []struct {
		name   string
		then   func(*simulate.Provider, *simulate.Conversation)
		copies float64
	}{
		{"two more turns", func(_ *simulate.Provider, c *simulate.Conversation) { c.Say("And?"); c.Say("So?") }, 2},
		{"a fork", func(_ *simulate.Provider, c *simulate.Conversation) { c.Fork("d").Say("Or?"); c.Say("And?") }, 2},
		{"another visitor", func(p *simulate.Provider, c *simulate.Conversation) { p.Open("d", c.App).Say("Hello") }, 0},
		{"cleared", func(_ *simulate.Provider, c *simulate.Conversation) { c.Say("And?"); c.Edit(2, "gone"); c.Say("So?") }, 1},
		{"rewound", func(_ *simulate.Provider, c *simulate.Conversation) { c.Rewind(0); c.Say("Again"); c.Say("So?") }, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			p := simulate.New(1)
			c := p.Open("c", simulate.App{Model: claude, System: p.Text(3000), Tools: []simulate.Tool{{Name: "read"}}})
			c.Say("Look.", simulate.Use("read", ""))
			c.Result(p.Text(5000))
			test.then(p, c)
			tool := analyse(read(t, p.Log())).tool("read")
			if got := float64(tool.CarriedTokens) / float64(tool.ResultTokens); tool.Calls != 1 || math.Abs(got-test.copies) > 0.05 {
				t.Errorf("%d calls, sent again %.2f times; want 1 and %v", tool.Calls, got, test.copies)
			}
		})
	}
}

func TestCompactionDropsResults(t *testing.T) {
	calls := withoutPrompts(story{claude, 0, 2000}.calls(t))[:5]
	calls[3].Events = llm.Compacted
	if tool := analyse(calls).tool("mcp__ops__logs"); tool.Calls != 2 || tool.CarriedTokens != 0 {
		t.Errorf("%d calls, %d tokens sent again; want 2 and 0", tool.Calls, tool.CarriedTokens)
	}
}

func TestNeverCalled(t *testing.T) {
	const question = `{"role":"user","content":"Hi"}`
	answered := func(name string) string {
		return question + `,{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"` + name + `","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"ok"}]}`
	}
	for _, test := range []struct {
		name, tool, messages string
		unused               int
	}{
		{"no answer shows", `{"name":"extract"}`, question, 0},
		{"not called", `{"name":"find"}`, answered("other"), 1},
		{"deferred", `{"name":"find","defer_loading":true}`, answered("other"), 0},
		{"called before the log began", `{"name":"find"}`, answered("find") + `,{"role":"assistant","content":"Done."},` + question, 0},
		{"in a namespace", `{"name":"crm","tools":[{"name":"find"}]}`, answered("find"), 0},
		{"the provider's own", `{"name":"code_execution"}`, answered("bash_code_execution"), 0},
	} {
		body := fmt.Sprintf(`{"model":%q,"tools":[%s],"messages":[%s]}`+"\n", claude, test.tool, test.messages)
		if a := analyse(read(t, []byte(body))); a.Unused.Tools != test.unused {
			t.Errorf("%s: never called %v", test.name, a.NeverCalled())
		}
	}
}

func TestRetryIsNoSecondCall(t *testing.T) {
	calls := story{claude, 0, 100}.calls(t)[:2]
	retry := new(*calls[1])
	retry.Key, retry.Start = "retry", retry.Start.Add(time.Second)
	if got := analyse(append(calls, retry)).tool("ping").Calls; got != 1 {
		t.Errorf("got %d calls, want 1", got)
	}
}

func TestCostsStayWithinTheBillAndAddUpOverPeriods(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		p := simulate.New(1)
		tools := p.Tools(8, 200)
		c := p.Open("c", simulate.App{Model: rapid.SampledFrom([]string{claude, "gpt-5"}).Draw(r, "model"), System: p.Text(1500), Tools: tools})
		c.Say("Go.", simulate.Use(tools[0].Name, ""))
		for range rapid.IntRange(1, 8).Draw(r, "steps") {
			c.Tools = tools[:rapid.SampledFrom([]int{8, 8, 8, 3}).Draw(r, "tools")]
			p.Wait(rapid.SampledFrom([]time.Duration{0, 0, 2 * time.Hour}).Draw(r, "pause"))
			c.Result(p.Text(rapid.IntRange(1, 3000).Draw(r, "result")), simulate.Use(tools[1].Name, ""))
		}
		calls := read(t, p.Log())
		if rapid.Bool().Draw(r, "bare") {
			calls = withoutPrompts(calls)
		}
		sum := func(filter tally.Filter) (tools, spend llm.USD) {
			a := analyseShown(calls, filter)
			return a.Total.Cost(), a.Totals.Cost
		}
		middle := calls[len(calls)/2].Start
		whole, spend := sum(tally.Filter{})
		early, _ := sum(tally.Filter{Until: middle})
		late, _ := sum(tally.Filter{Since: middle})
		const rounding = 100
		if whole <= 0 || whole > spend || math.Abs(float64(early+late-whole)) > rounding {
			r.Errorf("tools cost $%s of $%s; the two halves $%s and $%s", whole, spend, early, late)
		}
	})
}

func BenchmarkAnalyse(b *testing.B) {
	p := simulate.New(1)
	tools := p.Tools(100, 50)
	c := p.Open("c", simulate.App{Model: claude, Tools: tools})
	c.Say("Go.", simulate.Use(tools[0].Name, ""))
	for i := range 499 {
		c.Result(p.Text(50), simulate.Use(tools[i%50].Name, ""))
	}
	calls := read(b, p.Log())
	for b.Loop() {
		analyseShown(calls, tally.Filter{})
	}
}

func analyseShown(calls []*llm.Call, filter tally.Filter) *Analysis {
	a, err := Analyse(context.Background(), analysis.OfCalls(calls, detect.Options{}, filter))
	if err != nil {
		panic(err) // Calls in memory cannot fail to be scanned.
	}
	return a
}

func TestOnlyTheLatestChangesAreListed(t *testing.T) {
	for _, count := range []int{listedChanges, listedChanges + 1, 2*listedChanges + 1} {
		c := NewCollector(profile.Options{})
		for i := range count {
			c.Add(analysis.Step{Shown: true, Turn: &detect.Turn{
				Call: &llm.Call{Key: strconv.Itoa(i)}, Verdict: detect.Miss, LostTokens: 10,
				Reason: detect.Reason{Cause: detect.ToolsChanged, Where: "tools[0]"},
			}})
		}
		a := c.Result(new(analysis.Input))
		changes := &a.Changes
		noted := slices.ContainsFunc(a.Notes, func(note string) bool { return strings.HasPrefix(note, "Only the latest") })
		if changes.Count != count || changes.LostTokens != 10*int64(count) || noted != (count > listedChanges) ||
			len(changes.Latest) != listedChanges || changes.Latest[0].Key != strconv.Itoa(count-listedChanges) {
			t.Errorf("of %d changes, %d are counted and %d listed; noted: %t", count, changes.Count, len(changes.Latest), noted)
		}
	}
}
