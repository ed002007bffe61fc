import { expect, test } from "vitest";
import { createGuard } from "./guard";

const guard = createGuard(
  { allowedHosts: ["proxy.test"], allowedOrigins: ["https://app.test"], publicUrl: "https://public.test" },
  "advertised.test",
);
const statusOf = (headers: Record<string, string | undefined>, url = "/") =>
  guard({ headers: { host: "localhost:3000", ...headers }, url })?.status ?? 200;

test.each([
  "LOCALHOST",
  "127.0.0.1:3000",
  "192.0.2.1",
  "[::1]:3000",
  "advertised.test:1",
  "proxy.test",
  "public.test",
])("Host %s is allowed", (host) => expect(statusOf({ host })).toBe(200));

test.each([
  undefined,
  "",
  "other.test",
  "localhost.other.test",
  "127.0.0.1.other.test",
  "localhost:1@other.test",
  "app.test",
])("Host %j is refused", (host) => expect(statusOf({ host })).toBe(403));

test.each(["http://localhost:3000", "https://localhost:3000", "https://app.test", "https://public.test"])(
  "Origin %s is allowed",
  (origin) => expect(statusOf({ origin })).toBe(200),
);

test.each([
  "null",
  "",
  "http://localhost:3001",
  "http://localhost",
  "http://app.test",
  "https://app.test.other.test",
])("Origin %j is refused", (origin) => expect(statusOf({ origin })).toBe(403));

test("another site may link to the console, and may not embed it", () => {
  const from = (dest: string) => statusOf({ "sec-fetch-site": "cross-site", "sec-fetch-dest": dest });
  expect(["document", "image", "script", "iframe", "empty"].map(from)).toEqual([200, 403, 403, 403, 403]);
});

test("a path must decode", () => {
  expect(["/topics/a%2Fb", "/topics/%zz", "/topics/%ff", "*"].map((url) => statusOf({}, url))).toEqual([
    200, 400, 400, 400,
  ]);
});
