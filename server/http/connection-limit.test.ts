import { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { expect, test, vi } from "vitest";
import { ConnectionLimit } from "./connection-limit";

test("a connection that is not in use gives way, and with all in use the newest is told that the node is full", () => {
  const sayFull = vi.fn();
  const limit = new ConnectionLimit(sayFull, 2);
  const sockets = Array.from({ length: 5 }, () => new Socket());
  const [busy, idle, second, refused, last] = sockets;
  const closed = () => sockets.map(({ destroyed }) => destroyed);
  limit.add(busy);
  const done = limit.use(new TLSSocket(busy, { isServer: true }));
  limit.add(idle);
  limit.add(second);
  limit.use(second);
  limit.add(refused);
  expect(closed()).toEqual([false, true, false, true, false]);
  expect(sayFull.mock.calls).toEqual([[refused]]);
  done();
  limit.add(last);
  expect([second.destroyed, last.destroyed]).toEqual([false, false]);
});
