import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ADMIN, addRule, addUser, startSecureNode } from "../support/accounts";
import { eventually } from "../support/cluster";
import { headersFor, type RunningNode } from "../support/node";
import { launch } from "../support/process";

let node: RunningNode;

beforeAll(async () => {
  node = await startSecureNode();
});
afterAll(() => node?.stop());

const statusFor = async (login) => (await node.request("GET", "/account", undefined, login)).status;
const audited = async (query) => (await node.api("GET", `/audit?${new URLSearchParams(query)}`)).items;

async function upload(query, body) {
  const request = { method: "POST", headers: headersFor(node.login), body };
  const response = await fetch(`${node.httpUrl}/api/v1/users/import?${query}`, request);
  return { status: response.status, body: await response.json() };
}

test("a user is made, limited, asked about and deleted, and no answer holds a secret", async () => {
  const blind = await node.api("POST", "/users", { name: "import", role: "viewer", password: "hunter2" });
  expect(blind.warnings).toEqual([expect.stringMatching(/^No rule allows "import" anything/)]);
  expect(await node.api("PATCH", "/users/import", { limits: { connections: 2 }, role: "client" })).toEqual({
    ...blind,
    role: "client",
    limits: { connections: 2 },
    warnings: [],
  });
  expect(Object.keys(await node.api("GET", "/users/import"))).toEqual([
    "name",
    "role",
    "createdAt",
    "limits",
    "passwordKind",
  ]);

  const id = await addRule(node, "import", { pattern: "a/{clientId}", actions: ["manage"] });
  const ask = (query) => node.api("GET", `/rules/test?user=import&action=manage&name=a/b${query}`);
  expect(await ask("")).toMatchObject({ allowed: false, rule: null, reason: expect.stringMatching(/lacks/) });
  expect(await ask("&clientId=b")).toMatchObject({ allowed: true, rule: { id }, warnings: { length: 1 } });

  const { secret, ...token } = await node.api("POST", "/tokens", { user: "import", label: "ci" });
  const { removes } = await node.api("DELETE", "/users/import?dryRun=true");
  expect(removes).toEqual({ tokens: [token], rules: [expect.objectContaining({ id })] });
  expect(await statusFor({ token: secret })).toBe(200);
  await node.api("DELETE", "/users/import");
  expect(await statusFor({ token: secret })).toBe(401);
  expect((await node.request("DELETE", "/users/admin?dryRun=true")).status).toBe(409);

  const entries = await audited({ target: "import" });
  expect(entries.map(({ action }) => action)).toEqual([
    "deleteUser",
    "createToken",
    "createRule",
    "updateUser",
    "createUser",
  ]);
  expect(entries[0]).toMatchObject({
    user: "admin",
    interface: "rest",
    address: "127.0.0.1",
    outcome: "done",
  });
  expect(JSON.stringify(entries) + node.output).not.toMatch(new RegExp(`hunter2|${secret}`));
});

test("users manage only their own tokens, and a token cannot outlive itself", async () => {
  const dana = await addUser(node, "dana");
  const others = await node.api("POST", "/tokens", { label: "the admin's" });
  const expiresAt = Date.now() + 3_600_000;
  const { secret: token } = await node.api("POST", "/tokens", { label: "own", expiresAt }, dana);
  expect(await node.api("POST", "/tokens", { label: "child" }, { token })).toMatchObject({ expiresAt });
  expect((await node.request("POST", "/tokens", { label: "x", expiresAt: null }, { token })).status).toBe(
    400,
  );
  expect((await node.api("GET", "/tokens", undefined, dana)).items.map(({ label }) => label)).toEqual([
    "child",
    "own",
  ]);
  expect((await node.request("GET", "/tokens?user=admin", undefined, dana)).status).toBe(403);
  for (const id of [others.id, others.secret])
    expect((await node.request("DELETE", `/tokens/${id}`, undefined, dana)).status).toBe(404);
  expect((await audited({ user: "dana", action: "revokeToken" })).map(({ target }) => target)).toEqual([
    "(hidden)",
    others.id,
  ]);
});

test("what mosquitto_passwd writes is imported, and its users log in", async () => {
  const file = join(node.dataDir, "passwords");
  writeFileSync(file, "", { mode: 0o600 });
  execFileSync("mosquitto_passwd", ["-H", "sha512", "-b", file, "six", "pässword 6"]);
  execFileSync("mosquitto_passwd", ["-H", "sha512-pbkdf2", "-b", file, "seven", "pässword 7"]);
  expect(await upload("format=mosquitto", readFileSync(file))).toMatchObject({
    status: 200,
    body: { created: 2, warnings: [expect.stringMatching(/SCRAM/)] },
  });
  expect(await statusFor({ user: "six", password: "pässword 6" })).toBe(200);
  expect(await statusFor({ user: "seven", password: "pässword 7" })).toBe(200);
  expect(await statusFor({ user: "seven", password: "pässword 6" })).toBe(401);
  expect((await upload("format=mosquitto", readFileSync(file))).status).toBe(409);
  expect((await upload("format=mosquitto&ifExists=skip", readFileSync(file))).body).toMatchObject({
    created: 0,
    skipped: 2,
  });
});

test("a long import is a job, from UTF-16 too, and other encodings are refused", async () => {
  const rows = Array.from({ length: 201 }, (_, n) => `device-${n};é${n}`);
  const text = ["Username;Password", ...rows].join("\r\n");
  expect((await upload("format=csv", Buffer.from(text, "latin1"))).body.message).toMatch(/Line 2: .*UTF-8/);
  const { status, body } = await upload("format=csv", Buffer.from(`\ufeff${text}`, "utf16le"));
  expect(status).toBe(202);
  await eventually(async () =>
    expect(await node.api("GET", `/jobs/${body.jobId}`)).toMatchObject({
      state: "done",
      passwords: { hashed: 201 },
    }),
  );
  expect(await statusFor({ user: "device-200", password: "é200" })).toBe(200);
  const page = await node.api("GET", "/users?search=DEVICE-&limit=200");
  const rest = await node.api("GET", `/users?search=DEVICE-&cursor=${encodeURIComponent(page.nextCursor)}`);
  expect([page.total, rest.items.map(({ name }) => name)]).toEqual([201, ["device-99"]]);
  expect(await audited({ search: body.jobId })).toMatchObject([
    { action: "finishImport" },
    { action: "importUsers" },
  ]);
});

test("console logins and refused changes are audited, without what was typed", async () => {
  const viewer = await addUser(node, "vic", { role: "viewer", allowAll: true });
  for (const login of [{ user: "a password", password: "x" }, { ...viewer, password: "wrong" }, viewer]) {
    const headers = { "content-type": "application/json" };
    await fetch(`${node.httpUrl}/api/session`, { method: "POST", headers, body: JSON.stringify(login) });
  }
  await node.request("DELETE", "/topics/orders", undefined, viewer);
  expect(await audited({ limit: "4" })).toMatchObject([
    {
      user: "vic",
      action: "deleteTopic",
      target: "orders",
      outcome: "refused",
      reason: expect.stringMatching(/role/),
    },
    { user: "vic", action: "logIn", outcome: "done", interface: "console" },
    { user: null, target: "vic", outcome: "refused" },
    { user: null, target: null, outcome: "refused" },
  ]);
});

test("a lost password is reset from the data folder, running or stopped, and the audit log outlives a crash", async () => {
  const reset = (password, dataDir = node.dataDir) =>
    launch(["reset-password", "--data-dir", dataDir], { env: { BRAIDMQ_ADMIN_PASSWORD: password } }).exited;
  expect((await reset("")).stderr).toMatch(/BRAIDMQ_ADMIN_PASSWORD, or run this on a terminal/);
  expect((await reset("x", join(node.dataDir, "lock"))).stderr).toMatch(/is not a node's data folder/);

  const file = join(node.dataDir, "reset-password.json");
  await reset("while running");
  await eventually(async () => expect(existsSync(file)).toBe(false));
  expect([await statusFor(ADMIN), await statusFor({ user: "admin", password: "while running" })]).toEqual([
    401, 200,
  ]);

  await node.kill();
  expect((await reset("while stopped")).stdout).toMatch(/at its next start/);
  expect(readFileSync(file, "utf8")).not.toContain("while stopped");
  await node.restart();
  node.login = { user: "admin", password: "while stopped" };
  expect(await audited({ target: "admin", outcome: "done", search: "admin", limit: "2" })).toMatchObject(
    Array(2).fill({ action: "resetPassword", interface: "command" }),
  );
  expect(await audited({ interface: "environment" })).toMatchObject([
    { action: "createUser", target: "admin" },
  ]);
});
