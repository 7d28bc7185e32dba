package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/internal/store/writer"
)

const (
	// groupCalls ends a group, so that its senders are answered well within their patience.
	groupCalls = 10_000
	// queuedCalls are enough to keep the store at work for the second that a refused sender stays away.
	// More would only wait until their senders gave up.
	queuedCalls = 2 * groupCalls
	// longestGathering is the most that a commit is put off for senders that are expected.
	longestGathering = 100 * time.Millisecond
	// A commit is given up after commitTime, and recordTime for each record, as on a dead connection.
	commitTime, recordTime = 30 * time.Second, 2 * time.Millisecond
	// pingEvery is how often an idle service looks whether its store is still there.
	pingEvery = 2 * time.Second
)

var errUnavailable = errors.New("the store is unavailable")

// A database is what a committer needs of a store.
type database interface {
	Write(context.Context, *ingest.Batch) (writer.Result, error)
	Ping(context.Context) error
	TryWrite(context.Context) error
}

// A committer commits all the batches that arrive during one commit together in the next. It has no
// queue: a batch stays with its sender until its commit begins, so the sources' limits bound the memory.
type committer struct {
	health   *health
	metrics  *metrics
	log      *slog.Logger
	arrivals chan ticket
	// senders counts the calls of write that have not returned.
	senders atomic.Int64
	// queued counts the calls whose commit has not begun.
	queued atomic.Int64
	// expected is how many there were when the last commit ended. Those with more to send are back
	// by expectedBy.
	expected   int
	expectedBy time.Time
}

// A ticket is a batch whose sender awaits the outcome, until gone is closed.
type ticket struct {
	batch   *ingest.Batch
	gone    <-chan struct{}
	outcome chan error
}

func newCommitter(health *health, metrics *metrics, log *slog.Logger) *committer {
	return &committer{health: health, metrics: metrics, log: log, arrivals: make(chan ticket)}
}

// busy reports whether a new request should be turned away before any work is spent on it.
func (w *committer) busy() bool {
	now := w.health.state()
	return now == down || now == slow || w.queued.Load() >= queuedCalls
}

// write returns nil once the batch is durable. After an error it may still be stored, in whole or part.
func (w *committer) write(ctx context.Context, batch *ingest.Batch) error {
	if w.health.isDown() {
		return errUnavailable
	}
	w.metrics.waiting.Add(float64(len(batch.Calls)))
	defer w.metrics.waiting.Sub(float64(len(batch.Calls)))
	w.senders.Add(1)
	defer w.senders.Add(-1)
	t := ticket{batch, ctx.Done(), make(chan error, 1)}
	if err := w.queue(ctx, t); err != nil {
		return err
	}
	select {
	case err := <-t.outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// queue returns when a ticket's commit begins.
func (w *committer) queue(ctx context.Context, t ticket) error {
	w.queued.Add(int64(len(t.batch.Calls)))
	defer w.queued.Add(-int64(len(t.batch.Calls)))
	select {
	case w.arrivals <- t:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run writes until ctx ends. After a failure it tests the store by itself, because a load balancer
// sends nothing to a service that is not ready.
func (w *committer) run(ctx context.Context, db database) {
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case first := <-w.arrivals:
			err = w.commitGroup(ctx, db, w.gather(first))
		case <-time.After(pingEvery):
			err = w.attempt(ctx, senderPatience, db.Ping)
		}
		for err != nil && ctx.Err() == nil {
			w.health.fail(err)
			pause(ctx, retryEvery)
			err = w.attempt(ctx, senderPatience, db.TryWrite)
			if err == nil {
				w.health.succeed()
			}
		}
	}
}

// gather returns the batches that wait, and those that it expects in a moment. Busy senders would
// otherwise fall into two groups that take turns, and each pay the fixed cost of a commit.
func (w *committer) gather(first ticket) []ticket {
	group, enough := []ticket{first}, time.After(time.Until(w.expectedBy))
	for calls := len(first.batch.Calls); calls < groupCalls; calls += len(group[len(group)-1].batch.Calls) {
		select {
		case t := <-w.arrivals:
			group = append(group, t)
			continue
		default:
		}
		if len(group) >= w.expected {
			break
		}
		select {
		case t := <-w.arrivals:
			group = append(group, t)
		case <-enough:
			return group
		}
	}
	return group
}

// commitGroup answers every ticket, and returns an error if the store took none of them.
func (w *committer) commitGroup(ctx context.Context, db database, group []ticket) error {
	err := w.commit(ctx, db, group)
	if err == nil || len(group) == 1 || w.attempt(ctx, senderPatience, db.TryWrite) != nil {
		for _, t := range group {
			t.outcome <- err
		}
		return err
	}
	// The store works, so the fault may lie with one batch, which must not hold up the others for ever.
	w.log.Error("a commit failed; trying its batches one by one", "error", err)
	for _, t := range group {
		select {
		case <-t.gone:
		default:
			alone := w.commit(ctx, db, []ticket{t})
			t.outcome <- alone
			if alone == nil {
				err = nil
			}
		}
	}
	return err
}

func (w *committer) commit(ctx context.Context, db database, group []ticket) error {
	var all ingest.Batch
	for _, t := range group {
		all.Add(t.batch)
	}
	var result writer.Result
	began := time.Now()
	limit := commitTime + recordTime*time.Duration(len(all.Calls)+len(all.Buckets))
	err := w.attempt(ctx, limit, func(ctx context.Context) (err error) {
		result, err = db.Write(ctx, &all)
		return err
	})
	took := time.Since(began)
	w.metrics.countCommit(result, took, err)
	w.expected, w.expectedBy = int(w.senders.Load()), time.Now().Add(min(took/4, longestGathering))
	return err
}

// attempt runs one operation on the store within a time limit. As in net/http, a panic fails only
// the request: otherwise a sender's retries would end the service each time that it came back.
func (w *committer) attempt(
	ctx context.Context, limit time.Duration, operation func(context.Context) error,
) (err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer w.health.watch()()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in cachescope: %v\n%s", cause, debug.Stack())
		}
	}()
	return operation(ctx)
}
