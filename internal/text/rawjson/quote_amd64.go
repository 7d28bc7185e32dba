package rawjson

import "golang.org/x/sys/cpu"

// skipText returns an index from i to len(data) such that no string ends between i and it. It passes over
// quotes that follow a single backslash. Source code and JSON in a tool's output have one every few dozen
// bytes, and stopping at each takes a tenth of the time of a report.
func skipText(data []byte, i int) int {
	if i < 2 || !cpu.X86.HasAVX2 {
		return i
	}
	return skipTextAVX2(data, i)
}

// skipTextAVX2 also reads the two bytes ahead of i.
//
//go:noescape
func skipTextAVX2(data []byte, i int) int
