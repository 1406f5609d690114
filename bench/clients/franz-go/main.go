// franz-go's turn. bench/turn.ts gives the job, and bench/lap/ has the same steps for JavaScript.
package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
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
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

const sampleEvery = 997

var (
	task, topic = os.Getenv("LAP_TASK"), os.Getenv("LAP_TOPIC")
	lines       = bytes.Split(must(os.ReadFile(os.Getenv("LAP_RECORDS"))), []byte("\n"))
	seconds     = must(strconv.ParseFloat(os.Getenv("LAP_SECONDS"), 64))
	limit       = must(strconv.Atoi(os.Getenv("LAP_LIMIT")))
	startedAt   time.Time
	cpuAtStart  float64
)

func main() {
	var samples []kgo.Record
	for _, line := range lines {
		fields := bytes.Split(line, []byte("\t"))
		sample := kgo.Record{Value: fields[0]}
		if len(fields) > 1 {
			sample.Key = fields[1]
		}
		for at := 2; at < len(fields); at += 2 {
			sample.Headers = append(sample.Headers, kgo.RecordHeader{Key: string(fields[at]), Value: fields[at+1]})
		}
		samples = append(samples, sample)
	}
	// For a cold start. The other tasks start the clock again.
	start()
	if task == "consume" || task == "first-record" {
		consume(samples)
	} else {
		produce(samples)
	}
}

func newClient(options ...kgo.Opt) *kgo.Client {
	options = append(options, kgo.SeedBrokers(os.Getenv("LAP_SERVER")))
	if user := os.Getenv("LAP_USER"); user != "" {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(must(os.ReadFile(os.Getenv("LAP_CA"))))
		options = append(options, kgo.DialTLSConfig(&tls.Config{RootCAs: roots}), kgo.SASL(plain.Auth{User: user, Pass: user}.AsMechanism()))
	}
	return must(kgo.NewClient(options...))
}

// Its defaults are meant for throughput. They check CRCs, and read a new group's topic from the start.
func consume(samples []kgo.Record) {
	client := newClient(kgo.ConsumerGroup(os.Getenv("LAP_GROUP")), kgo.ConsumeTopics(topic))
	known := map[string]bool{}
	for _, sample := range samples {
		known[string(sample.Value)] = true
	}
	var records, size int
	var nextOffsets [1000]int64
	for {
		fetches := client.PollFetches(context.Background())
		check(fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) {
			if records == 0 {
				if task == "first-record" {
					finish(map[string]any{"records": 1})
				}
				start()
			}
			records++
			size += len(record.Key) + len(record.Value)
			for _, header := range record.Headers {
				size += len(header.Key) + len(header.Value)
			}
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
func produce(samples []kgo.Record) {
	codecs := map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}
	client := newClient(
		kgo.DefaultProduceTopic(topic),
		kgo.ProducerBatchCompression(codecs[os.Getenv("LAP_CODEC")]),
		// Room for a full batch on every partition, and as much as librdkafka has.
		kgo.MaxBufferedRecords(100_000),
	)
	var written atomic.Int64
	onStored := func(_ *kgo.Record, err error) {
		check(err)
		written.Add(1)
	}
	send := func(samples []kgo.Record) {
		for at := range samples {
			record := samples[at]
			client.Produce(context.Background(), &record, onStored)
		}
	}
	if task == "first-ack" {
		check(client.ProduceSync(context.Background(), &samples[0]).FirstErr())
		finish(map[string]any{"records": 1})
	}
	send(samples)
	check(client.Flush(context.Background()))
	start()
	records := 0
	for ; !isOver(records); records += len(samples) {
		send(samples)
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
