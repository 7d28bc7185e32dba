package analysis

import (
	"context"
	"iter"
	"slices"

	"github.com/cachescope/cachescope/detect"
	"github.com/cachescope/cachescope/internal/tally"
	"github.com/cachescope/cachescope/llm"
	"github.com/cachescope/cachescope/price"
)

// OfCalls returns the input of calls that have been read and merged. It takes ownership of them.
func OfCalls(calls []*llm.Call, options detect.Options, filter tally.Filter) *Input {
	slices.SortFunc(calls, llm.Compare)
	var forecast detect.Forecast
	for _, call := range calls {
		forecast.Add(call)
	}
	return OfSequence(slices.Values(calls), &forecast, options, filter)
}

// OfSequence is like OfCalls for calls in the order of [llm.Compare], which can be ranged over more
// than once. They are judged anew for each scan, so that no turn has to be held.
func OfSequence(calls iter.Seq[*llm.Call], forecast *detect.Forecast, options detect.Options, filter tally.Filter) *Input {
	if options.Prices == nil {
		options.Prices = price.Default()
	}
	input := &Input{
		Turns: &judgedCalls{calls, forecast, options, filter}, Filter: filter, Prices: options.Prices, Texts: options.Texts,
	}
	for range calls {
		input.HasCalls = true
		break
	}
	return input
}

// judgedCalls are the Turns of calls that are not in a store.
type judgedCalls struct {
	calls    iter.Seq[*llm.Call]
	forecast *detect.Forecast
	options  detect.Options
	filter   tally.Filter
}

func (j *judgedCalls) Scan(ctx context.Context, reach Reach, visit func(Step) error) error {
	return j.judge(ctx, j.newSequence(), func(step Step) error {
		step.Shown = j.filter.Shows(step.Turn)
		if !step.Shown && !reach.Includes(j.filter, step.Turn) {
			return nil
		}
		return visit(step)
	})
}

func (j *judgedCalls) Sum(ctx context.Context, options tally.Options) (*tally.Tally, error) {
	sums, sequence := tally.New(options), j.newSequence()
	err := j.judge(ctx, sequence, func(step Step) error {
		kept := j.filter.Shows(step.Turn) && sums.AddNext(step.Turn)
		if !kept {
			sequence.Recycle()
		}
		return nil
	})
	return sums, err
}

func (j *judgedCalls) Search(ctx context.Context, _ string, visit func(*detect.Turn)) error {
	return j.judge(ctx, j.newSequence(), func(step Step) error {
		visit(step.Turn)
		return nil
	})
}

func (j *judgedCalls) newSequence() *detect.Sequence {
	sequence := detect.NewSequence(j.options, 0)
	sequence.Expect(j.forecast)
	return sequence
}

// judge visits every turn of a new sequence.
func (j *judgedCalls) judge(ctx context.Context, sequence *detect.Sequence, visit func(Step) error) error {
	for call := range j.calls {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		turn, earlier := sequence.Next(call)
		if turn.Edits != nil {
			call.Edits = turn.Edits // The next scan need not read the text of the difference again.
		}
		if err := visit(Step{Turn: turn, Earlier: earlier}); err != nil {
			return err
		}
	}
	return nil
}

// SumByScanning implements [Turns.Sum] for turns whose sums no database has.
func SumByScanning(ctx context.Context, turns Turns, options tally.Options) (*tally.Tally, error) {
	sums := tally.New(options)
	err := turns.Scan(ctx, Reach{Whole: true}, func(step Step) error {
		sums.AddNext(step.Turn)
		return nil
	})
	return sums, err
}
