package whatif

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/internal/testkit/inputtest"
	"github.com/cachescope/cachescope/internal/testkit/simulate"
	"github.com/cachescope/cachescope/llm"
)

func TestCachingOnAndOff(t *testing.T) {
	pauses := []time.Duration{time.Minute, time.Minute, 20 * time.Minute, time.Minute}
	on, off := chat(simulate.App{}, pauses...), chat(simulate.App{Breakpoints: simulate.Nowhere}, pauses...)
	wantBill(t, analyse(t, on), "no-cache", off)
	wantBill(t, analyse(t, off), "breakpoint", on)
	wantBill(t, analyse(t, off), "fix-all", on)
}

func TestABreakpointBehindWhatVisitorsShare(t *testing.T) {
	visitors := func(points simulate.Breakpoints) *simulate.Provider {
		p := simulate.New(1)
		app := simulate.App{Model: sonnet, System: p.Text(6000), Breakpoints: points}
		for i := range 6 {
			p.Open(fmt.Sprint(i), app).Say(p.Text(800))
			p.Wait(time.Minute)
		}
		return p
	}
	wantBill(t, analyse(t, visitors(simulate.Nowhere)), "breakpoint", visitors(simulate.OnSystem))
}

func TestMarkingTheHistoryBehindTheSystemPrompt(t *testing.T) {
	converse := func(points simulate.Breakpoints) *simulate.Provider {
		p := simulate.New(1)
		c := p.Open("c", simulate.App{Model: sonnet, System: p.Text(3000), Breakpoints: points})
		for range 8 {
			c.Say(p.Text(2000))
		}
		return p
	}
	turns, mended := analyse(t, converse(simulate.OnSystem)), converse(simulate.OnSystem|simulate.OnLastMessage)
	wantBill(t, turns, "breakpoint", mended)
	wantBill(t, turns, fixPrefix+detect.Findings(turns)[0].ID(), mended)
}

func TestABreakpointThatNothingReadsIsALoss(t *testing.T) {
	turns := analyse(t, chat(simulate.App{Breakpoints: simulate.Nowhere}, time.Hour, time.Hour))
	wantBill(t, turns, "breakpoint", chat(simulate.App{}, time.Hour, time.Hour))
	if r := run(t, turns); outcome(t, r, "breakpoint").Change <= 0 || advice(r) != "" {
		t.Errorf("got %+v and the advice %q", r.Outcomes, advice(r))
	}
}

// faulty plays a conversation whose system prompt may hold a clock, and whose tools may rotate.
func faulty(clock, shuffle bool) *simulate.Provider {
	p := simulate.New(1)
	system := p.Text(4000)
	c := p.Open("c", simulate.App{Model: sonnet, Tools: p.Tools(5, 400)})
	for i := range 6 {
		c.System = "It is 2026-09-14T09:00:00Z. " + system
		if clock {
			c.System = fmt.Sprintf("It is 2026-09-14T09:0%d:00Z. %s", i, system)
		}
		if shuffle {
			c.Tools = slices.Concat(c.Tools[1:], c.Tools[:1])
		}
		c.Say(p.Text(300))
	}
	return p
}

func TestAFindingFixed(t *testing.T) {
	turns := analyse(t, faulty(true, false))
	wantBill(t, turns, fixPrefix+detect.Findings(turns)[0].ID(), faulty(false, false))
}

func TestFixingOneOfTwoFaultsSavesNothing(t *testing.T) {
	turns := analyse(t, faulty(true, true))
	wantBill(t, turns, fixPrefix+detect.Findings(turns)[0].ID(), faulty(true, false))
	wantBill(t, turns, fixAll, faulty(false, false))
}

func TestAllToolsFromTheStart(t *testing.T) {
	// The agent needs three of 40 tools, and then three more.
	agent := func(give func(c *simulate.Conversation, tools []simulate.Tool, needed int)) *simulate.Provider {
		p := simulate.New(1)
		tools := p.Tools(40, 300)
		c := p.Open("c", simulate.App{Model: sonnet, System: p.Text(3000)})
		for i := range 12 {
			give(c, slices.Clone(tools), 3+3*(i/6))
			c.Say(p.Text(1500))
		}
		return p
	}
	all := agent(func(c *simulate.Conversation, tools []simulate.Tool, _ int) { c.Tools = tools })
	unlocking := agent(func(c *simulate.Conversation, tools []simulate.Tool, needed int) {
		c.Tools = tools
		if needed == 3 {
			c.Tools = tools[:needed]
		}
	})
	deferring := agent(func(c *simulate.Conversation, tools []simulate.Tool, _ int) {
		for i := range tools {
			tools[i].Deferred = i >= 6
		}
		c.Tools = tools
	})
	wantBill(t, analyse(t, unlocking), "all-tools", all)
	wantBill(t, analyse(t, deferring), "all-tools", all)
	if r := run(t, analyse(t, all), "all-tools"); r.Outcomes[0].Applies {
		t.Errorf("the policy applies to calls that had all tools: %+v", r.Outcomes[0])
	}
}

func TestKeepAlive(t *testing.T) {
	// A request goes out every 4m30s, six at most: two in a pause of 10 minutes, and the sixth keeps the
	// entry until 32 minutes have passed. The last call is followed by six.
	for _, test := range []struct {
		pause   time.Duration
		pings   int
		bridged bool
	}{
		{2 * time.Minute, 0, false},
		{10 * time.Minute, 2, true},
		{31*time.Minute + 59*time.Second, 6, true},
		{32*time.Minute + time.Second, 6, false},
	} {
		p := chat(simulate.App{}, test.pause)
		cached := func(i int) int { return p.Calls()[i].Usage.CacheRead + p.Calls()[i].Usage.CacheWrite }
		want := llm.USD(200 * (test.pings*cached(0) + DefaultPings*cached(1)))
		if test.bridged {
			want -= llm.USD((2500 - 200) * cached(0))
		}
		if got := run(t, analyse(t, p), "keep-alive").Outcomes[0].Change; got != want {
			t.Errorf("a pause of %v: got $%s, want $%s", test.pause, got, want)
		}
	}
}

func TestAnAgentsUserIsNotToldToChangeItsRequests(t *testing.T) {
	p := chat(simulate.App{}, slices.Repeat([]time.Duration{6 * time.Minute}, 12)...)
	if got := advice(run(t, analyse(t, p), "keep-alive")); !strings.Contains(got, "keep-alive") {
		t.Errorf("for a program: got %q", got)
	}
	turns := analyse(t, p, func(call *llm.Call) { call.Agent = "Claude Code" })
	if r := run(t, turns, "keep-alive"); r.Outcomes[0].Change >= 0 || advice(r) != "" {
		t.Errorf("got %+v and the advice %q", r.Outcomes, advice(r))
	}
	if got := advice(run(t, turns)); !strings.Contains(got, "promptCacheTtl") {
		t.Errorf("for an agent: got %q", got)
	}
}

func TestAnUnknownPolicyIsRefused(t *testing.T) {
	turns := analyse(t, chat(simulate.App{}))
	if _, err := Run(t.Context(), inputtest.Of(turns, tally.Filter{}), Options{Policies: []string{"lifetime-2h"}}); err == nil || !strings.Contains(err.Error(), "lifetime-1h") {
		t.Errorf("got %v, want an error that lists the policies", err)
	}
}
