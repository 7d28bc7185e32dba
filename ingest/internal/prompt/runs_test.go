package prompt

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

func TestRunsChangeNoFingerprint(t *testing.T) {
	split := func(element rawjson.Value) []Piece {
		piece := Piece{Kind: llm.ToolResultBlock, Role: "user", JSON: element, CallID: element.Get("step").Text()}
		if name := element.Get("call").Text(); name != "" {
			piece.Kind, piece.Role, piece.Name = llm.ToolCallBlock, Assistant, name
		}
		return []Piece{piece}
	}
	shared := NewLibrary()
	var history []rawjson.Value
	for step := range 3 * runLength {
		history = append(history, fmt.Appendf(nil, `{"step":%d,"call":"tool%[1]d"}`, step), fmt.Appendf(nil, `{"step":%d}`, step))
		switch step {
		case 2 * runLength:
			history[11] = []byte(`{"step":5,"cleared":true}`)
		case runLength + 5:
			history[41] = []byte(`{"step":20,"cache_control":{"type":"ephemeral"}}`)
		}
		for range 2 { // The second time, a history can end with a known run.
			quick, plain := shared.NewBuilder("test"), NewLibrary().NewBuilder("test")
			quick.Elements(llm.Messages, history, split)
			for _, element := range history {
				plain.Element(llm.Messages, element, split)
			}
			var got, want llm.Call
			quick.Finish(&got)
			plain.Finish(&want)
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("after %d messages, got %+v, want %+v", len(history), got.Prompt, want.Prompt)
			}
		}
	}
}
