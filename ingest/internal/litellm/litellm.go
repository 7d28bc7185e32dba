// Package litellm reads what a LiteLLM proxy logs: the standard payloads of its logging callbacks,
// and the rows of its spend log.
package litellm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/ingest/internal/gateway"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// Format is the format of both.
var Format = format.Format{
	Name:  "litellm",
	Title: "LiteLLM logs",
	Match: rows.Match,
	NewDecoder: func(env *format.Env) format.Decoder {
		threads := gateway.NewThreads(env)
		return rows.Decoder(env, func(row, _ rawjson.Value) error { return read(env, threads, row) })
	},
}

var rows = gateway.Rows{
	Lists: []string{"data"},
	Is: func(row rawjson.Value) bool {
		return row.Get("call_type").Kind() == rawjson.String && row.Get("startTime").Present()
	},
}

const (
	captureCounts = "Upgrade LiteLLM, so that its log has metadata.usage_object with the provider's cache counts."
	capturePrompt = "Set store_prompts_in_spend_logs: true under LiteLLM's general_settings, and leave turn_off_message_logging off."
	captureWhole  = "Raise MAX_STRING_LENGTH_PROMPT_IN_DB for the LiteLLM proxy, which cuts long strings in its spend log."
)

// generated reports whether a provider answered the request. The cache of cache_hit is LiteLLM's
// own, which answers in the provider's place.
func generated(f gateway.Fields) bool {
	if f["status"].Is("failure") || f["cache_hit"].True() || strings.EqualFold(f.Text("cache_hit"), "true") {
		return false
	}
	switch f.Text("call_type") {
	case "completion", "acompletion", "text_completion", "atext_completion", "responses", "aresponses",
		"anthropic_messages", "aanthropic_messages",
		"generate_content", "agenerate_content", "generate_content_stream", "agenerate_content_stream":
		return true
	case "pass_through_endpoint", "llm_passthrough_route", "allm_passthrough_route", "retrieve_batch", "aretrieve_batch":
		output, _ := f["completion_tokens"].Int()
		return output > 0
	default:
		return false
	}
}

func read(env *format.Env, threads *gateway.Threads, row rawjson.Value) error {
	f := gateway.Split(row)
	if !generated(f) {
		return nil
	}
	id := f.Text("request_id", "id")
	if id == "" {
		return errors.New("want the call's id in request_id or id")
	}
	metadata := gateway.Embedded(f["metadata"])
	meta := gateway.Split(metadata)
	call := &llm.Call{
		IDs:      []llm.ID{{Kind: llm.ResponseID, Value: id}},
		Provider: agentlog.Provider(f.Text("custom_llm_provider")),
		Model:    strings.TrimPrefix(f.Text("model"), f.Text("custom_llm_provider")+"/"),
		Route:    llm.Route{Upstream: f.Text("model_id")},
		Project:  meta.Text("user_api_key_project_alias", "user_api_key_alias"),
		Labels: env.Labels(
			func(name string) string {
				return cmp.Or(format.Attributes(row)(name), format.Attributes(metadata)(strings.TrimPrefix(name, "metadata.")))
			},
			llm.Label{Key: "team", Value: cmp.Or(meta.Text("user_api_key_team_alias", "user_api_key_team_id"), f.Text("team_id"))},
			llm.Label{Key: "user", Value: cmp.Or(f.Text("user"), meta.Text("user_api_key_user_id"))},
		),
	}
	if err := f.Times(call, "startTime", "completionStartTime", "endTime"); err != nil {
		return err
	}
	response, err := readResponse(f, meta)
	if err != nil {
		return err
	}
	body := requestBody(f, meta)
	exchange := api.Exchange{URL: f.Text("api_base"), Request: api.ParseRequest(body), Response: response}
	switch {
	case !response.Usage.Has(llm.ReadCount):
		call.Capture = captureCounts
	case !exchange.Request.IsGeneration():
		call.Capture = capturePrompt
	}
	exchange.Describe(env, call)
	if strings.HasSuffix(f.Text("call_type"), "retrieve_batch") {
		// The sum is logged whenever a client asks for the batch, in newer versions with a suffix.
		api.DescribeBatch(call, strings.TrimSuffix(id, "_batch_cost"))
		env.Call(call)
		return nil
	}
	// With store_batch_line_items_in_callbacks, a batch's requests are logged beside its sum.
	if hidden := f["hidden_params"]; hidden.Get("batch_custom_id").Present() {
		call.IDs = append(call.IDs, format.IDs(llm.ID{Kind: llm.BatchID, Value: hidden.Get("batch_id").Text()})...)
		call.Service.Tier = "batch"
	}
	if asked := f["model_parameters"].Get("service_tier"); asked.Is("flex") || asked.Is("priority") {
		call.Service.Tier = cmp.Or(call.Service.Tier, asked.Text())
	}
	if call.Provider != "openrouter" {
		call.Billed = nil // The cost in a usage object is then LiteLLM's own estimate.
	}
	if call.Prompt != nil {
		limitPrompt(call, f, body)
	}
	threads.Emit(call, f.Text("session_id", "trace_id"))
	for _, aside := range response.AsideCalls(call) {
		env.Call(aside)
	}
	return nil
}

// readResponse takes the usage from the fullest place that has it.
func readResponse(f, meta gateway.Fields) (api.Response, error) {
	// The logged response can be redacted or cut, and is needed only in old versions.
	response, err := api.ReadResponse(gateway.Embedded(f["response"]))
	if err != nil {
		response = api.Response{}
	}
	usage := meta["usage_object"]
	if !usage.Get("prompt_tokens").Present() && !usage.Get("input_tokens").Present() {
		if response.HasUsage {
			return response, nil
		}
		joined := gateway.Object{}.With("prompt_tokens", f["prompt_tokens"]).With("completion_tokens", f["completion_tokens"])
		for key, value := range meta["additional_usage_values"].Members {
			joined = joined.With(string(key), value)
		}
		usage = rawjson.Value(joined)
	}
	logged := response.Bill
	response.Bill, err = api.ReadUsage(usage)
	if err != nil {
		return response, fmt.Errorf("token counts: %w", err)
	}
	response.HasUsage, response.Passes = true, cmp.Or(response.Passes, logged.Passes)
	// The tier, the searches and the refusals stand outside a usage object.
	response.Service = cmp.Or(logged.Service, response.Service)
	response.Service.Tier = cmp.Or(response.Service.Tier, meta["additional_usage_values"].Get("service_tier").Text())
	response.Usage.WebSearches = max(response.Usage.WebSearches, logged.Usage.WebSearches)
	if len(logged.Asides) > len(response.Asides) {
		response.Asides = logged.Asides
	}
	return response, nil
}

// requestBody returns the body that the client sent, or one put together from a payload's parts.
func requestBody(f, meta gateway.Fields) []byte {
	const redacted = `"redacted-by-litellm"`
	body := gateway.Embedded(f["proxy_server_request"])
	if !api.ParseRequest(body).IsGeneration() {
		body = gateway.Embedded(meta["proxy_server_request"])
	}
	if messages := gateway.Embedded(f["messages"]); messages.Kind() == rawjson.Array && !api.ParseRequest(body).IsGeneration() {
		key := "messages"
		if strings.HasSuffix(f.Text("call_type"), "responses") {
			key = "input"
		}
		var joined gateway.Object
		for name, value := range f["model_parameters"].Members {
			if string(name) != key {
				joined = joined.With(string(name), value)
			}
		}
		body = rawjson.Value(joined.With(key, messages))
	}
	if bytes.Contains(body, []byte(redacted)) {
		return nil
	}
	return body
}

// limitPrompt records what the log does not show of the request that reached the provider.
func limitPrompt(call *llm.Call, f gateway.Fields, body []byte) {
	p := call.Prompt
	if len(p.Points) == 0 && call.Usage.CacheRead+call.Usage.CacheWrite > 0 {
		p.Marking = llm.MarksUnknown // The proxy can add markers of its own.
	}
	if f["proxy_server_request"] == nil {
		// A payload has the tools among its parameters, and a system prompt only if that is a message.
		if !f["model_parameters"].Present() {
			p.Tools.Coverage = llm.Unseen
		}
		if p.System.Last == nil && !strings.HasSuffix(f.Text("call_type"), "completion") {
			p.System.Coverage, p.Marking = llm.Unseen, llm.MarksUnknown
		}
	}
	for key, value := range rawjson.Value(body).Members {
		// What is left of a cut string still differs only where the whole one does.
		if !bytes.Contains(value, []byte("(litellm_truncated")) {
			continue
		}
		call.Capture = cmp.Or(call.Capture, captureWhole)
		switch string(key) {
		case "tools":
			cut(&p.Tools)
		case "system", "instructions":
			cut(&p.System)
		case "messages", "input", "contents":
			cut(&p.Messages)
		}
	}
}

func cut(section *llm.Section) { section.Coverage = max(section.Coverage, llm.Cut) }
