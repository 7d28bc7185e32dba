package store_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/internal/store"
	"github.com/cachescope/cachescope/internal/testkit/simulate"
	"github.com/cachescope/cachescope/llm"
)

func parcelCalls(t *testing.T) []*llm.Call {
	p := simulate.New(1)
	c := p.Open("c", simulate.App{Model: "claude-sonnet-5", Tools: p.Tools(2, 300), System: p.Text(3000)})
	c.Say("Where is my order?")
	c.System += " Be brief."
	c.Say("And the other one?")
	batch, err := ingest.NewReader(ingest.Options{Stdin: bytes.NewReader(p.Log())}).Read(t.Context(), "-")
	if err != nil {
		t.Fatal(err)
	}
	batch.Calls[1].Edits = []llm.Edit{{Before: 1, After: 2, First: llm.DateEdit, Ahead: 3}}
	return batch.Calls
}

func TestAParcelHoldsAllOfItsCallsAndEachBlockOnce(t *testing.T) {
	calls := parcelCalls(t)
	opened, err := store.OpenParcel(store.Parcel(calls))
	if err != nil {
		t.Fatal(err)
	}
	for i, call := range opened {
		call.Key = calls[i].Key
		if call.Source != calls[i].Source {
			t.Errorf("got the source %v, want %v", call.Source, calls[i].Source)
		}
	}
	if !slices.Equal(store.ParcelDigests(opened), store.ParcelDigests(calls)) || len(opened[1].Edits) != 1 {
		t.Errorf("the calls differ: %+v", opened)
	}
	if opened[0].Prompt.Tools.Last != opened[1].Prompt.Tools.Last {
		t.Error("the tools were sent twice")
	}
}

func TestAParcelWithValuesThatNoReaderGivesIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*llm.Call){
		"no id":         func(c *llm.Call) { c.IDs = nil },
		"role":          func(c *llm.Call) { c.Role = 9 },
		"part":          func(c *llm.Call) { c.Prompt.Points[0].Part = 3 },
		"coverage":      func(c *llm.Call) { c.Prompt.Tools.Coverage = 3 },
		"negative size": func(c *llm.Call) { c.Prompt.Tools.Last.Block.Bytes = -1 },
		"huge edit":     func(c *llm.Call) { c.Edits[0].Shared = 1 << 32 },
		"huge bill":     func(c *llm.Call) { c.Billed = new(llm.USD(1 << 62)) },
	} {
		calls := parcelCalls(t)
		spoil(calls[1])
		if _, err := store.OpenParcel(store.Parcel(calls)); err == nil || !strings.Contains(err.Error(), "2 of the upload") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	small := []*llm.Call{{IDs: []llm.ID{{Value: "a"}}, Source: llm.Source{Format: "requests"}}}
	for n, taken := range map[int]bool{0: true, store.MaxParcelCalls: true, store.MaxParcelCalls + 1: false} {
		if _, err := store.OpenParcel(store.Parcel(slices.Repeat(small, n))); (err == nil) != taken {
			t.Errorf("%d calls: got %v", n, err)
		}
	}
}

func TestADamagedParcelIsRefusedOrCanBeJudged(t *testing.T) {
	whole, random, refused := store.Parcel(parcelCalls(t)), rand.New(rand.NewPCG(1, 2)), 0
	const trials = 3000
	for range trials {
		damaged := slices.Clone(whole)
		for range 1 + random.IntN(3) {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		}
		calls, err := store.OpenParcel(damaged)
		if err != nil {
			refused++
			continue
		}
		for i, call := range calls {
			call.Key = strings.Repeat("k", i+1)
		}
		detect.Analyse(calls, detect.Options{})
	}
	if refused == 0 || refused == trials {
		t.Errorf("%d of %d were refused", refused, trials)
	}
}
