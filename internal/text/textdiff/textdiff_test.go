package textdiff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cachescope/cachescope/internal/text/textdiff"
)

func TestEqualTextIsFoundBehindPassagesThatShareOnlyPhrases(t *testing.T) {
	passage := func(word string) (text string) {
		for n := range 300 {
			text += fmt.Sprintf("%s%d is one of the ", word, n)
		}
		return text
	}
	rules := strings.ToUpper(passage("rule"))
	older, newer := passage("apple")+rules+"Why?", passage("pear")+rules+"Where?"
	hunks := textdiff.Hunks(older, newer)
	if last := hunks[len(hunks)-1]; older[last.OldStart:last.OldEnd] != "Why" {
		t.Errorf("the last hunk takes %d bytes, and not only the question", last.OldEnd-last.OldStart)
	}
}

func TestHunks(t *testing.T) {
	var numbered strings.Builder
	for n := range 60 {
		fmt.Fprintf(&numbered, "rule%d holds. ", n)
	}
	rules, inserted := numbered.String(), strings.Repeat("Something else entirely, and long. ", 9)
	tests := []struct{ older, newer, want string }{
		{"same", "same", ""},
		{"Hello Anna, welcome back.", "Hello Anton, welcome back.", "[Anna>Anton]"},
		{"at 09:14:07 we are serving Ada Byron, in the shop", "at 09:14:31 we are serving Alan Turing, in the shop", "[07>31][Ada Byron>Alan Turing]"},
		{"/srv/app", "/srv/app/billing", "[>/billing]"},
		{"用户是王明。请回答问题", "用户是李华。请回答问题", "[王明>李华]"},
		{"Zoë is here today", "Zoé is here today", "[Zoë>Zoé]"},
		{"Start: " + rules, "Start: " + inserted + rules, "[>" + inserted + "]"},
	}
	for _, test := range tests {
		got := ""
		for _, h := range textdiff.Hunks(test.older, test.newer) {
			got += "[" + test.older[h.OldStart:h.OldEnd] + ">" + test.newer[h.NewStart:h.NewEnd] + "]"
		}
		if got != test.want {
			t.Errorf("Hunks(%.40q, %.40q) = %s, want %s", test.older, test.newer, got, test.want)
		}
	}
}

func FuzzHunksRebuildTheNewerText(f *testing.F) {
	long := strings.Repeat("one two three four five six seven eight nine ten, ", 4)
	f.Add("It is 09:14. Be kind.", "It is 10:02. Be very kind.")
	f.Add(long+"é"+long, strings.ToUpper(long)+long)
	f.Fuzz(func(t *testing.T, older, newer string) {
		rebuilt, done := "", 0
		for _, h := range textdiff.Hunks(older, newer) {
			rebuilt += older[done:h.OldStart] + newer[h.NewStart:h.NewEnd]
			done = h.OldEnd
		}
		rebuilt += older[done:]
		if rebuilt != newer {
			t.Errorf("rebuilt %q", rebuilt)
		}
	})
}
