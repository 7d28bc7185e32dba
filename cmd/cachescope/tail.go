package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/internal/pipeline"
	"github.com/cachescope/cachescope/tui"
)

type tailOptions struct {
	input    inputFlags
	output   outputFlags
	otlp     otlpFlags
	maxCalls int
	bell     bool
}

func newTailCommand(s streams) *cobra.Command {
	var options tailOptions
	cmd := &cobra.Command{
		Use:   "tail [PATH...]",
		Short: "Watch calls and their misses as they happen",
		Long: `Read the logs, and then whatever is added to them. On a terminal, show the live screen. Otherwise
print a line for each miss or flag, or with --json every turn, again if late data revises it.` + pathsHelp + `
A PATH may also be a quoted pattern, and need not exist yet.`,
		Example: `  cachescope tail logs/
  cachescope tail --otlp
  my-app | cachescope tail - --json`,
		RunE: func(cmd *cobra.Command, paths []string) error { return runTail(cmd.Context(), s, &options, paths) },
	}
	options.register(cmd)
	return cmd
}

func (o *tailOptions) register(cmd *cobra.Command) {
	o.input.register(cmd)
	o.output.registerLive(cmd)
	o.otlp.register(cmd)
	for _, receiving := range []string{"otlp", "otlp-http", "otlp-grpc"} {
		cmd.MarkFlagsMutuallyExclusive("db", receiving)
	}
	cmd.Flags().BoolVar(&o.bell, "bell", false,
		"on the live screen, ring the bell when a dear context is about to expire")
	cmd.Flags().IntVar(&o.maxCalls, "max-calls", 0,
		"hold `N` calls in memory; older ones still count, but are not revised (default: 100,000, or 25,000 with prompts)")
}

func runTail(ctx context.Context, s streams, options *tailOptions, paths []string) error {
	source, err := options.input.parse(s, paths)
	if err != nil {
		return err
	}
	if options.maxCalls < 0 {
		return errors.New("--max-calls: want a number of calls, not below 0")
	}
	var access ingest.ReceiverOptions
	if options.otlp.on {
		access, err = options.otlp.access()
		if err != nil {
			return err
		}
	}
	var viewer viewer = newLineViewer(s, options.output.chosen())
	if showsScreen(s, &options.output) {
		if slices.Contains(paths, "-") && isTerminal(s.in) {
			return errors.New("- reads a pipe, as in: my-app | cachescope tail -")
		}
		if options.input.read.listSkipped {
			return errors.New("--list-skipped would write over the screen; use it with report, or with tail --json")
		}
		viewer = newScreenViewer(s)
		source.Read.Content, source.Read.Targets = true, true // for the Profile view
	}
	collectAfter(20) // A watch runs for days beside other work, and mostly waits: memory counts for more than time.
	source.Read.Progress = viewer.progress
	watch, err := pipeline.OpenWatch(ctx, pipeline.WatchOptions{
		Options: source, MaxCalls: options.maxCalls,
		Listen: func(reader *ingest.Reader) (*ingest.Receiver, error) { return options.otlp.listen(reader, access) },
	})
	if err != nil {
		return err
	}
	defer watch.Close()
	about := tui.Options{Watching: watchedPlaces(source, watch), Bell: options.bell}
	if len(paths) == 0 && source.Store == "" {
		about.Readings = followOwnReadings()
	}
	return viewer.view(ctx, about, watch)
}

// watchedPlaces names for people all that a watch reads.
func watchedPlaces(source pipeline.Options, watch *pipeline.Watch) []string {
	if source.Store != "" {
		return []string{watch.Store.String()}
	}
	places := pathPlaces(source.Paths)
	if len(places) == 0 {
		places = pipeline.AgentLogs()
	}
	if len(places) == 0 {
		places = []string{"coding agents' logs (there are none yet)"}
	}
	places = append(places, otlpPlaces(watch.Receiver)...)
	if watch.Store != nil {
		places = append(places, "after the calls in "+watch.Store.String())
	}
	return places
}

// pathPlaces names the paths for people, who should learn of a misspelt one.
func pathPlaces(paths []string) []string {
	places := slices.Clone(paths)
	for i, path := range paths {
		matches, _ := filepath.Glob(path)
		if _, err := os.Stat(path); path == "-" {
			places[i] = "standard input"
		} else if errors.Is(err, os.ErrNotExist) && len(matches) == 0 {
			places[i] += " (not there yet)"
		}
	}
	return places
}
