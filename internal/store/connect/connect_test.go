package connect_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cachescope/cachescope/internal/store"
	"github.com/cachescope/cachescope/internal/store/connect"
	"github.com/cachescope/cachescope/internal/store/storetest"
	"github.com/cachescope/cachescope/internal/testkit/clickhousetest"
)

func TestOnlyWritersCreateAStore(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		if _, err := connect.Open(t.Context(), location, store.Read); !errors.Is(err, store.MissingError{}) {
			t.Fatalf("reading what is not there: got %v", err)
		}
		storetest.Open(t, location, store.Write)
		if empty, err := storetest.Open(t, location, store.Read).Empty(t.Context()); err != nil || !empty {
			t.Fatalf("Empty() = %v, %v", empty, err)
		}
	})
}

func TestDefault(t *testing.T) {
	data := t.TempDir()
	t.Setenv("XDG_DATA_HOME", data)
	for variable, want := range map[string]string{"": filepath.Join(data, "cachescope", "store.db"), "mine.db": "mine.db"} {
		t.Setenv(connect.Variable, variable)
		if got, err := connect.Default(); got != want || err != nil {
			t.Errorf("with %q: got %q, %v; want %q", variable, got, err, want)
		}
	}
}

func TestAMissingDatabaseIsCreated(t *testing.T) {
	database := clickhousetest.Shared(t).Database(t)
	if _, err := clickhousetest.Open(t, database.DSN()).Exec("DROP DATABASE " + database.Name); err != nil {
		t.Fatal(err)
	}
	if _, err := connect.Open(t.Context(), database.DSN(), store.Read); !errors.Is(err, store.MissingError{}) {
		t.Fatalf("reading what is not there: got %v", err)
	}
	storetest.Open(t, database.DSN(), store.Write)
}

func TestErrorsHoldNoPassword(t *testing.T) {
	server := clickhousetest.Shared(t).HTTPAddr
	for dsn, want := range map[string]string{
		"http://tester:hunter2@" + server + "/db":                   "http://" + server + "/db: ",
		"http://" + server + "/db?username=tester&password=hunter2": "http://" + server + "/db: ",
		"https://tester:hunter2@" + server + "/db":                  "https://" + server + "/db: ",
		"http://tester:hunter2@" + server:                           "names no database",
		"http://tester:hunter2@" + server + "/db?dial_timeout=x":    "malformed",
		"http://tester:hunter2%@" + server + "/db":                  "malformed",
		"http://tester:hunter2/x@" + server + "/db":                 "malformed",
		"http://tester:hunter2?x@" + server + "/db":                 "malformed",
		"http://tester:hunter2#x@" + server + "/db":                 "malformed",
		"postgres://tester:hunter2@" + server + "/db":               "a store is the path",
		"clickhouse:/tester:hunter2@" + server + "/db":              "a store is the path",
		"tester:hunter2@" + server + "/db":                          "a store is the path",
	} {
		if _, err := connect.Open(t.Context(), dsn, store.Read); err == nil || strings.Contains(err.Error(), "hunter") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", dsn, err, want)
		}
	}
}

func TestADSNWithoutItsSchemeIsNoPath(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dsn := range []string{
		"u:hunter2@db.test:9000/calls", ":hunter2@db.test/calls", "//tester:hunter2@db.test/calls",
		"clickhouse//tester:hunter2@db.test/calls", "tester:hunter2/x@db.test", "db.test/calls?Password=hunter2",
		"Host=db.test;Password=hunter2", "db.test:9000/calls", "tester@db.test:9000", "[::1]:9000/calls",
	} {
		_, err := connect.Open(t.Context(), dsn, store.Read)
		if err == nil || strings.Contains(err.Error(), "hunter") || !strings.Contains(err.Error(), "clickhouse://") {
			t.Errorf("%s: got %v", dsn, err)
		}
	}
	for _, path := range []string{"me@work/store.db", "./a:b@c/store.db", "calls-10:30.db", `C:\me@work\store.db`} {
		if _, err := connect.Open(t.Context(), path, store.Read); !errors.Is(err, store.MissingError{}) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestTheManualHasEveryColumnOfTheViews(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/store.md")
	if err != nil {
		t.Fatal(err)
	}
	dsn := clickhousetest.Shared(t).Database(t).DSN()
	storetest.Open(t, dsn, store.Write)
	var views, columns []string
	err = clickhousetest.Open(t, dsn).QueryRow(`SELECT groupArray(table), groupArray(name) FROM system.columns
		WHERE database = currentDatabase() AND table NOT LIKE 'store%'`).Scan(&views, &columns)
	if err != nil || len(columns) == 0 {
		t.Fatalf("got %d columns: %v", len(columns), err)
	}
	for i, view := range views {
		_, section, _ := strings.Cut(string(manual), "### `"+view+"`")
		section, _, _ = strings.Cut(section, "###")
		if !strings.Contains(section, "`"+columns[i]+"`") {
			t.Errorf("docs/store.md lacks %s.%s", view, columns[i])
		}
	}
}
