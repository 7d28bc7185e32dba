package tally

import (
	"cmp"
	"slices"
	"time"

	"github.com/cachescope/cachescope/llm"
)

// Amounts are dollars of one period. Wasted and Unjudged are parts of Cost.
type Amounts struct{ Cost, Wasted, Unjudged llm.USD }

// Add adds other amounts.
func (a *Amounts) Add(more Amounts) {
	a.Cost += more.Cost
	a.Wasted += more.Wasted
	a.Unjudged += more.Unjudged
}

// A Series is dollars over time. Its step is the finest that keeps it short, and at most a day, so
// that its points can be summed by any longer period in UTC.
type Series struct {
	// Step is in seconds, and 0 while there are no points.
	Step int64
	// Points are in order of time. A period without dollars has none.
	Points []Point
}

// A Point is one step of a series.
type Point struct {
	// Start is in Unix seconds, and a multiple of the step.
	Start int64
	Amounts
}

// mostPoints is several times the bars of any chart, so that a series is never coarser than its chart.
const mostPoints = 1000

// steps are in seconds. Each is a multiple of the one before.
var steps = []int64{1, 5, 30, 60, 300, 1800, 3600, 6 * 3600, 24 * 3600}

// FloorTo rounds Unix seconds down to a multiple of a step, also before 1970.
func FloorTo(step, seconds int64) int64 { return seconds - (seconds%step+step)%step }

// add leaves out amounts that have no time.
func (s *Series) add(at time.Time, amounts Amounts) {
	if at.IsZero() || amounts == (Amounts{}) {
		return
	}
	s.Step = max(s.Step, steps[0])
	s.insert(Point{at.Unix(), amounts})
	s.shorten()
}

func (s *Series) insert(p Point) {
	p.Start = FloorTo(s.Step, p.Start)
	if last := len(s.Points) - 1; last >= 0 && s.Points[last].Start == p.Start { // Calls mostly come in order.
		s.Points[last].Add(p.Amounts)
		return
	}
	i, found := slices.BinarySearchFunc(s.Points, p.Start, func(q Point, start int64) int {
		return cmp.Compare(q.Start, start)
	})
	if found {
		s.Points[i].Add(p.Amounts)
	} else {
		s.Points = slices.Insert(s.Points, i, p)
	}
}

// regroup puts the points, which are in order of time, into longer steps.
func (s *Series) regroup(step int64) {
	points := s.Points
	s.Step, s.Points = step, points[:0]
	for _, p := range points {
		p.Start = FloorTo(step, p.Start)
		if n := len(s.Points); n > 0 && s.Points[n-1].Start == p.Start {
			s.Points[n-1].Add(p.Amounts)
		} else {
			s.Points = append(s.Points, p)
		}
	}
}

func (s *Series) shorten() {
	for _, step := range steps {
		if step > s.Step && len(s.Points) > mostPoints {
			s.regroup(step)
		}
	}
}

// plus returns the sum of two series, which shares no memory with them.
func (s *Series) plus(other *Series) Series {
	both := Series{Points: slices.Concat(s.Points, other.Points)}
	slices.SortFunc(both.Points, func(a, b Point) int { return cmp.Compare(a.Start, b.Start) })
	both.regroup(max(s.Step, other.Step))
	both.shorten()
	return both
}
