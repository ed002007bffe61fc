// Group members on franz-go. members.ts describes the lines in and out.
package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

func consume(running context.Context, name, group, topic string) {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(strings.Split(os.Args[1], ",")...),
		kgo.ClientID(name),
		kgo.ConsumerGroup(group),
		kgo.ConsumeTopics(topic),
		kgo.OnPartitionsRevoked(func(ctx context.Context, client *kgo.Client, revoked map[string][]int32) {
			if count := len(revoked[topic]); count > 0 {
				fmt.Println(name, "revoked", count)
			}
			// This callback replaces the client's own, which commits.
			if err := client.CommitUncommittedOffsets(ctx); err != nil {
				fmt.Println(name, "failed", err)
			}
		}),
	)
	if err != nil {
		panic(err)
	}
	for running.Err() == nil {
		fetches := client.PollFetches(running)
		fetches.EachRecord(func(record *kgo.Record) { fmt.Println(name, "read", string(record.Value)) })
		if err := fetches.Err(); err != nil && running.Err() == nil {
			fmt.Println(name, "failed", err)
		}
	}
	client.Close()
	fmt.Println(name, "stopped")
}

func main() {
	stops := map[string]context.CancelFunc{}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words := strings.Fields(lines.Text())
		if words[0] == "stop" {
			stops[words[1]]()
			continue
		}
		running, stop := context.WithCancel(context.Background())
		stops[words[1]] = stop
		go consume(running, words[1], words[2], words[3])
	}
}
