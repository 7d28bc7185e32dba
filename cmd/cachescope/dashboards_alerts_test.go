package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/cachescope/cachescope/internal/testkit/grafanatest"
)

func TestAlertsFireOnlyForARiseAndForACostlyOngoingFinding(t *testing.T) {
	// A miss wastes $0.345. The days are counted back from noon.
	var log usageLog
	for i, c := range []struct {
		project            string
		days, hits, misses int
	}{
		{"risen", 3, 50, 1}, {"risen", 0, 5, 20},
		{"risen-a-little", 3, 50, 1}, {"risen-a-little", 0, 1, 10},
		{"only-busier", 3, 4, 4}, {"only-busier", 0, 40, 40},
		{"healthy-until-now", 3, 20, 0}, {"healthy-until-now", 0, 5, 20},
		{"new-app", 0, 5, 20},
		{"new-and-cheap", 0, 5, 3},
		{"mended", 1, 5, 30}, {"mended", 0, 30, 0},
		{"just-costly", 0, 0, 15}, {"just-cheap", 0, 0, 14},
	} {
		call := loggedCall{Time: noon.AddDate(0, 0, -c.days).Add(-3 * time.Hour), Conversation: fmt.Sprint(i), Project: c.project, Model: sonnet}
		log.converse(call, 150_000, c.hits, c.misses)
	}
	paths := []string{saved(t, "usage.jsonl", log.lines.String())}
	db := grafanaOn(t, paths...)("").DB
	lastDay := map[string]*float64{}
	for _, g := range reportOf(t, paths, "--since", noon.Add(-24*time.Hour).Format(time.RFC3339), "--by", "project").Groups {
		lastDay[g.By["project"]] = g.Wasted
	}

	rose := grafanatest.RuleCalled(t, "cachescope-waste-rose")
	ongoing := grafanatest.RuleCalled(t, "cachescope-ongoing-finding")
	risen := rose.Firing(t, db, noon)
	wantLabels(t, risen, "project", "healthy-until-now", "risen")
	for _, row := range risen.Rows {
		sameNumber(t, row.Text["project"], new(row.Number["wasted"]), lastDay[row.Text["project"]])
	}
	wantLabels(t, rose.Firing(t, db, noon.AddDate(0, 0, -3)), "project") // the store's first day
	wantLabels(t, rose.Firing(t, db, noon.AddDate(0, 0, 2)), "project")
	wantLabels(t, ongoing.Firing(t, db, noon), "app",
		"healthy-until-now", "just-costly", "new-app", "only-busier", "risen")
	wantLabels(t, ongoing.Firing(t, db, noon.AddDate(0, 0, 2)), "app")
}

// wantLabels compares the sorted values of a label in some alerts.
func wantLabels(t *testing.T, alerts grafanatest.Frame, label string, want ...string) {
	t.Helper()
	var got []string
	for _, row := range alerts.Rows {
		got = append(got, row.Text[label])
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("alerts fire for the %s %q, want %q", label, got, want)
	}
}

func TestAnAlertFiresWhenAnAppIsSilentForTwiceItsLongestPause(t *testing.T) {
	const day = 24 * time.Hour
	var log usageLog
	for _, app := range []struct {
		project       string
		pause, lasted time.Duration
	}{
		{"o'brien & co", 3 * time.Hour, 7 * day}, {"daily", day, 7 * day}, {"too-new", 3 * time.Hour, 7*day - time.Hour},
	} {
		for ago := time.Duration(0); ago <= app.lasted; ago += app.pause {
			log.add(loggedCall{Time: noon.Add(-ago), Project: app.project, Team: "shop", Model: sonnet}, 0, 0)
		}
	}
	page := grafanaOn(t, saved(t, "usage.jsonl", log.lines.String()))("overview")
	rule := grafanatest.RuleCalled(t, "cachescope-silent-app")
	after := func(d time.Duration) grafanatest.Frame { return rule.Firing(t, page.DB, noon.Add(d)) }
	wantLabels(t, after(6*time.Hour), "project")
	wantLabels(t, after(6*time.Hour+time.Minute), "project", "o'brien & co")
	wantLabels(t, after(2*day), "team", "shop")
	wantLabels(t, after(2*day+time.Minute), "project", "daily", "o'brien & co")

	linked := page.Follow(t, "/"+after(day).Rows[0].Text["page"])
	sameNumber(t, "the calls behind the link", linked.Panel(t, "Calls").Sum("value"), new(57.0))
}
