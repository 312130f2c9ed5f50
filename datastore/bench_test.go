package datastore

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"gyre/internal/testenv"
)

// BenchmarkFan takes each task of a fan through waiting, running and succeeded, in separate batches.
func BenchmarkFan(b *testing.B) {
	for _, n := range []int{1, 2} {
		var baseline testenv.Baseline
		for _, width := range []int{1000, 100_000} {
			b.Run(fmt.Sprintf("n=%d/width=%d", n, width), func(b *testing.B) {
				g := fanToy(width)
				s, work := started(b, g, &toyHistory{}, n, ""), fanBatch(g, Active, false).Tasks
				sweep := func(phase Phase, status Status) {
					for start := 0; start < width; start += 500 {
						batch := &Batch{Tasks: work[start : start+500]}
						for i := range batch.Tasks {
							u := &batch.Tasks[i]
							if u.Phase, u.Status = phase, status; status.Submits > 0 {
								batch.Jobs = append(batch.Jobs, JobUpdate{u.ID, &Job{Submit: 1, State: status.State}})
							}
						}
						require.NoError(b, s.Apply(batch))
					}
				}
				began := testenv.CPUTime()
				for b.Loop() {
					require.NoError(b, s.Apply(moves("+1/scatter")))
					require.NoError(b, s.Apply(moves("~1/scatter")))
					sweep(Active, Status{})
					require.NoError(b, s.Apply(moves("-1/scatter +1/gather")))
					sweep(Active, Status{State: Running, Submits: 1})
					sweep(Inactive, Status{State: Succeeded, Submits: 1})
					require.NoError(b, s.Apply(moves("-1/gather")))
				}
				baseline.Report(b, float64(testenv.CPUTime()-began)/float64(b.N*width), "cpu-ns/task")
			})
		}
	}
}

// tenChanges is a kind of change to ten tasks. The tasks are in fans, one to a cycle.
type tenChanges struct {
	name string
	// adjacent tasks are next to each other, as when a queue drains. Others are anywhere in the window.
	adjacent bool
	phase    Phase
	withJobs bool
	// evicting takes ten tasks out of the window in one batch, and brings them back in the next.
	evicting bool
	// cycles gives the number of cycles in a window of some size. Without it there is one.
	cycles func(size int) int
}

// BenchmarkTenChanges compares a change of ten tasks in a window of 100,000 with one in a window of
// 1,000. A shared machine's speed drifts, so each iteration measures both, and the medians are reported.
func BenchmarkTenChanges(b *testing.B) {
	for _, kind := range []tenChanges{
		{name: "adjacent", phase: Active, adjacent: true},
		{name: "scattered", phase: Active},
		{name: "with jobs", phase: Active, withJobs: true},
		{name: "inactive", phase: Inactive},
		{name: "ten cycles", phase: Active, cycles: func(int) int { return 10 }},
		{name: "a cycle per 100 tasks", phase: Active, cycles: func(size int) int { return size / 100 }},
		{name: "evicting", phase: Active, evicting: true},
	} {
		b.Run(kind.name, func(b *testing.B) {
			var small, large, ratios []float64
			for b.Loop() {
				s, l := kind.cost(b, 1000), kind.cost(b, 100_000)
				small, large, ratios = append(small, s), append(large, l), append(ratios, l/s)
			}
			b.Logf("ratios: %.2f", ratios)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(small), "cpu-ns/small")
			b.ReportMetric(median(large), "cpu-ns/large")
			b.ReportMetric(median(ratios), "x-small")
		})
	}
}

func median(list []float64) float64 { return slices.Sorted(slices.Values(list))[len(list)/2] }

// window fills a store, and gives an update for each task of its fans.
func (c tenChanges) window(b *testing.B, size int) (*Store, []TaskUpdate) {
	cycles := 1
	if c.cycles != nil {
		cycles = c.cycles(size)
	}
	g, all := fanToy(size/cycles), &Batch{}
	g.last = int64(cycles)
	s := started(b, g, nil, 1, "+1/scatter")
	if c.evicting {
		all.Distance = new(0)
	}
	for point := range g.last {
		for _, u := range fanBatch(g, c.phase, false).Tasks {
			u.ID.Point = point + 1
			all.Tasks = append(all.Tasks, u)
		}
	}
	require.NoError(b, s.Apply(all))
	require.GreaterOrEqual(b, s.Snapshot().taskProxies.count, size)
	if !c.adjacent {
		rand.New(rand.NewPCG(1, 1)).Shuffle(size, reflect.Swapper(all.Tasks))
	}
	return s, all.Tasks
}

// cost is the CPU time of a change, the collector's included, while readers hold the last 64 snapshots
// and a subscriber has stalled.
func (c tenChanges) cost(b *testing.B, size int) float64 {
	// This many take the larger heap through some twenty collections.
	const changes = 300_000
	s, updates := c.window(b, size)
	cursor := s.Subscribe()
	defer cursor.Close()
	cursor.Poll()
	var held [64]*Snapshot
	var batch Batch
	debug.FreeOSMemory()
	began := testenv.CPUTime()
	for i := range changes {
		batch.Tasks, batch.Jobs = updates[i*10%size:][:10], batch.Jobs[:0]
		if c.evicting {
			batch.Tasks = updates[i/2*10%size:][:10]
		}
		for j := range batch.Tasks {
			u := &batch.Tasks[j]
			if c.evicting {
				u.Phase = [...]Phase{Inactive, Active}[i%2]
			}
			if u.State = (u.State + 1) % Failed; c.withJobs {
				batch.Jobs = append(batch.Jobs, JobUpdate{u.ID, &Job{Submit: 1, State: u.State}})
			}
		}
		if err := s.Apply(&batch); err != nil {
			b.Fatal(err)
		}
		held[i%len(held)] = s.Snapshot()
	}
	took := testenv.CPUTime() - began
	runtime.KeepAlive(&held)
	return float64(took) / changes
}

// BenchmarkCollections times one sample of a window of 100,000 tasks with a job each, and weighs it.
func BenchmarkCollections(b *testing.B) {
	const size = 100_000
	s, _, before := fanWithJobs(b, size)
	heap := testenv.LiveHeap() - before
	for b.Loop() {
		s.Collections()
	}
	b.ReportMetric(float64(heap)/size, "heap-B/task")
	b.ReportMetric(float64(estimate(s))/size, "estimated-B/task")
}
