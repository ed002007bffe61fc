import { expect, test, vi } from "vitest";
import { BrokerError } from "../common/errors";
import { startKafkaCluster } from "../protocols/kafka/testing/kafka-cluster";
import { ConnectionTraffic } from "../protocols/socket/traffic";
import { createClientAdmin } from "./client-admin";

test("the connections of all nodes are one list, in pages, and a silent node is named", async () => {
  const { cluster, listeners, dial } = await startKafkaCluster();
  const [admin] = cluster.brokers.map((broker) =>
    createClientAdmin(broker, listeners.get(broker.nodeId).connections),
  );
  const nodeIds = [3, 1, 2, 3, ...Array(11).fill(1)];
  for (const [at, nodeId] of nodeIds.entries()) {
    await dial(nodeId).call("ApiVersions", { clientSoftwareName: `App-${at}-`.padEnd(300, "x") });
  }
  const numbersIn = (items) => items.map(({ softwareName }) => Number(softwareName.split("-")[1]));

  const items = [];
  for (let cursor: string | null | undefined; cursor !== null; ) {
    const page = await admin.listClients({ limit: 2, cursor });
    expect(page).toMatchObject({ total: nodeIds.length, silentNodes: [] });
    items.push(...page.items);
    cursor = page.nextCursor;
  }
  expect(numbersIn(items)).toEqual([...nodeIds.keys()].sort((a, b) => nodeIds[a] - nodeIds[b]));
  expect(items.at(-1)).toMatchObject({
    node: 3,
    port: listeners.get(3).port,
    clientId: "test",
    softwareVersion: null,
    totals: { requests: 1 },
  });
  expect(items[0].softwareName).toHaveLength(256);
  expect(numbersIn((await admin.listClients({ limit: 9, search: "app-2-" })).items)).toEqual([2]);
  expect(numbersIn((await admin.listClients({ limit: 9, node: 3 })).items)).toEqual([0, 3]);
  await expect(admin.listClients({ limit: 9, node: 4 })).rejects.toMatchObject({ code: "NODE_NOT_FOUND" });
  await expect(admin.listClients({ limit: 9, cursor: "x" })).rejects.toMatchObject({
    code: "INVALID_ARGUMENT",
  });

  vi.spyOn(cluster.node(1).cluster, "call").mockRejectedValueOnce(
    new BrokerError("OUTCOME_UNKNOWN", "No answer"),
  );
  expect(await admin.listClients({ limit: 9 })).toMatchObject({ total: 14, silentNodes: [2] });
});

test("a connection's rates cover the time since the sample before", () => {
  const traffic = Object.assign(new ConnectionTraffic(), { requests: 4, bytesIn: 100, bytesOut: 10 });
  traffic.sample(2000);
  expect(traffic.rates).toEqual({ requests: 2, bytesIn: 50, bytesOut: 5 });
  traffic.sample(2000);
  expect(traffic.rates).toEqual({ requests: 0, bytesIn: 0, bytesOut: 0 });
});
