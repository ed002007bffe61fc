import { beforeAll, expect, test } from "vitest";
import { nodeForFile, rawRequest } from "../api/fixtures";
import { startNode } from "../support/node";

const PASSWORD = "pass: wörd";
const node = nodeForFile({
  env: { BRAIDMQ_ADMIN_PASSWORD: PASSWORD },
  args: [
    "--public-url=https://public.test",
    "--allowed-origins=https://app.test",
    "--trusted-proxies=127.0.0.0/8",
  ],
});

const basic = (user, password = PASSWORD) => ({
  authorization: `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`,
});
const OWN_PAGE = { origin: "https://public.test" };

function send(method, path, headers = {}, body = undefined) {
  const json = body && { "content-type": "application/json" };
  return rawRequest(node(), { method, path, headers: { ...json, ...headers }, body: JSON.stringify(body) });
}

async function asAdmin(method, path, body) {
  const { status, text } = await send(method, `/api/v1${path}`, basic("admin"), body);
  expect(status, text).toBe(200);
  return JSON.parse(text);
}

const logIn = (user, password = PASSWORD) => send("POST", "/api/session", OWN_PAGE, { user, password });
const cookieOf = async (user) => ({ cookie: (await logIn(user)).headers["set-cookie"][0].split(";")[0] });
const statusOf = async (headers) => (await send("GET", "/api/v1/account", headers)).status;

async function addReader(name, pattern) {
  await asAdmin("POST", "/users", { name, role: "viewer", password: PASSWORD });
  return asAdmin("POST", "/rules", { user: name, pattern, actions: ["read"] });
}

beforeAll(() => asAdmin("POST", "/topics", { name: "orders" }));

test.each(["/api/v1/topics", "/api/v1/nothing", "/api/v1/openapi.json", "/api/trpc/live", "/metrics"])(
  "%s needs a login",
  async (path) => {
    const { status, text, headers } = await send("GET", path);
    expect([status, JSON.parse(text).code]).toEqual([401, "UNAUTHENTICATED"]);
    expect(headers["www-authenticate"]).toMatch(/Basic.*Bearer/);
    const fromPage = await send("GET", path, { referer: `${node().httpUrl}/` });
    expect(fromPage.headers["www-authenticate"]).not.toContain("Basic");
  },
);

test("probes and the login page need none, and other pages lead there", async () => {
  for (const path of ["/api/v1/health", "/api/v1/ready", "/login"])
    expect((await send("GET", path, { host: "any.test" })).status).toBe(200);
  expect((await send("GET", "/topics?search=a")).headers.location).toBe("/login?next=%2Ftopics%3Fsearch%3Da");
});

test("a path through an open one does not get in", async () => {
  for (const open of ["/_next/static/../..", "/api/v1/health/../../.."])
    expect((await send("GET", `${open}/api/v1/topics`)).text).not.toContain("orders");
});

test("Basic and Bearer work until the token is revoked or the password changes", async () => {
  await addReader("zoë", "orders");
  const { id, secret } = await asAdmin("POST", "/tokens", { user: "zoë", label: "test" });
  const bearer = { authorization: `Bearer ${secret}` };
  const statuses = () => Promise.all([basic("zoë"), bearer].map(statusOf));
  expect(await statuses()).toEqual([200, 200]);
  expect(await statusOf(basic("zoë", "wrong"))).toBe(401);
  await send("PUT", "/api/v1/account/password", bearer, { current: "wrong", password: "another" });
  expect(await statuses()).toEqual([200, 200]);
  await send("PUT", "/api/v1/account/password", bearer, { current: PASSWORD, password: "another" });
  expect(await statuses()).toEqual([401, 200]);
  await asAdmin("DELETE", `/tokens/${id}`);
  expect(await statuses()).toEqual([401, 401]);
  expect(node().output).not.toMatch(new RegExp(`${PASSWORD}|${secret}`));
});

test("the cookie counts only from the console's own pages, and ends with a logout", async () => {
  expect((await logIn("admin")).headers["set-cookie"][0]).toMatch(
    /Max-Age=43\d+; HttpOnly; SameSite=Lax; Secure$/,
  );
  const cookie = await cookieOf("admin");
  const create = async (headers) =>
    (await send("POST", "/api/v1/topics?name=made", { ...cookie, ...headers })).status;
  for (const headers of [
    {},
    { origin: "https://app.test" },
    { origin: "https://other.test" },
    { origin: "null" },
  ])
    expect(await create(headers)).toBe(403);
  expect(await create(OWN_PAGE)).toBe(200);
  expect((await send("DELETE", "/api/session", { ...cookie, ...OWN_PAGE })).status).toBe(204);
  expect(await statusOf(cookie)).toBe(401);
});

test("a client has no console", async () => {
  await asAdmin("POST", "/users", { name: "device", password: PASSWORD });
  expect(await logIn("device")).toMatchObject({ status: 403, text: expect.stringContaining("role viewer") });
});

test("an allowed origin may send Authorization, and read a refusal", async () => {
  const origin = "https://app.test";
  const { headers } = await send("OPTIONS", "/api/v1/topics", { origin });
  expect(headers["access-control-allow-headers"]).toContain("authorization");
  expect(headers["access-control-allow-credentials"]).toBeUndefined();
  expect((await send("GET", "/api/v1/topics", { origin })).headers["access-control-allow-origin"]).toBe(
    origin,
  );
  expect(await statusOf({ origin, ...basic("admin") })).toBe(200);
});

test("guesses are throttled by the address that the proxy gives, though the right login is remembered", async () => {
  await addReader("guessed", "orders");
  const from = (address, password) => statusOf({ ...basic("guessed", password), "x-forwarded-for": address });
  expect(await from("192.0.2.1")).toBe(200);
  let guess = 0;
  // The wait doubles until it outlasts two requests.
  const tryBoth = async () => [
    await from(`10.0.0.${guess}, 192.0.2.1`, `guess ${guess++}`),
    await from("192.0.2.1"),
  ];
  await expect.poll(tryBoth, { interval: 1 }).toEqual([429, 429]);
  expect(await from("192.0.2.2")).toBe(200);
});

test("a live stream narrows when a rule goes, and ends with its user", async () => {
  const rule = await addReader("watcher", "orders");
  const query = new URLSearchParams({ input: JSON.stringify({ topic: "orders", tail: {} }) });
  const response = await fetch(`${node().httpUrl}/api/trpc/live?${query}`, {
    headers: await cookieOf("watcher"),
  });
  let text = "";
  const ended = (async () => {
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) text += chunk;
  })();
  const publish = (value) => asAdmin("POST", "/topics/orders/messages", { messages: [{ value }] });
  await expect.poll(() => text).toContain('"cursor"');
  await publish("before");
  await expect.poll(() => text).toContain("before");
  await asAdmin("DELETE", `/rules/${rule.id}`);
  await publish("afterwards");
  await expect.poll(() => text).toContain("lacks the permission");
  await asAdmin("DELETE", "/users/watcher");
  await ended;
  expect(text).toContain("The login has ended");
  expect(text).not.toContain("afterwards");
});

test("an export breaks off when the rule goes", async () => {
  const rule = await addReader("exporter", "large");
  await asAdmin("POST", "/topics", { name: "large", storage: "memory" });
  // More than the pages that are read ahead and the sockets can hold.
  const messages = [{ value: "x".repeat(900_000) }];
  for (let count = 0; count < 60; count++) await asAdmin("POST", "/topics/large/messages", { messages });
  const response = await fetch(`${node().httpUrl}/api/v1/topics/large/export`, {
    headers: basic("exporter"),
  });
  expect(response.status).toBe(200);
  await asAdmin("DELETE", `/rules/${rule.id}`);
  await expect(response.arrayBuffer()).rejects.toThrow();
});

test("the demo says why it does not start with a password", async () => {
  const starting = startNode({ demo: true, env: { BRAIDMQ_ADMIN_PASSWORD: PASSWORD } });
  await expect(starting).rejects.toThrow(/Unset BRAIDMQ_ADMIN_PASSWORD/);
});
