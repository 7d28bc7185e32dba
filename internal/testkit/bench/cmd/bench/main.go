//go:build unix

// Bench times cachescope beside its peers on synthetic data, checks its answers against the data's
// true totals, and prints the results as Markdown. `make bench` runs it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// A suite holds what all measurements share.
type suite struct {
	// bin holds cachescope, benchdata and pdatadecode. Data is written to scratch, a piece at a time.
	bin, scratch string
	runs         int
	// percent scales every size.
	percent int
	// missed is true once a figure has missed its target.
	missed bool
}

func main() {
	var s suite
	flag.StringVar(&s.bin, "bin", "bin", "the `folder` with the built programs")
	flag.IntVar(&s.runs, "runs", 5, "runs of each program; the median counts")
	flag.IntVar(&s.percent, "percent", 100, "the size of the data, as a share of the usual")
	flag.Parse()
	if err := s.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run takes the named tables, or all but tenfold.
func (s *suite) run(names []string) (err error) {
	if s.runs < 1 || s.percent < 1 {
		return errors.New("-runs and -percent must be at least 1")
	}
	s.bin, err = filepath.Abs(s.bin)
	if err != nil {
		return err
	}
	s.scratch, err = os.MkdirTemp("", "cachescope-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(s.scratch)

	tables := []struct {
		name  string
		print func() error
	}{
		{"peers", s.printPeers}, {"shapes", s.printShapes}, {"stored", s.printStored}, {"tail", s.printTail},
		{"start", s.printStart}, {"tenfold", s.printTenfold},
	}
	taken := 0
	for _, table := range tables {
		if (len(names) == 0 && table.name != "tenfold") || slices.Contains(names, table.name) {
			if err := table.print(); err != nil {
				return err
			}
			taken++
			fmt.Println()
		}
	}
	switch {
	case taken < len(names):
		return errors.New("the tables are peers, shapes, stored, tail, start and tenfold")
	case s.missed:
		return errors.New("a target was missed")
	default:
		return nil
	}
}

// against writes a figure, and marks it if it is above its target.
func (s *suite) against(figure, target float64, format string) string {
	if figure <= target {
		return fmt.Sprintf(format, figure)
	}
	s.missed = true
	return fmt.Sprintf(format+" MISSED", figure)
}
