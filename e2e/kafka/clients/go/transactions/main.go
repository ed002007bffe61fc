// The part of franz-go in transactions.test.ts, which describes it.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	ctx, name := context.Background(), os.Args[2]
	seeds, id := kgo.SeedBrokers(os.Args[1]), kgo.TransactionalID(name)
	first, err := kgo.NewClient(seeds, id, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	check(err)
	for _, value := range []string{"a", "aborted", "b", "fenced"} {
		check(first.BeginTransaction())
		for partition := range int32(2) {
			record := &kgo.Record{Topic: name + "-in", Partition: partition, Value: []byte(value)}
			check(first.ProduceSync(ctx, record).FirstErr())
		}
		if value != "fenced" {
			check(first.EndTransaction(ctx, value != "aborted"))
		}
	}

	second, err := kgo.NewGroupTransactSession(seeds, id, kgo.ConsumerGroup(name), kgo.ConsumeTopics(name+"-in"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	check(err)
	_, _, err = second.Client().ProducerID(ctx)
	check(err)
	if errors.Is(first.EndTransaction(ctx, kgo.TryCommit), kerr.ProducerFenced) {
		fmt.Println("fenced")
	}

	for count := 0; count < 4; {
		fetches := second.PollFetches(ctx)
		check(fetches.Err())
		check(second.Begin())
		for _, record := range fetches.Records() {
			check(second.ProduceSync(ctx, &kgo.Record{Topic: name + "-out", Value: bytes.ToUpper(record.Value)}).FirstErr())
		}
		committed, err := second.End(ctx, kgo.TryCommit)
		check(err)
		if committed {
			count += fetches.NumRecords()
		}
	}
	second.Close()
}
