import { expect, test } from "vitest";
import { groupClient } from "../../engine/protocols/kafka/groups/testing/group-client";
import { batchOf, startKafka } from "../../engine/protocols/kafka/testing/kafka-fixture";
import { GroupMember } from "./group-member";

test("a sample consumer that is behind fetches each message once", async () => {
  const { client, listener, onFetched } = await startKafka();
  for (let count = 0; count < 6; count++) await client.produce("t", batchOf(["a", "b"]));
  const group = { id: "g", topic: "t", memberCount: 1, messagesPerSecond: 2, stalledSeconds: 0 };
  const member = new GroupMember(group, "slow", { host: "127.0.0.1", port: listener.port });
  await member.heartbeat();
  for (let turn = 1; turn <= 6; turn++) {
    await member.consume(1);
    expect(await groupClient(client).offsets()).toEqual({ "t/0": 2 * turn });
  }
  expect(onFetched.mock.calls.reduce((sum, [, , messages]) => sum + messages, 0)).toBe(12);
});
