import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { connectRawClient } from "../../engine/protocols/kafka/testing/raw-client";
import { eventually } from "../support/cluster";
import { clusterForFile, SLOW } from "./fixtures";

const TOPIC_RESOURCE = 2;
const ARRIVAL_MS = 200;
const cluster = await clusterForFile();

// Node 1 leads the catalog at first, and wakes up believing that it still does.
test.each([1, 3])(
  "node %i, on waking, knows the topics that changed while it was paused",
  SLOW,
  async (id) => {
    const [paused, other] = [cluster.node(id), cluster.node(2)];
    const named = (word) => `${word}-${id}`;
    const make = (word) => other.api("POST", "/topics", { name: named(word), storage: "kv", partitions: 1 });
    const remove = (word) => other.api("DELETE", `/topics/${named(word)}`);
    await Promise.all(["gone", "kafka-gone", "again", "grown"].map(make));
    const clients = [0, 1, 2, 3].map(() => connectRawClient(paused.kafkaPort));
    onTestFinished(() => clients.forEach(({ socket }) => void socket.destroy()));
    await Promise.all(clients.map(({ call }) => call("ApiVersions")));

    paused.pause();
    await eventually(async () =>
      expect((await other.request("POST", "/topics", { name: named("probe") })).status).toBe(409),
    );
    await Promise.all(["gone", "kafka-gone", "again"].map(remove));
    await Promise.all(["again", "new", "doomed", "kafka-new", "kafka-doomed", "kafka-set"].map(make));
    await other.api("PATCH", `/topics/${named("grown")}`, { partitions: 2 });

    // These wait in the node's sockets.
    const messages = [{ value: "m" }];
    const overHttp = [
      paused.request("POST", "/topics", { name: named("gone") }),
      paused.request("DELETE", `/topics/${named("again")}`),
      paused.request("DELETE", `/topics/${named("doomed")}`),
      paused.request("POST", `/topics/${named("new")}/messages`, { messages }),
      paused.request("POST", `/topics/${named("grown")}/messages`, { partition: 1, messages }),
      paused.request("GET", "/topics/never-made"),
    ];
    const configs = [{ name: "retention.ms", value: "60000" }];
    const overKafka = [
      clients[0].call("CreateTopics", {
        topics: [{ name: named("kafka-gone"), partitionCount: 1, replicationFactor: -1 }],
      }),
      clients[1].call("DeleteTopics", { topics: [{ name: named("kafka-doomed") }] }),
      clients[2].call("CreatePartitions", {
        topics: [{ name: named("kafka-new"), count: 2, assignments: null }],
      }),
      clients[3].call("IncrementalAlterConfigs", {
        resources: [{ type: TOPIC_RESOURCE, name: named("kafka-set"), configs }],
      }),
    ];
    await sleep(ARRIVAL_MS);
    paused.resume();

    const codes = (await Promise.all(overHttp)).map(({ status, body }) =>
      status < 300 ? "done" : body.code,
    );
    expect(codes).toEqual(["done", "done", "done", "done", "done", "TOPIC_NOT_FOUND"]);
    const results = (await Promise.all(overKafka)).map(({ topics, resources }) => (topics ?? resources)[0]);
    expect(results.map(({ errorCode }) => errorCode)).toEqual([0, 0, 0, 0]);
    for (const word of ["again", "doomed", "kafka-doomed"])
      expect((await other.request("GET", `/topics/${named(word)}`)).status).toBe(404);
  },
);
