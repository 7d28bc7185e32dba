package main

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no database of zones.

	"github.com/spf13/cobra"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/internal/text/human"
	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
)

// readFlags say how input is read.
type readFlags struct {
	options            ingest.Options
	labels, labelsFrom []string
	routes             []string
	zone               string
	listSkipped        bool
}

func (f *readFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.labels, "label", nil, "tag all that is read with `KEY=VALUE` (repeatable)")
	flags.StringArrayVar(&f.labelsFrom, "label-from", nil, "take a label from the source, as `KEY=ATTRIBUTE` (repeatable)")
	flags.StringArrayVar(&f.routes, "route", nil,
		"say who serves an address or a model, as `MATCH=ENGINE`, such as gpu1:8000=vllm (repeatable)")
	flags.IntVar(&f.options.MaxRecordBytes, "max-line-bytes", ingest.DefaultMaxRecordBytes, "refuse a line or JSON document of more than `N` bytes")
	flags.StringVar(&f.options.DateOrder, "date-order", "", "how to read a file's 01/02/2026: `dmy` or mdy")
	flags.StringVar(&f.zone, "log-timezone", "",
		"read a log's times that have no zone as in `ZONE`: UTC, Europe/Berlin or +02:00 (default: local)")
	flags.BoolVar(&f.listSkipped, "list-skipped", false, "name each file that is skipped, with the reason, on standard error")
	flags.StringArrayVar(&f.options.BodyDirs, "bodies", nil, "look in `DIR` for request bodies that telemetry refers to (repeatable)")
	_ = cmd.RegisterFlagCompletionFunc("date-order", cobra.FixedCompletions([]string{"dmy", "mdy"}, cobra.ShellCompDirectiveNoFileComp))
}

func (f *readFlags) ingestOptions(s streams) (options ingest.Options, err error) {
	options = f.options
	options.Stdin, options.Reclaim = s.in, debug.FreeOSMemory
	if f.listSkipped {
		options.Skipped = listOnce(s)
	}
	if options.MaxRecordBytes <= 0 {
		return options, errors.New("--max-line-bytes: want a number above 0")
	}
	if order := options.DateOrder; order != "" && order != "dmy" && order != "mdy" {
		return options, fmt.Errorf("--date-order %q: want dmy or mdy", order)
	}
	for _, text := range f.routes {
		route, err := ingest.ParseRoute(text)
		if err != nil {
			return options, fmt.Errorf("--route %q: %w", text, err)
		}
		options.Routes = append(options.Routes, route)
	}
	options.Zone, err = parseZone(f.zone)
	if err != nil {
		return options, err
	}
	options.Labels, err = parseLabels("--label", f.labels)
	if err != nil {
		return options, err
	}
	options.LabelsFrom, err = parseLabels("--label-from", f.labelsFrom)
	return options, err
}

// listOnce returns a function that names a skipped file, but not again when a followed one changes.
func listOnce(s streams) func(ingest.Problem) {
	listed := map[string]bool{}
	return func(file ingest.Problem) {
		if !listed[file.At.File] {
			listed[file.At.File] = true
			fmt.Fprintln(s.err, "skipped", human.Safe(file.Error()))
		}
	}
}

// parseZone returns nil for an empty name.
func parseZone(name string) (*time.Location, error) {
	switch strings.ToLower(name) {
	case "":
		return nil, nil
	case "utc":
		return time.UTC, nil
	case "local":
		return time.Local, nil
	}
	if offset, err := time.Parse("Z07:00", name); err == nil {
		_, seconds := offset.Zone()
		return time.FixedZone(name, seconds), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("--log-timezone %q: want UTC, local, a name such as Europe/Berlin or an offset such as +02:00", name)
	}
	return zone, nil
}

func parseLabels(flag string, pairs []string) ([]llm.Label, error) {
	var labels []llm.Label
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		if key == "" || value == "" {
			return nil, fmt.Errorf("%s %q: want a key and a value with = between them", flag, pair)
		}
		labels = append(labels, llm.Label{Key: key, Value: value})
	}
	return labels, nil
}

// analysisFlags say how calls are judged and priced.
type analysisFlags struct {
	prices  string
	minLoss int64
}

func (f *analysisFlags) registerPrices(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.prices, "prices", "", "lay the prices in `FILE` over the built-in ones")
}

func (f *analysisFlags) register(cmd *cobra.Command) {
	f.registerPrices(cmd)
	cmd.Flags().Int64Var(&f.minLoss, "min-loss", 0, "count a miss from this many lost `TOKENS` (default: each provider's noise)")
}

func (f *analysisFlags) detectOptions() (options detect.Options, err error) {
	options = detect.Options{Prices: price.Default(), MinLoss: f.minLoss}
	if f.minLoss < 0 {
		return options, errors.New("--min-loss: want a number of tokens, not below 0")
	}
	if f.prices != "" {
		options.Prices, err = price.Load(f.prices)
	}
	return options, err
}

// filterFlags choose what is shown.
type filterFlags struct {
	since, until                 string
	models, projects             []string
	agents, teams, conversations []string
}

func (f *filterFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.since, "since", "", "show calls from `WHEN` on: a date or time in UTC, or an age such as 7d")
	flags.StringVar(&f.until, "until", "", "show calls up to `WHEN`; a date includes that day")
	flags.StringSliceVar(&f.models, "model", nil, "show only this `MODEL`: a name, a word such as opus, or a pattern with *")
	flags.StringArrayVar(&f.projects, "project", nil, "show only this `PROJECT`: a name, or a pattern with * (repeatable)")
	flags.StringSliceVar(&f.agents, "agent", nil, "show only this coding `AGENT`, such as claude-code or codex")
	flags.StringArrayVar(&f.teams, "team", nil, "show only calls with this `TEAM` label (repeatable)")
	flags.StringArrayVar(&f.conversations, "conversation", nil,
		"show only the conversation with this id or title as its `NAME` (repeatable)")
}

func (f *filterFlags) filter(now time.Time) (filter tally.Filter, err error) {
	filter = tally.Filter{
		Models: f.models, Projects: f.projects, Agents: f.agents, Teams: f.teams, Conversations: f.conversations,
	}
	if f.since != "" {
		filter.Since, _, err = tally.ParseMoment(f.since, now)
		if err != nil {
			return filter, fmt.Errorf("--since %q: %w", f.since, err)
		}
	}
	if f.until != "" {
		_, filter.Until, err = tally.ParseMoment(f.until, now)
		if err != nil {
			return filter, fmt.Errorf("--until %q: %w", f.until, err)
		}
		if !filter.Since.Before(filter.Until) {
			return filter, errors.New("--since must come before --until")
		}
	}
	return filter, nil
}
