package claudecode

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cachescope/cachescope/ingest/internal/agentlog"
	"github.com/cachescope/cachescope/ingest/internal/api"
	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/provider"
	"github.com/cachescope/cachescope/internal/text/rawjson"
	"github.com/cachescope/cachescope/llm"
)

// A result has two sums. Its usage covers the main thread's requests in this turn. Its modelUsage
// covers all requests, also those that the stream does not show, and is a running total: of the
// process, and from version 2.1.277 of the session, across resumes.

// totals holds the sums of a run by model, as the result spells it.
type totals map[string]llm.Usage

func readTotals(path string, models rawjson.Value) (totals, error) {
	sums := totals{}
	for model, counts := range models.Members {
		counters := agentlog.Counters{Path: path}
		usage := llm.Usage{
			Input:       counters.Get(counts, "inputTokens", llm.InputCount),
			CacheRead:   counters.Get(counts, "cacheReadInputTokens", llm.ReadCount),
			CacheWrite:  counters.Get(counts, "cacheCreationInputTokens", llm.WriteCount),
			Output:      counters.Get(counts, "outputTokens", llm.OutputCount),
			WebSearches: counters.Get(counts, "webSearchRequests", 0),
		}
		usage.CacheWriteLong = counters.Get(counts, "cacheCreationEphemeral1hInputTokens", llm.WriteLifetime)
		usage.Missing = counters.Missing
		if counters.Err != nil {
			return nil, counters.Err
		}
		name := string(model)
		if other, ok := sums.find(name); ok { // One model, with and without a context size
			name, usage = other, usage.Plus(sums[other])
		}
		sums[name] = usage
	}
	return sums, nil
}

func (t totals) find(model string) (name string, ok bool) {
	for name := range t {
		if provider.Canonical(name) == provider.Canonical(model) {
			return name, true
		}
	}
	return "", false
}

// nameOf returns the entry that holds a model's requests. A result names the model that was asked
// for, which can be an alias or a profile, so the largest entry stands in for one that is not found.
func (t totals) nameOf(model string) string {
	if name, ok := t.find(model); ok || len(t) == 0 {
		return cmp.Or(name, model)
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(t)), func(a, b string) int {
		return cmp.Compare(t[a].Prompt(), t[b].Prompt())
	})
}

// beyond returns what a sum has more than a part of it.
func beyond(sum, part llm.Usage) llm.Usage {
	sum.Input, sum.Output = max(0, sum.Input-part.Input), max(0, sum.Output-part.Output)
	sum.CacheRead, sum.CacheWrite = max(0, sum.CacheRead-part.CacheRead), max(0, sum.CacheWrite-part.CacheWrite)
	sum.CacheWriteLong = min(sum.CacheWrite, max(0, sum.CacheWriteLong-part.CacheWriteLong))
	sum.WebSearches = max(0, sum.WebSearches-part.WebSearches)
	return sum
}

// A result is the line that closes a turn.
type result struct {
	record rawjson.Value
	// main is the main thread's sum, and mainModel the entry of running that includes it.
	main      api.Bill
	mainModel string
	running   totals
	// spansResumes is true where running may include earlier runs. The line names no version, but
	// result_index came only nine releases before that change.
	spansResumes bool
}

func (d *stream) result(record rawjson.Value) error {
	d.emitAll()
	r := result{record: record, spansResumes: record.Get("result_index").Present()}
	var err error
	r.main, err = api.ReadUsage(record.Get("usage"))
	if err != nil {
		return err
	}
	r.running, err = readTotals("modelUsage", record.Get("modelUsage"))
	if err != nil {
		return err
	}
	r.mainModel = r.running.nameOf(cmp.Or(d.latestMain().Model, d.model, d.unnamedModel))
	spent, err := d.spent(&r)
	if err != nil {
		return err
	}
	d.silence.Replied = d.silence.Replied || (record.Get("subtype").Is("success") && !record.Get("usage").Present())

	switch {
	case d.itemised:
		d.settle(&r, spent)
	case r.spansResumes && len(r.running) > 0:
		d.emitTotals(&r, r.running, "running") // Of several readings with one id, the largest counts.
	default:
		d.emitTotals(&r, spent, format.Digest(record))
	}
	if len(r.running) > 0 { // A crash gives none.
		d.running = r.running
	}
	d.turn, d.delegated, d.unnamedModel = nil, false, ""
	return nil
}

// spent returns the totals of this turn alone.
func (d *stream) spent(r *result) (totals, error) {
	const turnOnly = "model_usage_since_last_result"
	if given := r.record.Get(turnOnly); given.Present() {
		return readTotals(turnOnly, given)
	}
	running := r.running[r.mainModel]
	switch {
	case len(r.running) == 0:
	case d.running != nil && running.Covers(d.running[r.mainModel].Plus(r.main.Usage)):
		spent := totals{}
		for model, sum := range r.running {
			spent[model] = beyond(sum, d.running[model])
		}
		return spent, nil
	case r.spansResumes && !d.delegated && running.CacheWrite > r.main.Usage.CacheWrite:
		// Nothing in this turn explains the excess, so it is that of the runs before a resume.
	default:
		return r.running, nil
	}
	return totals{r.mainModel: r.main.Usage}, nil
}

func (d *stream) latestMain() *llm.Call { return cmp.Or(d.thread("").call, new(llm.Call)) }

func hasPlaceholder(call *llm.Call) bool { return !call.Usage.Has(llm.ExactOutput) }

// settle makes the turn's calls add up to its totals. The output goes to the calls that have only
// a placeholder for it, and requests that the stream did not show become a total of their own.
func (d *stream) settle(r *result, spent totals) {
	var main []*llm.Call
	byModel := map[string][]*llm.Call{}
	for _, call := range d.turn {
		name := spent.nameOf(call.Model)
		byModel[name] = append(byModel[name], call)
		if call.Role == llm.Main {
			main = append(main, call)
		}
	}
	lacking := beyond(r.main.Usage, sum(main)).Output
	share(lacking, slices.DeleteFunc(main, func(c *llm.Call) bool { return !hasPlaceholder(c) }))

	unseen := totals{}
	for model, total := range spent {
		calls := byModel[model]
		rest := beyond(total, sum(calls))
		open := slices.DeleteFunc(calls, func(c *llm.Call) bool {
			return !hasPlaceholder(c) || (c.Role == llm.Main && r.main.Usage.Has(llm.OutputCount))
		})
		if rest.Prompt() == 0 && len(open) > 0 {
			share(rest.Output, open)
			rest.Output = 0
		}
		unseen[model] = rest
	}
	for _, call := range d.turn {
		if hasPlaceholder(call) {
			d.env.Call(call)
		}
	}
	d.emitTotals(r, unseen, "rest of "+format.Digest(r.record))
}

func sum(calls []*llm.Call) (total llm.Usage) {
	for _, call := range calls {
		total = total.Plus(call.Usage)
	}
	return total
}

// share adds output tokens to calls in equal parts.
func share(tokens int64, calls []*llm.Call) {
	for i, call := range calls {
		part := tokens / int64(len(calls)-i)
		call.Usage.Output += part
		tokens -= part
	}
}

// emitTotals emits a call for each model's sum. The occasion tells them from the session's others.
func (d *stream) emitTotals(r *result, sums totals, occasion string) {
	latest := d.latestMain()
	written, _ := format.Time(r.record.Get("written_at")) // Most versions give no time.
	for _, model := range slices.Sorted(maps.Keys(sums)) {
		usage := sums[model]
		if usage.Prompt()+usage.Output+usage.WebSearches == 0 {
			continue
		}
		call := &llm.Call{
			IDs:    []llm.ID{agentlog.Fingerprint("claude", d.session, occasion, provider.Canonical(model))},
			Source: d.env.At, Start: cmp.Or(written, latest.End),
			Provider: providerOf(model, d.thread("").messageID), Model: model,
			Conversation: d.session, Agent: agentName, Project: d.project(),
			Labels: d.env.Labels(format.Attributes(r.record)),
		}
		if model == r.mainModel {
			call.Service = r.main.Service
		}
		if !d.itemised {
			// A format of its own lets the total give way to a stream of the same session.
			call.Source.Format = "claude-result"
			if model == r.mainModel && !usage.Has(llm.WriteLifetime) {
				usage = withLifetimes(usage, r.main.Usage)
			}
		}
		if usage.CacheWrite == 0 {
			usage.Missing &^= llm.WriteLifetime
		}
		call.Usage = usage
		agentlog.MarkTotal(call, "The transcripts under ~/.claude/projects list the requests.")
		d.silence.Counted = true
		d.env.Call(call)
	}
}

// withLifetimes gives a model's sum the lifetimes of the main thread's writes, which may be all of its own.
func withLifetimes(usage, main llm.Usage) llm.Usage {
	usage.CacheWriteLong = min(usage.CacheWrite, main.CacheWriteLong)
	if main.Has(llm.WriteLifetime) && main.CacheWrite == usage.CacheWrite {
		usage.Missing &^= llm.WriteLifetime
	}
	return usage
}
