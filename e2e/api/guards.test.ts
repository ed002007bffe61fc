import { expect, test } from "vitest";
import { nodeForFile, rawRequest } from "./fixtures";

const node = nodeForFile({
  args: [
    "--allowed-hosts",
    "proxy.test",
    "--allowed-origins",
    "https://app.test",
    "--allow-anonymous",
    "http,mqtt",
  ],
});

const get = (path: string, headers: Record<string, string>) => rawRequest(node(), { path, headers });

test.each(["/", "/api/v1/topics", "/api/trpc/node.overview", "/metrics"])(
  "%s refuses a foreign Host or Origin",
  async (path) => {
    expect(await get(path, { host: "other.test" })).toMatchObject({
      status: 403,
      text: expect.stringContaining("--allowed-hosts"),
    });
    expect(await get(path, { origin: "https://other.test" })).toMatchObject({
      status: 403,
      text: expect.stringContaining("--allowed-origins"),
    });
    expect((await get(path, { origin: node().httpUrl })).status).toBe(200);
    expect((await get(path, { host: "proxy.test" })).status).toBe(200);
  },
);

test("a foreign page's POST changes nothing", async () => {
  const headers = { origin: "https://other.test", "content-type": "text/plain" };
  expect(
    (await rawRequest(node(), { method: "POST", path: "/api/v1/topics?name=forged", headers })).status,
  ).toBe(403);
  expect((await node().api("GET", "/topics")).total).toBe(0);
});

test("an allowed origin passes the preflight and may read the answer", async () => {
  const headers = { origin: "https://app.test", "access-control-request-method": "DELETE" };
  expect(await rawRequest(node(), { method: "OPTIONS", path: "/api/v1/topics/a", headers })).toMatchObject({
    status: 204,
    headers: { "access-control-allow-methods": expect.stringContaining("DELETE") },
  });
  expect((await get("/api/v1/topics", headers)).headers["access-control-allow-origin"]).toBe(
    "https://app.test",
  );
});

test("the console cannot be framed", async () => {
  expect((await get("/", {})).headers["content-security-policy"]).toContain("frame-ancestors 'none'");
});

test("a malformed path gets a JSON error", async () => {
  const { status, text } = await get("/api/v1/topics/%zz", {});
  expect([status, JSON.parse(text).code]).toEqual([400, "INVALID_ARGUMENT"]);
});

test("a request that offers HTTP/2, as Java's client does, is served", async () => {
  await node().api("GET", "/health");
  expect(
    (await get("/api/v1/health", { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c" })).status,
  ).toBe(200);
});

test("an anonymous listener is named in the log and the alerts", async () => {
  expect(node().output).toMatch(/mqtt listener takes no login.*http listener takes no login/s);
  expect((await node().api("GET", "/alerts")).items).toContainEqual(
    expect.objectContaining({ id: "anonymous:http" }),
  );
});
