import { once } from "node:events";
import { createServer } from "node:http";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { installRuntime } from "../runtime";
import { lazyApi } from "./api";

beforeAll(() => import("../api/serve").then(() => {}), 60_000);

/** `call` stands for the engine. `served` settles when the node has done with its one request. */
async function serveWith(call) {
  const logger = { error: vi.fn(), warn: vi.fn() };
  installRuntime({ call, logger, draining: new AbortController().signal });
  const on = vi.spyOn(process, "on").mockReturnValueOnce(process);
  const api = lazyApi(logger);
  on.mockRestore();
  const server = createServer();
  const served = once(server, "request").then(([request, response]) =>
    api(request, response, { address: "127.0.0.1" }).catch(() => response.destroy()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, logger, served };
}

test.each([
  'trpc/messages.export?input={"name":"t"}',
  'trpc/messages.export?batch=1&input={"0":{"name":"t"}}',
  "v1/topics/t/export",
])("a client that leaves %s is not logged as a bug", async (path) => {
  const client = new AbortController();
  const { url, logger, served } = await serveWith(async () => {
    client.abort();
    await new Promise(setImmediate);
    return { value: { items: [], unreadable: [], nextCursor: "more" } };
  });
  await expect(fetch(`${url}/api/${path}`, { signal: client.signal })).rejects.toThrow();
  await served;
  expect([logger.error.mock.calls, logger.warn.mock.calls]).toEqual([[], []]);
});

test("a bug outside a route is logged", async () => {
  const { url, logger } = await serveWith(async () => ({ value: 1 }));
  vi.spyOn(await import("../api/answer"), "send").mockRejectedValueOnce(new Error("A bug"));
  await expect(fetch(`${url}/metrics`)).rejects.toThrow();
  expect(logger.error).toHaveBeenCalledOnce();
});
