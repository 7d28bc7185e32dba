package live

import (
	"context"
	"time"

	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/llm"
)

// historyShare says that one part in so many of a Playback's time is there from the start, so that
// the screen does not open empty.
const historyShare = 3

// A Playback hands on recorded calls as if they were being made, by a clock that runs fast.
type Playback struct {
	calls []*llm.Call
	// The clock shows from at began, and to after length.
	from, to time.Time
	began    time.Time
	length   time.Duration
}

// NewPlayback starts a clock that passes the last of the calls after length. There must be some,
// in order of time.
func NewPlayback(calls []*llm.Call, length time.Duration) *Playback {
	first, last := calls[0].Start, calls[len(calls)-1].Start
	return &Playback{calls: calls, from: first.Add(last.Sub(first) / historyShare), to: last, began: time.Now(), length: length}
}

// Now returns the time in the recording. After the last call it passes at the usual speed.
func (p *Playback) Now() time.Time {
	played := time.Since(p.began)
	if played >= p.length {
		return p.to.Add(played - p.length)
	}
	return p.from.Add(time.Duration(float64(p.to.Sub(p.from)) * float64(played) / float64(p.length)))
}

// Run gives handle each call when its time has come, and returns after the last or when ctx ends.
func (p *Playback) Run(ctx context.Context, handle Handler) error {
	const step = 100 * time.Millisecond
	for rest := p.calls; ; {
		now, due := p.Now(), 0
		for due < len(rest) && !rest[due].Start.After(now) {
			due++
		}
		if due > 0 {
			if err := handle(ctx, &ingest.Batch{Calls: rest[:due:due]}, false); err != nil {
				return err
			}
		}
		rest = rest[due:]
		if len(rest) == 0 {
			return nil
		}
		select {
		case <-time.After(step):
		case <-ctx.Done():
			return nil
		}
	}
}
