// franz-go's turn. bench/native.ts gives the arguments, and bench/lap/ has the same steps for JavaScript.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const sampleEvery = 997

var (
	mode, server, topic, group = os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	values                     = bytes.Split(must(os.ReadFile(os.Args[5])), []byte("\n"))
	seconds                    = must(strconv.ParseFloat(os.Args[6], 64))
	limit                      = must(strconv.Atoi(os.Args[7]))
	startedAt                  time.Time
	cpuAtStart                 float64
)

func main() {
	if mode == "consume" {
		consume()
	} else {
		produce()
	}
}

// Its defaults are meant for throughput. They check CRCs, and read a new group's topic from the start.
func consume() {
	client := must(kgo.NewClient(kgo.SeedBrokers(server), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic)))
	known := map[string]bool{}
	for _, value := range values {
		known[string(value)] = true
	}
	var records, size int
	var nextOffsets [1000]int64
	for {
		fetches := client.PollFetches(context.Background())
		check(fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) {
			if records == 0 {
				start()
			}
			records++
			size += len(record.Value)
			nextOffsets[record.Partition] = record.Offset + 1
			if records%sampleEvery != 0 && records != limit {
				return
			}
			if !known[string(record.Value)] {
				log.Fatalf("It read a value that was not written: %q", record.Value)
			}
			if isOver(records) {
				var offsets int64
				for _, next := range nextOffsets {
					offsets += next
				}
				finish(map[string]any{"records": records, "bytes": size, "offsets": offsets})
			}
		})
	}
}

// By default it is idempotent, waits for all replicas, lingers, and makes batches of up to 1 MB.
func produce() {
	client := must(kgo.NewClient(
		kgo.SeedBrokers(server),
		kgo.DefaultProduceTopic(topic),
		// Its default is snappy, and the workload is uncompressed.
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		// Room for a full batch on every partition, and as much as librdkafka has.
		kgo.MaxBufferedRecords(100_000),
	))
	var written atomic.Int64
	onStored := func(_ *kgo.Record, err error) {
		check(err)
		written.Add(1)
	}
	send := func() {
		for _, value := range values {
			client.Produce(context.Background(), kgo.SliceRecord(value), onStored)
		}
	}
	send()
	check(client.Flush(context.Background()))
	start()
	records := 0
	for ; !isOver(records); records += len(values) {
		send()
	}
	check(client.Flush(context.Background()))
	finish(map[string]any{"records": records, "written": written.Load()})
}

func start() {
	startedAt, cpuAtStart = time.Now(), cpuSeconds()
}

func isOver(records int) bool {
	return records >= limit || time.Since(startedAt).Seconds() >= seconds
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func finish(lap map[string]any) {
	lap["seconds"], lap["cpuSeconds"] = time.Since(startedAt).Seconds(), cpuSeconds()-cpuAtStart
	// Without /proc, the peak stays unknown.
	status, _ := os.ReadFile("/proc/self/status")
	if _, peak, isFound := bytes.Cut(status, []byte("VmHWM:")); isFound {
		lap["peakBytes"] = 1024 * must(strconv.Atoi(string(bytes.Fields(peak)[0])))
	}
	build, _ := debug.ReadBuildInfo()
	for _, module := range build.Deps {
		if module.Path == "github.com/twmb/franz-go" {
			lap["version"] = module.Version[1:]
		}
	}
	fmt.Printf("%s", must(json.Marshal(lap)))
	os.Exit(0)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
