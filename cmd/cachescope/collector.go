package main

import (
	"context"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

// collectSooner lets the heap grow by half between collections, in place of doubling. Where collections
// are quick, that saves a quarter of the heap for little time.
func collectSooner() { collectAfter(50) }

// collectAfter lets the heap grow by a percentage between collections, unless the user has chosen one.
func collectAfter(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// The calls of logs are all kept, so a collection while they are read frees little. The first is put off
// until the program has taken the memory, in bytes, that it would come to need anyway: for a long session,
// or for a gigabyte of an agent's logs. That saves a tenth of the time.
const oneSessionBytes, manySessionsBytes = 32 << 20, 160 << 20

// laterGrowth is the percentage by which the heap grows between later collections. Beside doubling, it
// saves 8% of the memory on a large request log, for up to 4% more time.
const laterGrowth = 75

var collecting struct {
	sync.Mutex
	// putOff is true from a call of collectAt until the next collection.
	putOff bool
}

// collectAt puts the next collection off until the program has taken so many bytes, unless the user has
// set the collector.
func collectAt(bytes int64) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	collecting.Lock()
	defer collecting.Unlock()
	debug.SetMemoryLimit(bytes)
	if collecting.putOff {
		return
	}
	collecting.putOff = true
	debug.SetGCPercent(-1)
	runtime.AddCleanup(new(*byte), func(struct{}) {
		collecting.Lock()
		defer collecting.Unlock()
		collecting.putOff = false
		debug.SetGCPercent(laterGrowth)
		debug.SetMemoryLimit(math.MaxInt64)
	}, struct{}{})
}

// restWhenIdle stops the garbage collection that Go forces every two minutes, for as long as busy
// is silent. With 100,000 turns held, that collection is a third of what an idle screen costs.
// Memory that grows by a quarter meanwhile is still collected.
func restWhenIdle(ctx context.Context, busy <-chan struct{}) {
	const idleAfter, leastRoom = 10 * time.Second, 64 << 20
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-busy:
		case <-time.After(idleAfter):
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			used, limit := int64(memory.Sys-memory.HeapReleased), debug.SetMemoryLimit(-1)
			debug.SetMemoryLimit(min(limit, used+max(used/4, leastRoom)))
			percent := debug.SetGCPercent(-1)
			select {
			case <-ctx.Done():
			case <-busy:
			}
			debug.SetGCPercent(percent)
			debug.SetMemoryLimit(limit)
		}
	}
}
