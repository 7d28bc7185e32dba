// Package helicone reads the requests that Helicone exports as JSON.
package helicone

import (
	"errors"
	"fmt"

	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/ingest/internal/gateway"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// Format is the format of the export tool's files and of the query API's pages.
var Format = format.Format{
	Name:  "helicone",
	Title: "Helicone exports",
	Match: rows.Match,
	NewDecoder: func(env *format.Env) format.Decoder {
		return rows.Decoder(env, func(row, _ rawjson.Value) error { return read(env, row) })
	},
	Independent: true,
}

var rows = gateway.Rows{
	Lists: []string{"data"},
	Is: func(row rawjson.Value) bool {
		return row.Get("request_created_at").Present() && row.Get("response_status") != nil
	},
}

const (
	captureBodies = "Export from Helicone with --include-body, which gives the prompts and the provider's own counts."
	// noReference stands in cache_reference_id unless Helicone answered from its own cache.
	noReference = "00000000-0000-0000-0000-000000000000"
)

func read(env *format.Env, row rawjson.Value) error {
	f := gateway.Split(row)
	status, err := gateway.Unquoted(f["response_status"]).Int()
	if err != nil && f["response_status"].Present() { // It is null until there is an answer.
		return fmt.Errorf("response_status: %w", err)
	}
	if reference := f.Text("cache_reference_id"); status < 200 || status >= 300 || reference != "" && reference != noReference {
		return nil
	}
	if f.Text("request_id") == "" {
		return errors.New("request_id: want the request's id")
	}
	properties := api.Headers(f.First("request_properties", "properties"))
	call := &llm.Call{
		IDs:   []llm.ID{{Kind: llm.RecordID, Value: f.Text("request_id")}},
		Model: f.Text("response_model", "request_model", "model"),
		Labels: env.Labels(format.Attributes(row),
			llm.Label{Key: "team", Value: properties.Get("team")},
			llm.Label{Key: "user", Value: f.Text("request_user_id")},
			llm.Label{Key: "environment", Value: properties.Get("environment")},
		),
	}
	if provider := agentlog.Provider(f.Text("provider")); provider != "custom" {
		call.Provider = provider
	}
	if err := f.Times(call, "request_created_at", "", "response_created_at"); err != nil {
		return err
	}
	exchange := api.Exchange{URL: f.Text("target_url", "request_path"), Request: api.ParseRequest(gateway.Embedded(f["request_body"]))}
	if !exchange.Request.IsGeneration() {
		call.Capture = captureBodies
		if session := properties.Get("Helicone-Session-Id"); session != "" {
			// Each path of a session is a step with a prompt of its own.
			call.Conversation = session + properties.Get("Helicone-Session-Path") + "/" + call.Model
		}
	}
	exchange.Response, err = api.ReadResponse(gateway.Embedded(f["response_body"]))
	if err != nil || !exchange.Response.HasUsage {
		exchange.Response = api.Response{HasUsage: true}
		exchange.Response.Usage, err = readColumns(f)
		if err != nil {
			return err
		}
	}
	exchange.Emit(env, call, row)
	return nil
}

// readColumns reads Helicone's own counts, which do not overlap.
func readColumns(f gateway.Fields) (llm.Usage, error) {
	counters := agentlog.Counters{Path: "request"}
	count := func(name string, kind llm.Counts) int64 {
		return counters.Read(name, gateway.Unquoted(f[name]), kind)
	}
	usage := llm.Usage{
		Input:      count("prompt_tokens", llm.InputCount),
		CacheRead:  count("prompt_cache_read_tokens", llm.ReadCount),
		CacheWrite: count("prompt_cache_write_tokens", llm.WriteCount),
		Output:     count("completion_tokens", llm.OutputCount) + count("reasoning_tokens", 0),
	}
	usage.Missing = counters.Missing
	if usage.CacheWrite > 0 {
		usage.Missing |= llm.WriteLifetime
	}
	return usage, counters.Err
}
