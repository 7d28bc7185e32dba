package otel

import (
	"time"

	"github.com/cachescope/cachescope/llm"
)

const geminiCapture = "Turn on telemetry.traces and telemetry.logPrompts in Gemini CLI's settings, so that its logs hold the messages."

func (r *Reader) geminiEvent(rec *record) error {
	switch rec.name {
	case "gemini_cli.config": // Logged as a process starts.
		r.session(rec.inherited("session.id")).mark(llm.Resumed, rec.start)
	case "gemini_cli.chat_compression":
		r.session(rec.inherited("session.id")).mark(llm.Compacted, rec.start)
	case "gemini_cli.api_response":
		return r.geminiResponse(rec)
	}
	return nil
}

// geminiRecordID is shared by the two records that Gemini CLI makes of one response: they carry
// the time of the same event.
func geminiRecordID(rec *record, input string) llm.ID {
	at := rec.text("event.timestamp")
	if at == "" {
		at = rec.start.String()
	}
	return recordID(rec.inherited("session.id"), at, input)
}

func (r *Reader) geminiResponse(rec *record) error {
	r.uncounted.sawLog(geminiCLI)
	from := counter{attributes: rec.attributes}
	c := counts{input: from.count("input_token_count"), output: from.count("output_token_count"), read: from.count("cached_content_token_count")}
	c.output.n += from.count("thoughts_token_count").n
	c.input.n += from.count("tool_token_count").n
	if from.err != nil {
		return from.err
	}
	call := r.newCall(rec, geminiRecordID(rec, rec.text("input_token_count")))
	if !call.End.IsZero() {
		call.Start = call.End.Add(-rec.duration(time.Millisecond, "duration_ms"))
	}
	call.Agent, call.Conversation, call.Capture = agents[geminiCLI].name, rec.inherited("session.id"), geminiCapture
	call.Model, call.Provider = rec.text("model"), "google"
	if rec.text("auth_type") == "vertex-ai" {
		call.Provider = "vertex"
	}
	if c.input.n > 0 { // It writes zeros where a response had no usage.
		call.Usage = c.usage(inclusive)
	}
	if role := rec.text("role"); role == "" || role == "main" {
		r.session(call.Conversation).claim(call)
	} else {
		call.Role = llm.Side // routing, summaries, subagents
	}
	r.env.Call(call)
	return nil
}

// geminiDetails reads the content of a response's request. The request itself is logged with such
// an event too, which has no usage.
func (r *Reader) geminiDetails(rec *record) error {
	if !rec.has(inputKeys...) {
		return nil
	}
	call := r.newCall(rec, llm.ID{Kind: llm.ResponseID, Value: rec.text(responseIDKeys...)}, geminiRecordID(rec, rec.text(inputKeys...)))
	call.Fragment = true
	r.describePrompt(rec, call)
	if call.Prompt != nil && !call.Prompt.Whole() {
		call.Capture = "Gemini CLI's logs leave out the tools, so a change to them cannot be shown."
	}
	r.env.Call(call)
	return nil
}
