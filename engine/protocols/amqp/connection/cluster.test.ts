import { expect, test } from "vitest";
import { openTestCluster } from "../../../testing/cluster";
import { fill, listenOn, subscribe } from "../testing/node";

test("a request and its direct reply cross nodes, and a connection outlives its queue's leader", async () => {
  const nodes = new Map();
  const cluster = await openTestCluster({
    onStart: async (broker) => nodes.set(broker.nodeId, await listenOn(broker)),
  });
  await (await nodes.get(1).channel()).assertQueue("q");
  await cluster.whenWhole();
  const leaderId = (await cluster.leaderOf("q")).broker.nodeId;
  const [client, server] = await Promise.all(
    [1, 2, 3].filter((id) => id !== leaderId).map((id) => nodes.get(id).channel()),
  );
  const replies = await subscribe(client, "amq.rabbitmq.reply-to", { noAck: true });
  const requests = await subscribe(server, "q");

  client.sendToQueue("q", Buffer.from("ping"), { replyTo: "amq.rabbitmq.reply-to" });
  const [request] = await requests.until(1);
  await fill(server, request.properties.replyTo, "pong");
  expect(`${(await replies.until(1))[0].content}`).toBe("pong");

  await nodes.get(leaderId).close();
  await cluster.stop(leaderId);
  await fill(client, "q", "after");
  await expect.poll(() => requests.bodies()).toContain("after");
  expect(requests.messages[1]).toMatchObject({ fields: { redelivered: true }, content: Buffer.from("ping") });
  for (const message of requests.messages) server.ack(message);
  expect(await server.checkQueue("q")).toMatchObject({ messageCount: 0, consumerCount: 1 });
});
