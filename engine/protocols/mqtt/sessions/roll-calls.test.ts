import { expect, test, vi } from "vitest";
import { ABRUPTLY, openNode, WAIT, willOf } from "./testing/nodes";

test("a roll call ends what only one of a node and its coordinator still has", async () => {
  const node = await openNode();
  const [forgotten, healthy] = [await node.connect("forgotten"), await node.connect("healthy")];
  const stateOf = (clientId: string) => node.sessions.table.stateOf(clientId);
  await (await stateOf("forgotten")).disconnect(node.recordOf("forgotten") as never, ABRUPTLY);
  await (await stateOf("ghost")).connect({
    clientId: "ghost",
    cleanStart: true,
    expirySeconds: 0,
    userName: undefined,
    will: willOf("ghost"),
    connection: { ...node.broker.queues.process, serial: 0 },
    newId: "ghost",
  });

  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 60_000);
  await vi.waitFor(() => expect([forgotten.ended, node.wills]).toEqual([["lost"], ["ghost"]]), WAIT);
  clock.mockRestore();
  expect(healthy.ended).toEqual([]);
});
