import { expect, onTestFinished, test } from "vitest";
import { startNode } from "../support/node";

test("a page of wide topics ends early, unless it is brief", async () => {
  const node = await startNode();
  onTestFinished(() => node.stop());
  for (const name of ["a", "b", "c"])
    await node.api("POST", "/topics", { name, partitions: 6_000, storage: "kv" });
  const first = await node.api("GET", "/topics");
  const second = await node.api("GET", `/topics?cursor=${first.nextCursor}`);
  expect([first, second].map(({ items }) => items.map(({ name }) => name))).toEqual([["a", "b"], ["c"]]);
  expect(await node.api("GET", "/topics?brief=true")).toMatchObject({
    items: Array(3).fill({ partitionCount: 6_000, partitions: [] }),
    nextCursor: null,
  });
});

test("a timestamp that no date can hold is refused", async () => {
  const node = await startNode();
  onTestFinished(() => node.stop());
  await node.api("POST", "/topics", { name: "t" });
  const { status, body } = await node.request("POST", "/topics/t/messages", {
    messages: [{ value: "v", timestamp: 9e15 }],
  });
  expect([status, body.message]).toEqual([400, expect.stringContaining("timestamp")]);
});
