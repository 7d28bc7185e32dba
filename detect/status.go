package detect

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cachescope/cachescope/internal/status"
	"github.com/cachescope/cachescope/llm"
)

// A Status says whether a finding still occurs at the end of the calls that it was found in. It is
// empty where the calls have no time.
type Status string

// The statuses.
const (
	Ongoing Status = "ongoing" // seen lately, and not followed by enough clean calls
	Fixed   Status = "fixed"   // followed by enough clean calls to tell
	Quiet   Status = "quiet"   // no longer seen, with too few calls or occurrences to tell
)

// A Deployment is the part of a finding that lies in one team's calls in one environment. Each has a
// status of its own, since a fix reaches one environment before another.
type Deployment struct {
	Team, Environment string
	// Version is the label "version" of the first call.
	Version     string
	First, Last time.Time
	// Losses counts those of the Turns that lost tokens.
	Turns, Losses int
	Wasted        llm.USD

	Status Status
	// CleanSince counts the workload's clean calls after the minute of Last: see [Turn.Clean].
	CleanSince int
	// SavedSince estimates what those would have wasted at the earlier rate. It is 0 unless the status
	// is Fixed and the fault was a lasting one in the requests.
	SavedSince llm.USD

	// hours counts the hours of the clock in which it occurred.
	hours int
}

// Clean reports whether a turn read all that it could have. Only such a call shows that a fault is
// gone: one that read nothing may have stopped caching altogether.
func (t *Turn) Clean() bool { return t.Verdict == Hit && t.LostTokens == 0 }

// Workload returns the traffic that the turn is part of, for a finding's status.
func (t *Turn) Workload() status.Workload {
	return status.WorkloadOf(t.Call.Project, t.Call.Agent, t.Call.Label("team"), t.Call.Label("environment"))
}

// Workload returns the traffic that a deployment of the incident is part of.
func (i Incident) Workload(d *Deployment) status.Workload {
	return status.WorkloadOf(i.Project, i.Agent, d.Team, d.Environment)
}

// SetStatus judges the finding by the clean calls of its workloads, as of the latest call of all.
// It is ongoing while any deployment is, and otherwise has the status of the costliest.
func (f *Finding) SetStatus(clean status.CleanCalls, end time.Time) {
	var began time.Time
	for i := range f.Deployments {
		d := &f.Deployments[i]
		if d.Last.IsZero() {
			continue
		}
		f.judgeDeployment(d, clean, end)
		f.SavedSince += d.SavedSince
		if f.Status == "" || d.Status == Ongoing {
			f.Status = d.Status
		}
		if began.IsZero() || cmp.Or(d.First.Compare(began), cmp.Compare(d.Version, f.Version)) < 0 {
			began, f.Version = d.First, d.Version
		}
	}
}

func (f *Finding) judgeDeployment(d *Deployment, clean status.CleanCalls, end time.Time) {
	during, since := clean.Around(f.Workload(d), d.First, d.Last)
	d.CleanSince = since
	// Occurrences come in bursts, such as a date's at midnight, so those of one hour count as one.
	gaps := d.hours - 1
	if d.Last.Sub(d.First) < time.Hour {
		gaps = d.Turns - 1
	}
	stopped := since >= status.FewestClean && since*max(gaps, 1) >= status.GapsToTell*during
	switch {
	case stopped && d.Turns >= status.FewestTurns:
		d.Status = Fixed
	case stopped || end.Sub(d.Last) > status.QuietAfter:
		d.Status = Quiet
	default:
		d.Status = Ongoing
	}
	lasting := d.hours >= status.LastingHours || f.Turns >= status.LastingRepeats*max(f.Conversations, 1)
	if d.Status == Fixed && lasting && f.Cause.Page().Actor == YourRequests {
		d.SavedSince = llm.USD(float64(d.Wasted) * float64(since) / float64(max(d.Losses+during, 1)))
	}
}

// deployments gathers a finding's shares by team and environment.
type deployments map[[2]string]*deploymentFold

type deploymentFold struct {
	sums  Deployment
	hours map[int64]struct{}
}

// add adds sums, but not their hours, and returns the fold that they went to.
func (all deployments) add(sums *Deployment) *deploymentFold {
	key := [2]string{sums.Team, sums.Environment}
	fold := all[key]
	if fold == nil {
		fold = &deploymentFold{Deployment{Team: sums.Team, Environment: sums.Environment}, map[int64]struct{}{}}
		all[key] = fold
	}
	own := &fold.sums
	own.Turns, own.Losses, own.Wasted = own.Turns+sums.Turns, own.Losses+sums.Losses, own.Wasted+sums.Wasted
	if sums.First.IsZero() {
		return fold
	}
	if own.First.IsZero() || cmp.Or(sums.First.Compare(own.First), cmp.Compare(sums.Version, own.Version)) < 0 {
		own.First, own.Version = sums.First, sums.Version
	}
	if sums.Last.After(own.Last) {
		own.Last = sums.Last
	}
	return fold
}

// AddHour adds the sums of shares that have one team and environment, and start within one hour of
// the clock in UTC or have no time.
func (f *Fold) AddHour(sums *Deployment) {
	const secondsInHour = int64(time.Hour / time.Second)
	fold := f.deployments.add(sums)
	if !sums.First.IsZero() {
		fold.hours[sums.First.Unix()/secondsInHour] = struct{}{}
	}
}

func (all deployments) merge(others deployments) {
	for _, other := range others {
		maps.Copy(all.add(&other.sums).hours, other.hours)
	}
}

// byCost lists the deployments, without their status.
func (all deployments) byCost() []Deployment {
	list := make([]Deployment, 0, len(all))
	for _, fold := range all {
		d := fold.sums
		d.hours = len(fold.hours)
		list = append(list, d)
	}
	slices.SortFunc(list, func(a, b Deployment) int {
		return cmp.Or(
			cmp.Compare(b.Wasted, a.Wasted), cmp.Compare(b.Turns, a.Turns),
			cmp.Compare(a.Team, b.Team), cmp.Compare(a.Environment, b.Environment),
		)
	})
	return list
}
