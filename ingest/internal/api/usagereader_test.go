package api_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/internal/text/rawjson"
)

// usageMembers have a # for each count. Anthropic sends the first ten.
var usageMembers = []string{
	`"input_tokens":#`, `"cache_creation_input_tokens":#`, `"cache_read_input_tokens":#`, `"output_tokens": #`,
	`"cache_creation":{"ephemeral_5m_input_tokens":#,"ephemeral_1h_input_tokens":#}`,
	`"server_tool_use":{"web_search_requests":#,"web_fetch_requests":#}`,
	`"output_tokens_details":{"thinking_tokens":#}`, `"service_tier":"priority"`, `"speed":"fast"`,
	`"iterations":[{"input_tokens":#,"cache_creation":{"ephemeral_1h_input_tokens":#},"type":"message"}]`,

	`"iterations":[{"input_tokens":#,"type":"message"},{"input_tokens":#,"type":"message"}]`,
	`"iterations":[{"input_tokens":#,"type":"compaction"}]`, `"iterations":[]`, `"inputTokens":#`, `"cached_tokens":0`,
	`"cache_creation":#`, `"cache_creation":{"cached_tokens":0}`, `"server_tool_use":{"input_tokens":#}`,
	`"output_tokens_details":{"reasoning_tokens":#}`, `"total_tokens":#`, `"output_tokens":null`,
}

func TestAUsageReaderAgreesWithReadUsage(t *testing.T) {
	member := rapid.OneOf(
		rapid.SampledFrom(usageMembers[:10]), rapid.SampledFrom(usageMembers[:10]), rapid.SampledFrom(usageMembers),
	)
	usual := rapid.SampledFrom([]string{"0", "7", "4096", "1000000000"})
	odd := rapid.SampledFrom([]string{"1000000001", "99999999999999999999", "-1", "2.0", "2.5", "1e3", `"5"`, "null"})
	rapid.Check(t, func(t *rapid.T) {
		shapes := rapid.SliceOfN(rapid.SliceOfN(member, 0, 6), 1, 2).Draw(t, "shapes")
		var reader api.UsageReader
		for range 12 {
			text := "{" + strings.Join(rapid.SampledFrom(shapes).Draw(t, "shape"), ",") + "}"
			for strings.Contains(text, "#") {
				text = strings.Replace(text, "#", rapid.OneOf(usual, usual, usual, usual, usual, odd).Draw(t, "count"), 1)
			}
			s := rawjson.Scan([]byte(text + `,"next":1`))
			usage, got, err := reader.Read(&s)
			want, wantErr := api.ReadUsage(rawjson.Value(text))
			if string(usage) != text || s.Offset() != len(text) || fmt.Sprint(err) != fmt.Sprint(wantErr) ||
				!reflect.DeepEqual(*got, want) {
				t.Fatalf("%s\ngot  %s, %+v, %v\nwant %+v, %v", text, usage, *got, err, want, wantErr)
			}
		}
	})
}

func TestAUsageReaderTakesNoHalfOfAnObject(t *testing.T) {
	const whole = `{"input_tokens":3,"output_tokens":40,"speed":"fast"}`
	var reader api.UsageReader
	if _, _, err := reader.Read(new(rawjson.Scan([]byte(whole)))); err != nil {
		t.Fatal(err)
	}
	for length := range len(whole) {
		s := rawjson.Scan([]byte(whole[:length]))
		if usage, _, _ := reader.Read(&s); usage != nil || s.Err() == nil {
			t.Errorf("%s gave %s and %v", whole[:length], usage, s.Err())
		}
	}
}
