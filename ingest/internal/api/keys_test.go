package api_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/internal/text/rawjson"
)

func TestAnthropicsSpellingsReadLikeAnyOther(t *testing.T) {
	for _, usage := range []string{
		`{"input_tokens":3,"cache_creation_input_tokens":30,"cache_read_input_tokens":500,"output_tokens":7,` +
			`"cache_creation":{"ephemeral_5m_input_tokens":10,"ephemeral_1h_input_tokens":20},` +
			`"server_tool_use":{"web_search_requests":2}}`,
		`{"prompt_tokens":510,"cache_read_input_tokens":500,"cache_creation_input_tokens":30}`,
		`{"input_tokens":{"total":90,"cache_read":80},"output_tokens":null}`,
		`{"input_tokens":3,"cache_creation":30}`,
	} {
		own, err := api.ReadUsage(rawjson.Value(usage))
		other, otherErr := api.ReadUsage(rawjson.Value(strings.ReplaceAll(usage, "_", "-")))
		if err != nil || otherErr != nil || own.Usage.Prompt() == 0 || !reflect.DeepEqual(own, other) {
			t.Errorf("%s\ngot  %+v, %v\nwant %+v, %v", usage, own, err, other, otherErr)
		}
	}
}
