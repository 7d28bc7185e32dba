package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachescope/cachescope/llm"
)

const patience = 5 * time.Second

// A patientServer runs in simulated time. A token is its sender's user.
type patientServer struct {
	*server
	busy, failing     atomic.Bool
	handled, deferred atomic.Int64
}

// withPatientServer runs a test on a server that takes so long over each request.
func withPatientServer(t *testing.T, takes time.Duration, test func(*testing.T, *patientServer)) {
	synctest.Test(t, func(t *testing.T) {
		p, config := new(patientServer), testConfig()
		config.MaxInFlightBytes = 100 * requestOverhead
		config.Patience, config.Busy, config.Deferred = patience, p.busy.Load, func() { p.deferred.Add(1) }
		config.Sender = func(token string) ([]llm.Label, bool, error) {
			return []llm.Label{{Key: "user", Value: token}}, true, nil
		}
		config.Handle = func(context.Context, Request) (Rejection, error) {
			p.handled.Add(1)
			time.Sleep(takes)
			if p.failing.Load() {
				return Rejection{}, errors.New("no room on the disk")
			}
			return Rejection{}, nil
		}
		p.server = newServer(t.Context(), config)
		test(t, p)
		p.jobs.all.Wait()
		if !p.budget.TryAcquire(config.MaxInFlightBytes+requestOverhead) || !p.items.TryAcquire(int64(config.MaxItems)) {
			t.Error("some of a budget was not given back")
		}
	})
}

func (p *patientServer) post(token, body string) int {
	r, w := httptest.NewRequest(http.MethodPost, "/v1/traces", strings.NewReader(body)), httptest.NewRecorder()
	r.Header = http.Header{"Content-Type": {jsonType}, "Authorization": {"Bearer " + token}}
	p.ServeHTTP(w, r)
	return w.Code
}

func (p *patientServer) want(t *testing.T, statuses, wantStatuses []int, handled int64) {
	t.Helper()
	if !slices.Equal(statuses, wantStatuses) || p.handled.Load() != handled {
		t.Errorf("got %v after handling %d, want %v after %d", statuses, p.handled.Load(), wantStatuses, handled)
	}
}

func TestARequestThatOutlastsItsSenderIsHandledOnceAndSucceeds(t *testing.T) {
	withPatientServer(t, 2*patience+time.Second, func(t *testing.T, p *patientServer) {
		p.want(t, []int{p.post("a", oneSpan), p.post("a", oneSpan), p.post("a", oneSpan)}, []int{503, 503, 200}, 1)
		if p.deferred.Load() != 2 {
			t.Errorf("%d were counted as deferred", p.deferred.Load())
		}
	})
}

func TestOnlyARecentSuccessOfTheSameSenderIsARepeat(t *testing.T) {
	withPatientServer(t, time.Second, func(t *testing.T, p *patientServer) {
		p.failing.Store(true)
		failed := p.post("a", oneSpan)
		p.failing.Store(false)
		p.want(t, []int{failed, p.post("a", oneSpan)}, []int{503, 200}, 2)
		time.Sleep(repeatsWithin - 2*time.Second)
		p.want(t, []int{p.post("a", oneSpan)}, []int{200}, 2)
		p.want(t, []int{p.post("b", oneSpan), p.post("a", oneSpan)}, []int{200, 200}, 4)
	})
}

func TestABusyServerAnswersOnlyRepeats(t *testing.T) {
	withPatientServer(t, time.Second, func(t *testing.T, p *patientServer) {
		first := p.post("a", oneSpan)
		p.busy.Store(true)
		p.want(t, []int{first, p.post("a", oneSpan), p.post("a", "not even decoded")}, []int{200, 200, 503}, 1)
	})
}

func TestRequestsTakeTurnsByTheirItemsAndALargeOneIsNotPassed(t *testing.T) {
	withPatientServer(t, time.Second, func(t *testing.T, p *patientServer) {
		var senders sync.WaitGroup
		// The first two fill the budget, the third needs all of it, and the fourth would fit at any time.
		for i, items := range []int{p.MaxItems - 1, 1, p.MaxItems, 1} {
			senders.Go(func() { p.post(fmt.Sprint(i), `{"resourceSpans":[{}`+strings.Repeat(",{}", items-1)+`]}`) })
			synctest.Wait()
		}
		for second, want := range []int64{2, 3, 4} {
			synctest.Wait()
			if p.handled.Load() != want {
				t.Errorf("after %d s, %d were begun, want %d", second, p.handled.Load(), want)
			}
			time.Sleep(time.Second)
		}
		senders.Wait()
	})
}
