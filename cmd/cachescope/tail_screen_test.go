//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/term"
)

// awaitRestored expects a clean end, and the terminal as it was.
func (p *tailProcess) awaitRestored() {
	p.tb.Helper()
	p.must(p.Wait())
	for _, code := range []string{"1049l", "25h", "1002l"} { // the main screen, the cursor, and no mouse reports
		p.out.await(`\x1b\[\?` + code)
	}
	modes, err := term.GetState(int(p.terminal.Fd()))
	p.must(err)
	if *modes != *p.modes || p.errs.String() != "" {
		p.tb.Errorf("the terminal's modes were %v and are %v; on standard error: %s", p.modes, modes, p.errs.String())
	}
}

func TestAnAppendedMissIsShownAndExplained(t *testing.T) {
	t.Parallel()
	calls, log := toolAddedStory(false), filepath.Join(t.TempDir(), "calls.jsonl")
	p := newTailProcess(t, "tail", log).startOnTerminal()
	p.out.await("Waiting for the first LLM call")
	p.appendTo(log, slices.Concat(calls[0].Line, calls[1].Line))
	p.out.await(`Turns 2\b`)
	if screen := p.out.String(); strings.Contains(screen, "tools-changed") || !strings.Contains(screen, "\x1b[?1049h") {
		t.Fatalf("before the miss, the screen had:\n%s", screen)
	}

	p.appendTo(log, calls[2].Line)
	p.out.await("tools-changed")
	p.press("\r")
	p.out.await("Turns › tools-changed")
	p.press("\r")
	p.out.await(`(?s)first difference, tools\[4\].*\+ .*refund_order`)
	p.press("q")
	p.awaitRestored()
}

func TestTheScreenTakesKeysWhileItReadsAPipe(t *testing.T) {
	t.Parallel()
	p := newTailProcess(t, "tail", "-")
	in, out, err := os.Pipe()
	p.must(err)
	defer out.Close()
	p.Stdin = in
	p.startOnTerminal().must(in.Close())
	_, err = out.Write(slices.Concat([]byte("{\"torn\":\n"), toolAddedStory(false)[0].Line))
	p.must(err)
	p.out.await(`Turns 1\b`)
	p.out.await("-:1: ")
	p.press("\x03")
	p.awaitRestored()
}

func TestTheBareCommandFindsAnAgentThatStartsLater(t *testing.T) {
	t.Parallel()
	p := newTailProcess(t).startOnTerminal()
	p.out.await("there are none yet")
	p.appendTo(filepath.Join(p.home, ".claude/projects/shop/s.jsonl"), []byte(`{"type":"assistant","sessionId":"s","uuid":"u1","cwd":"/shop",`+
		`"timestamp":"2026-09-14T09:00:00Z","message":{"id":"msg_1","model":"claude-sonnet-5","usage":{"input_tokens":3,"output_tokens":5}}}`+"\n"))
	p.out.await(`Turns 1\b`)
	p.must(p.Process.Signal(syscall.SIGTERM))
	p.awaitRestored()
}

func TestTheDemoPlaysOnATerminal(t *testing.T) {
	t.Parallel()
	p := newTailProcess(t, "demo").startOnTerminal()
	p.out.await("tools-changed")
	first := p.out.await(`Turns (\d+)`)[1]
	for now := first; now == first; now = p.out.await(`Turns (\d+)`)[1] {
		p.out.clear()
	}
	p.press("q")
	p.awaitRestored()
}
