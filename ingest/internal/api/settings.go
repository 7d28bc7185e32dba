package api

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// AppendSettings appends what a top-level request parameter adds to the cache key, if anything.
// A parameter that states its default adds nothing, as providers treat the two alike.
func AppendSettings(settings []llm.Setting, name string, value rawjson.Value) []llm.Setting {
	add := func(name string, value rawjson.Value, defaults ...string) {
		if text := settingValue(value); text != "" && !slices.Contains(defaults, text) {
			settings = append(settings, llm.Setting{Name: name, Value: text})
		}
	}
	switch name {
	case "tool_choice", "toolChoice":
		if !value.Get("auto").Present() {
			add("tool_choice", value, "auto")
		}
	case "thinking":
		add("thinking", value.Get("type"), "disabled")
		add("thinking_budget", value.Get("budget_tokens"))
	case "output_config", "reasoning", "text":
		add("effort", value.Get("effort"))
		add("output_format", value.Get("format"), "text")
		add("verbosity", value.Get("verbosity"), "medium")
	case "reasoning_effort":
		add("effort", value)
	case "response_format", "output_format":
		add("output_format", value, "text")
	case "verbosity":
		add(name, value, "medium")
	case "parallel_tool_calls":
		add(name, value, "true")
	case "speed", "service_tier":
		add(name, value, "standard", "default", "auto")
	case "context_management", "chat_template_kwargs", "think":
		add(name, value)
	case "additionalModelRequestFields":
		for _, name := range [...]string{"thinking", "output_config"} {
			settings = AppendSettings(settings, name, value.Get(name))
		}
	}
	return settings
}

// settingValue returns a word, number or {"type": word} as it is, and a hash of anything else,
// which may hold prompt text.
func settingValue(value rawjson.Value) string {
	const longestWord = 32
	if !value.Present() {
		return ""
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // What is left of a broken value still has a hash.
	text := compact.String()
	if rest, ok := strings.CutPrefix(text, `{"type":`); ok {
		text = strings.TrimSuffix(rest, "}")
	}
	text = strings.Trim(text, `"`)
	if len(text) > longestWord || strings.ContainsAny(text, ` "{[`) {
		return "#" + format.Digest(compact.Bytes())
	}
	return text
}

// betaSetting returns the setting for an anthropic-beta header, whose order does not matter.
func betaSetting(header string) llm.Setting {
	betas := strings.FieldsFunc(header, func(r rune) bool { return r == ',' || r == ' ' })
	slices.Sort(betas)
	return llm.Setting{Name: "anthropic-beta", Value: "#" + format.Digest([]byte(strings.Join(betas, ",")))}
}
