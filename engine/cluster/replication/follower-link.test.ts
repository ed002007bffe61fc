import { expect, test, vi } from "vitest";
import { Feed } from "./feed";
import { FollowerLink } from "./follower-link";

test("one group's reads from a mirror that hangs leave another group's copies their turn", async () => {
  const context = { copyWindowBytes: 1 << 20, store: { ceilingOf: () => 0 }, defer: queueMicrotask } as never;
  const link = new FollowerLink(context, {} as never, {} as never, { send() {} } as never, () => {});
  function startCopying(groupId: number, partitionCount: number, localFrom: number) {
    const read = vi.fn(() => new Promise(() => {}));
    const spans = [{ startOffset: 0, endOffset: 2, log: { read, localFrom } }];
    const replicas = Array.from({ length: partitionCount }, (_, id) => ({
      id,
      groupId,
      endOffset: 2,
      spans,
    }));
    const feed = new Feed(context, { groupId } as never, link, groupId, replicas as never);
    feed.onMessage({ type: "start", session: groupId });
    return read;
  }
  const cold = startCopying(100, 16, 1);
  await expect.poll(() => cold).toHaveBeenCalledTimes(16);
  const local = startCopying(101, 1, 0);
  await expect.poll(() => local).toHaveBeenCalled();
});
