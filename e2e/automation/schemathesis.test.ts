/** `EXAMPLES=200 SEED=2 npx vitest run schemathesis` looks harder, and tries every boundary and sequences of calls. */
import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { folderForTest, nodeForFile, rawRequest } from "../api/fixtures";
import { pythonCommand } from "../support/python";

const REQUIREMENTS = ["schemathesis==4.32.5", "hypothesis==6.179.0", "jsonschema-rs==0.60.3"];
const CHECKS = [
  "not_a_server_error",
  "status_code_conformance",
  "content_type_conformance",
  "response_headers_conformance",
  "response_schema_conformance",
  "negative_data_rejection",
  "unsupported_method",
  "allow_header_conformance",
];
/** The run must not end its own login. */
const CONFIG = `
[[operations]]
include-path = "/tokens/{id}"
parameters = { "path.id" = "none" }

[[operations]]
include-path = "/users/{name}"
parameters = { "path.name" = "dana" }
`;
const { EXAMPLES, SEED = "1" } = process.env;

const node = nodeForFile({ env: { BRAIDMQ_ADMIN_PASSWORD: "the admin's password" } });

test("no request gets a 500, or an answer that the OpenAPI document does not describe", {
  timeout: EXAMPLES ? 0 : 600_000,
}, async () => {
  // Names that the generator soon tries, so that calls find something.
  await node().api("POST", "/setup", {
    topics: [{ name: "orders" }, { name: "0" }],
    exchanges: [{ name: "0", type: "topic" }],
    queues: [{ name: "0" }],
  });
  await node().api("POST", "/topics/0/messages", { messages: [{ key: "0", value: "0" }] });
  const { secret } = await node().api("POST", "/tokens", { label: "schemathesis" });
  const folder = await folderForTest();
  await writeFile(join(folder, "schemathesis.toml"), CONFIG);
  await writeFile(join(folder, "openapi.json"), JSON.stringify(await node().api("GET", "/openapi.json")));
  const [command, ...args] = await pythonCommand(
    REQUIREMENTS,
    ...["-m", "schemathesis.cli", "run", "openapi.json", "--url", `${node().httpUrl}/api/v1`, "--no-color"],
    ...["--header", `Authorization: Bearer ${secret}`, "--checks", CHECKS.join(), "--seed", SEED],
    ...["--phases", EXAMPLES ? "examples,coverage,fuzzing,stateful" : "examples,fuzzing"],
    ...["--max-examples", EXAMPLES ?? "8", "--generation-database", "none", "--suppress-health-check", "all"],
    ...["--request-timeout", "120", "--no-shrink", "--warnings", "off"],
  );
  const { stdout } = await promisify(execFile)(command, args, { cwd: folder, maxBuffer: 2 ** 26 }).catch(
    (error) => {
      throw new Error(`${error.stdout}${error.stderr}`);
    },
  );
  expect(stdout).toMatch(/Selected: (\d+)\/\1\s+Tested: \1\s/);
  // It kept its login to the end, and so reached the calls themselves.
  expect((await node().request("GET", "/account", undefined, { token: secret })).body.role).toBe("admin");
  expect(node().output).not.toMatch(/"level":"(error|fatal)"/);
});

test.each([
  ["TRACE", "/topics", 405, /GET/],
  ["PROPFIND", "/topics", 405, /GET/],
  ["PUT", "/topics/a/export", 405, /^GET$/],
  ["PUT", "/users/import", 405, /^POST$/],
  ["GET", "/topics/a/import", 405, /^POST$/],
  ["GET", `/mqtt/sessions/${"a".repeat(60_000)}`, 400, /^$/],
])("%s %# is refused in the API's own form", async (method, path, status, allow) => {
  const headers = { authorization: `Basic ${btoa("admin:the admin's password")}` };
  const answer = await rawRequest(node(), { method, path: `/api/v1${path}`, headers });
  expect([answer.status, Object.keys(JSON.parse(answer.text))]).toEqual([status, ["code", "message"]]);
  expect(answer.headers.allow ?? "").toMatch(allow);
});

test("OPTIONS names a path's own methods", async () => {
  const headers = { authorization: `Basic ${btoa("admin:the admin's password")}` };
  const answer = await rawRequest(node(), { method: "OPTIONS", path: "/api/v1/setup", headers });
  expect(answer).toMatchObject({ status: 204, headers: { allow: "GET, POST" } });
});
