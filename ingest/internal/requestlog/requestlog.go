// Package requestlog reads logs that people write from their own code, one exchange a line: the
// request with its response, or only the response, or only its model and usage.
package requestlog

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// Requests is the format of lines that hold a request body.
var Requests = format.Format{
	Name:        "requests",
	Title:       "request logs",
	Match:       func(record rawjson.Value) bool { return classify(record) == "requests" },
	NewDecoder:  newDecoder,
	Independent: true,
}

// Usage is the format of lines that hold only a response or its usage. The two may be mixed.
var Usage = format.Format{
	Name:        "usage",
	Title:       "usage logs",
	Match:       func(record rawjson.Value) bool { return classify(record) == "usage" },
	NewDecoder:  newDecoder,
	Independent: true,
}

// classify returns the name of the format that a record belongs to, or "".
func classify(record rawjson.Value) string {
	var l line
	s := rawjson.Scan(record)
	l.scan(&s, new(api.Request))
	response, err := l.readResponse(record)
	switch {
	case l.isRunResult():
		return ""
	case l.request.IsGeneration():
		return "requests"
	case response.Usage.Has(llm.InputCount) && response.HasUsage, err != nil && record.Get("model").Present():
		return "usage"
	default:
		return ""
	}
}

// A line holds the members of a record that are read.
type line struct {
	request                         *api.Request
	response                        rawjson.Value
	url, baseURL, status, requestID rawjson.Value
	requestHeaders, responseHeaders rawjson.Value
	duration, firstByte             rawjson.Value
	conversation, project, provider rawjson.Value
	model, tier, labels, kind       rawjson.Value
	batchItem, batchKey             rawjson.Value
	team, user, environment         rawjson.Value
	times                           times
	// hasLevel is true for an entry of a structured logger, which need not be about a call.
	hasLevel bool
	// hasUsage is true if a usage object is a member, and isBody if the line is itself the request.
	hasUsage, isBody bool
	// isSum is true if the line counts requests, and batchResult if it is Bedrock's or Vertex's batch output.
	isSum, batchResult bool
}

func (l *line) scan(s *rawjson.Scanner, request *api.Request) {
	record := s.Rest()
	var isBody bool
	for key := range s.Members {
		switch string(key) {
		case "request", "modelInput":
			l.request = request
			request.Scan(s)
		case "contents", "messages", "input":
			isBody = isBody || s.Kind() == rawjson.Array || s.Kind() == rawjson.String
		case "usage", "Usage", "usageMetadata", "usage_metadata", "token_usage", "tokenUsage", "totalUsage":
			l.hasUsage = true
		case "modelOutput":
			l.response, l.batchResult = s.Value(), true
		case "processed_time":
			l.batchResult = true
		case "requests", "num_requests", "num_model_requests", "request_count", "calls":
			l.isSum = string(s.Value()) != "1"
		case "level", "levelname", "severity", "log.level":
			l.hasLevel = true
		default:
			if field := l.field(key); field != nil {
				*field = s.Value()
			} else {
				l.times.scan(key, s)
			}
		}
	}
	// A line may be a request body by itself, as a test suite writes it without making the call.
	if isBody && l.request == nil && !l.hasUsage && (l.model.Present() || rawjson.Value(record).Get("contents").Present()) {
		l.request, l.isBody = api.ParseRequest(record), true
	}
}

// isRunResult reports whether the line closes an agent's run, and so repeats the sum of the lines before it.
func (l *line) isRunResult() bool {
	return l.kind.Is("result") && !l.model.Present() && l.response == nil
}

func (l *line) field(key []byte) *rawjson.Value {
	switch string(key) {
	case "response":
		return &l.response
	case "url":
		return &l.url
	case "base_url", "api_base":
		return &l.baseURL
	case "status", "status_code":
		return &l.status
	case "request_id":
		return &l.requestID
	case "request_headers":
		return &l.requestHeaders
	case "response_headers":
		return &l.responseHeaders
	case "duration_ms":
		return &l.duration
	case "first_byte_ms":
		return &l.firstByte
	case "conversation", "conversation_id", "conversationId", "session", "session_id", "sessionId", "thread_id":
		return &l.conversation
	case "project":
		return &l.project
	case "provider":
		return &l.provider
	case "model_name", "modelName", "model_id", "modelId", "Model", "ModelId":
		if l.model != nil {
			return nil
		}
		return &l.model
	case "model":
		return &l.model
	case "type":
		return &l.kind
	case "custom_id":
		return &l.batchItem
	case "key":
		return &l.batchKey
	case "service_tier":
		return &l.tier
	case "labels":
		return &l.labels
	case "team":
		return &l.team
	case "user":
		return &l.user
	case "environment":
		return &l.environment
	default:
		return nil
	}
}

type decoder struct {
	env     *format.Env
	request api.Request // reused from line to line
	batch   batchResults
	// cacheApart holds the models for which a line has shown that its input count leaves out the cache.
	cacheApart map[string]bool
}

func newDecoder(env *format.Env) format.Decoder {
	return &decoder{env: env, cacheApart: map[string]bool{}}
}

func (d *decoder) Flush() { d.batch.flush(d.env) }

func (d *decoder) Decode(s *rawjson.Scanner) error {
	var l line
	rest := s.Rest()
	start := s.Offset()
	l.scan(s, &d.request)
	if s.Err() != nil {
		return s.Err()
	}
	record := rawjson.Value(rest[:s.Offset()-start])

	status, _ := l.status.Int() // A Responses body has a word here.
	exchange := api.Exchange{
		URL: cmp.Or(l.url.Text(), l.baseURL.Text()), Status: int(status),
		RequestHeaders: api.Headers(l.requestHeaders), ResponseHeaders: api.Headers(l.responseHeaders),
	}
	if exchange.Status >= 300 {
		return nil
	}
	var err error
	exchange.Response, err = l.readResponse(record)
	if err != nil {
		return err
	}
	exchange.Request = l.request
	if err := l.checkIsCall(d.env, &exchange.Response); err != nil {
		return err
	}
	sent, fromEnvelope, err := l.times.sent(d.env, exchange.Response.Created)
	if err != nil {
		return err
	}
	call := l.call(d.env, record, sent)
	if fromEnvelope {
		// Nothing else may tell this call from an equal one in the next file.
		record = slices.Concat(record, []byte(d.env.Envelope.Time))
	}
	call.Model = l.modelOver(exchange.Response.Model)
	exchange.Response.Service.Tier = cmp.Or(exchange.Response.Service.Tier, l.tier.Text())
	d.keepMeaning(cmp.Or(call.Model, exchange.Response.Model), &exchange.Response.Bill)
	if exchange.Response.ID == "" || l.response != nil {
		call.Provider = l.provider.Text() // In a bare response the key names a router's upstream.
	}
	d.env.At.Format = "usage"
	if l.request.IsGeneration() {
		d.env.At.Format = "requests"
	}
	if l.inBatch(record) {
		exchange.Response.Service.Tier = "batch"
		d.batch.add(d.env, &exchange)
	}
	exchange.Emit(d.env, call, record)
	return nil
}

// checkIsCall returns an error for a line that is about something else, or has no input count among its counts.
func (l *line) checkIsCall(env *format.Env, response *api.Response) error {
	switch {
	case l.isRunResult():
		return format.ErrForeign
	case l.request.IsGeneration() || response.Unbilled || response.Usage.Has(llm.InputCount):
		return nil
	case response.HasUsage:
		return errors.New("usage: no input count under any name that a provider uses")
	case !l.url.Present() && response.Model == "":
		return format.ErrForeign
	case l.response != nil || l.request != nil:
		return nil
	// A program's other messages name models and URLs too.
	case l.hasLevel || env.Envelope.Present, !l.url.Present() && !l.hasUsage && response.ID == "":
		return format.ErrForeign
	default:
		return nil
	}
}

// keepMeaning reads a model's input counts as without the cache once one line has shown that they are.
// Most lines cannot show it, and a total that a logger adds up from input and output suggests the opposite.
func (d *decoder) keepMeaning(model string, bill *api.Bill) {
	const mostModels = 1000
	if d.cacheApart[model] {
		bill.KeepCacheApart()
	} else if bill.CacheApart && len(d.cacheApart) < mostModels {
		d.cacheApart[model], d.env.Sequential = true, true
	}
}

// call returns what the line says beside the exchange itself.
func (l *line) call(env *format.Env, record rawjson.Value, start time.Time) *llm.Call {
	after := func(milliseconds rawjson.Value) time.Time {
		d, err := time.ParseDuration(milliseconds.Text() + "ms")
		if err != nil || d < 0 || start.IsZero() {
			return time.Time{}
		}
		return start.Add(d)
	}
	var labels []llm.Label
	for key, value := range l.labels.Members {
		labels = append(labels, llm.Label{Key: string(key), Value: value.Text()})
	}
	labels = append(labels,
		llm.Label{Key: "team", Value: l.team.Text()},
		llm.Label{Key: "user", Value: l.user.Text()},
		llm.Label{Key: "environment", Value: l.environment.Text()},
	)
	return &llm.Call{
		IDs:   format.IDs(llm.ID{Kind: llm.RequestID, Value: l.requestID.Text()}),
		Start: start, FirstByte: after(l.firstByte), End: after(l.duration),
		Conversation: cmp.Or(l.conversation.Text(), l.conversation.Get("id").Text()),
		Project:      l.project.Text(),
		Labels:       env.Labels(format.Attributes(record), labels...),
	}
}
