package main

import (
	"encoding/json"
	"log"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

type figures map[string]float64

func expect(expected, actual int) {
	if actual != expected {
		log.Fatalf("expected %d, got %d", expected, actual)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func cpu() float64 {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano() + usage.Stime.Nano())
}

func cost(start float64, operations int) figures {
	return figures{"ns": (cpu() - start) / float64(operations)}
}

func memory(field string) float64 {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), field+":")
	return 1024 * must(strconv.ParseFloat(strings.Fields(rest)[0], 64))
}

func switches(count, coroutines int) figures {
	var turns atomic.Int64
	var all sync.WaitGroup
	all.Add(coroutines)
	start := cpu()
	for i := 0; i < coroutines; i++ {
		go func() {
			defer all.Done()
			for turns.Add(1) < int64(count) {
				runtime.Gosched()
			}
		}()
	}
	all.Wait()
	expect(count+coroutines-1, int(turns.Load()))
	return cost(start, count)
}

func channel(count int) figures {
	questions, answers := make(chan int), make(chan int)
	go func() {
		for question := range questions {
			answers <- question + 1
		}
	}()
	start, value := cpu(), 0
	for i := 0; i < count; i++ {
		questions <- value
		value = <-answers
	}
	expect(count, value)
	return cost(start, count)
}

// In batches, so that goroutines end and their stacks are used again.
func spawn(count int) figures {
	var ran atomic.Int64
	var batch sync.WaitGroup
	body := func() {
		ran.Add(1)
		batch.Done()
	}
	start := cpu()
	for i := 1; i <= count; i++ {
		batch.Add(1)
		go body()
		if i%100 == 0 || i == count {
			batch.Wait()
		}
	}
	expect(count, int(ran.Load()))
	return cost(start, count)
}

func parked(count int) figures {
	var started sync.WaitGroup
	flag := make(chan struct{})
	resident, tables, others := memory("VmRSS"), memory("VmPTE"), runtime.NumGoroutine()
	started.Add(count)
	for i := 0; i < count; i++ {
		go func() {
			started.Done()
			<-flag
		}()
	}
	started.Wait()
	expect(count, runtime.NumGoroutine()-others)
	return figures{
		"resident": (memory("VmRSS") - resident) / float64(count),
		"tables":   (memory("VmPTE") - tables) / float64(count),
	}
}

func main() {
	cases := map[string]func(int) figures{
		"switches": func(count int) figures { return switches(count, must(strconv.Atoi(os.Args[3]))) },
		"channel":  channel,
		"spawn":    spawn,
		"parked":   parked,
	}
	must(0, json.NewEncoder(os.Stdout).Encode(cases[os.Args[1]](must(strconv.Atoi(os.Args[2])))))
}
