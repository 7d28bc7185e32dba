package live

import (
	"bytes"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachescope/cachescope/ingest"
	"github.com/cachescope/cachescope/llm"
)

func TestASenderIsToldToRetryWhileTheHandlerIsStuck(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "calls.jsonl")
	check(t, os.WriteFile(path, story(1, false)[0], 0o600))
	sources := Sources{Reader: ingest.NewReader(ingest.Options{}), Paths: []string{path}}
	var err error
	sources.Receiver, err = sources.Reader.Listen(ingest.ReceiverOptions{HTTPAddress: "127.0.0.1:0"})
	check(t, err)
	post := func() int {
		response, err := http.Post("http://"+sources.Receiver.HTTPAddress()+"/v1/traces", "application/json", bytes.NewReader(story(2, true)[0]))
		check(t, err)
		response.Body.Close()
		return response.StatusCode
	}

	ctx, stop := context.WithCancel(t.Context())
	stuck, free, loaded, ended := make(chan struct{}), make(chan struct{}), make(chan struct{}), make(chan error)
	var seen []string
	go func() {
		ended <- sources.Run(ctx, OneAtATime(func(_ context.Context, batch *ingest.Batch, loading bool) error {
			for _, call := range batch.Calls {
				seen = append(seen, call.Source.Format)
				if loading {
					close(stuck)
					<-free
				}
			}
			if !loading && len(seen) == 1 && len(batch.Calls)+len(batch.Checkpoints) == 0 {
				close(loaded)
			}
			return nil
		}))
	}()
	<-stuck
	refused := post()
	close(free)
	<-loaded
	taken := post()
	stop()
	check(t, <-ended)
	if refused != http.StatusServiceUnavailable || taken != http.StatusOK || !slices.Equal(seen, []string{"requests", "otlp"}) {
		t.Errorf("got the answers %d and %d, and calls from %q", refused, taken, seen)
	}
}

func TestPlaybackGivesEachCallWhenItsTimeHasCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls []*llm.Call
		for _, second := range []int{0, 100, 200, 300} {
			calls = append(calls, counted("m", "c", second, 0, 0))
		}
		playback, began := NewPlayback(calls, 10*time.Second), time.Now()
		var times []time.Duration
		check(t, playback.Run(t.Context(), func(_ context.Context, batch *ingest.Batch, _ bool) error {
			for range batch.Calls {
				times = append(times, time.Since(began))
			}
			return nil
		}))
		time.Sleep(time.Minute)
		if !slices.Equal(times, []time.Duration{0, 0, 5 * time.Second, 10 * time.Second}) || playback.Now().Sub(calls[3].Start) != time.Minute {
			t.Errorf("calls came after %v, and the clock shows %v", times, playback.Now())
		}
	})
}
