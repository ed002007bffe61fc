import { expect, test } from "vitest";
import { createGuard } from "./guard";

async function statusOf(headers, url = "/", protocol = "http", needsLogin = {}) {
  const guard = createGuard(
    { allowedHosts: ["proxy.test"], allowedOrigins: ["https://app.test"], publicUrl: "https://public.test" },
    "advertised.test",
    async () => needsLogin,
  );
  return (await guard({ headers: { host: "localhost:3000", ...headers }, url }, protocol))?.status ?? 200;
}

test.each([
  "LOCALHOST",
  "127.0.0.1:3000",
  "192.0.2.1",
  "[::1]:3000",
  "advertised.test:1",
  "proxy.test",
  "public.test",
])("Host %s is allowed", (host) => expect(statusOf({ host })).resolves.toBe(200));

test.each([
  undefined,
  "",
  "other.test",
  "localhost.other.test",
  "127.0.0.1.other.test",
  "localhost:1@other.test",
  "app.test",
])("Host %j is refused", (host) => expect(statusOf({ host })).resolves.toBe(403));

test.each(["http://localhost:3000", "https://localhost:3000", "https://app.test", "https://public.test"])(
  "Origin %s is allowed",
  (origin) => expect(statusOf({ origin })).resolves.toBe(200),
);

test.each([
  "null",
  "",
  "http://localhost:3001",
  "http://localhost",
  "http://app.test",
  "https://app.test.other.test",
])("Origin %j is refused", (origin) => expect(statusOf({ origin })).resolves.toBe(403));

test("another site may link to the console, and may not embed it", async () => {
  const from = (dest: string) => statusOf({ "sec-fetch-site": "cross-site", "sec-fetch-dest": dest });
  expect(await Promise.all(["document", "image", "script", "iframe", "empty"].map(from))).toEqual([
    200, 403, 403, 403, 403,
  ]);
});

test("a path must decode", async () => {
  const paths = ["/topics/a%2Fb", "/topics/%zz", "/topics/%ff", "*"];
  expect(await Promise.all(paths.map((url) => statusOf({}, url)))).toEqual([200, 400, 400, 400]);
});

const REBOUND = { host: "other.test", origin: "http://other.test" };
const FOREIGN = { origin: "https://other.test" };

test.each([
  ["http", { http: true }, { host: "other.test" }, 200],
  ["http", { http: true, mqtt: true }, FOREIGN, 403],
  ["http", { mqtt: true }, { host: "other.test" }, 403],
  ["mqtt", { mqtt: true }, FOREIGN, 200],
  ["mqtt", { http: true }, FOREIGN, 403],
  ["mqtt", { http: true }, REBOUND, 403],
  ["mqtt", { http: true }, { host: "other.test" }, 200],
  ["mqtt", { http: true, mqtt: true }, REBOUND, 200],
])("%s, with logins on %j, answers %j with %i", (protocol, needsLogin, headers, status) =>
  expect(statusOf(headers, "/", protocol, needsLogin)).resolves.toBe(status),
);
