// Package claudetrace reads claude-trace's captures of the requests that Claude Code makes.
package claudetrace

import (
	"fmt"

	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/ingest/internal/gateway"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// Format is the format of the files in a .claude-trace folder.
var Format = format.Format{
	Name:  "claude-trace",
	Title: "claude-trace logs",
	Match: func(record rawjson.Value) bool {
		return record.Get("request", "url").Present() && record.Get("logged_at").Present()
	},
	NewDecoder: func(env *format.Env) format.Decoder {
		return format.DecodeFunc(func(record rawjson.Value) error { return read(env, record) })
	},
	Independent: true,
}

func read(env *format.Env, record rawjson.Value) error {
	pair := gateway.Split(record)
	request, response := gateway.Split(pair["request"]), gateway.Split(pair["response"])
	if !request["url"].Present() || !pair["logged_at"].Present() {
		return format.ErrForeign
	}
	status, _ := gateway.Unquoted(response["status_code"]).Int()
	exchange := api.Exchange{
		URL: request.Text("url"), Status: int(status), Request: api.ParseRequest(gateway.Embedded(request["body"])),
		RequestHeaders: api.Headers(request["headers"]), ResponseHeaders: api.Headers(response["headers"]),
	}
	if !pair["response"].Present() || !exchange.Request.IsGeneration() || !exchange.Billed() {
		return nil
	}
	var err error
	exchange.Response, err = api.ReadResponse(response.First("body", "body_raw"))
	if err != nil {
		return err
	}
	call := &llm.Call{Agent: "Claude Code", Labels: env.Labels(format.Attributes(record))}
	call.Start, err = format.Time(request["timestamp"])
	if err != nil {
		return fmt.Errorf("request.timestamp: %w", err)
	}
	call.FirstByte, _ = format.Time(response["timestamp"]) // The call can do without either.
	call.End, _ = format.Time(pair["logged_at"])
	exchange.Emit(env, call, record)
	return nil
}
