import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { temporaryFolder } from "../../engine/testing/broker";
import { readSetupFile } from "./file";
import { yamlOf } from "./write";

function read(text, folder = temporaryFolder()) {
  writeFileSync(join(folder, "s.yaml"), text);
  return readSetupFile(join(folder, "s.yaml"));
}

const TEXT = "topics:\n  - name: café\n    retentionMs: 7d\n    segmentBytes: 64MiB\n";
const SETUP = { topics: [{ name: "café", retentionMs: 604_800_000, segmentBytes: 67_108_864 }] };

test.each([
  ["clean", TEXT],
  ["with CRLF and a mark", `\ufeff${TEXT.replaceAll("\n", "\r\n")}`],
  ["with CR", TEXT.replaceAll("\n", "\r")],
  ["in UTF-16", Buffer.from(`\ufeff${TEXT}`, "utf16le")],
  ["as JSON", JSON.stringify(SETUP, null, "\t")],
  [
    "with an anchor",
    "x-all: &all { retentionMs: 1w, segmentBytes: 64M }\nqueues:\ntopics: [{ <<: *all, name: café }]",
  ],
])("a file %s", async (_, text) => {
  expect((await read(text)).setup).toEqual(SETUP);
});

test("a name is the text that was typed, a count may be quoted, and an argument keeps its type", async () => {
  expect((await read("topics: [{ name: 1, partitions: '3' }]")).setup.topics).toEqual([
    { name: "1", partitions: 3 },
  ]);
  const { setup } = await read(
    "bindings:\n- { source: 007, destination: true, routingKey: 1.10, arguments: { name: 7 } }",
  );
  expect(setup.bindings).toEqual([
    { source: "007", destination: "true", routingKey: "1.10", arguments: { name: 7 } },
  ]);
});

test.each([
  ["", /s.yaml is empty/],
  ["- name: a", /is no setup file/],
  [Buffer.from(TEXT, "latin1"), /not UTF-8/],
  ["```yaml\ntopics: []\n```", /s.yaml:1: Remove the ```/],
  ["version: 1\ntopics:\u00a0[]\nqueues: []", /s.yaml:2: .*no-break space/],
  ["version: 2", /s.yaml:1: version/],
  ["topics:\n- name: a\n  partition: 3", /s.yaml:3: Unknown field "topics\[0\].partition"/],
  ["topics:\n- name: a\n- partitions: 3", /s.yaml:3: topics\[1\].name: required/],
  ["topics:\n- name: a\n  retentionMs: 7 days", /s.yaml:3: .*such as 90s.*not "7 days"/],
  ["topics:\n- name: a\n  name: b", /s.yaml:3: Map keys must be unique/],
  ["topics:\n\t- name: a", /s.yaml:2: Tabs/],
  ["topics: []\n---\nqueues: []", /s.yaml:2: A second document/],
  ["rules:\n- user: a\n  pattern: #\n", /s.yaml:3: pattern has no value/],
  ["rules:\n- user: a\n  pattern: *.x\n", /s.yaml:3: .*starts with \* in quotes/],
  ["topics: &a [*a]", /s.yaml:1: \*a stands within its own anchor/],
  ["queues:\n- arguments: { a: 12345678901234567891 }", /s.yaml:2: a is too large/],
  [
    "users:\n- name: a\n  password: hunter2",
    /s.yaml:3: .*passwordEnv or passwordFile, and never in this file$/,
  ],
  [
    "users:\n- name: a\n  passwordEnv: NOT_SET_ANYWHERE",
    /s.yaml:3: The variable NOT_SET_ANYWHERE is not set/,
  ],
  ["users:\n- name: a\n  passwordFile: none", /s.yaml:3: Cannot read none/],
])("%j is refused by its line and cause", async (text, reason) => {
  await expect(read(text)).rejects.toThrow(reason);
});

test("aliases cannot multiply without bound", async () => {
  const levels = Array.from(
    { length: 9 },
    (_, at) => `x-${at + 1}: &a${at + 1} [${Array(9).fill(`*a${at}`)}]`,
  );
  await expect(read(["x-0: &a0 [1]", ...levels, "topics: *a9"].join("\n"))).rejects.toThrow(/alias count/);
});

test("passwords come from a variable, or from a file beside the setup", async () => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "secret"), " spaced \r\n");
  vi.stubEnv("APP_PASSWORD", "given");
  const text = "users: [{ name: a, passwordEnv: APP_PASSWORD }, { name: b, passwordFile: secret }]";
  expect((await read(text, folder)).setup.users.map(({ password }) => password)).toEqual([
    "given",
    " spaced ",
  ]);
});

test("a node's refusal is put in the file's lines", async () => {
  const { locate } = await read(`${TEXT}  - name: café\n`);
  expect(
    locate("topics[0]: segmentBytes must be\ntopics[1]: This topic is also given at topics[0]\ntopics: x"),
  ).toMatch(/^\S+s.yaml:4: segmentBytes must be\n\S+:5: This topic is also given at \S+:2\n\S+:1: x$/);
});

test("any text survives a dump, which holds no control character", async () => {
  const folder = temporaryFolder();
  const unit = fc.oneof(
    fc.constantFrom("\x1b", "\x9b", "\u202e", "\r", "\n", " ", "#", "*", "no", "1", "~", ": ", "é"),
  );
  const text = fc.string({ unit, minLength: 1, maxLength: 5 });
  await fc.assert(
    fc.asyncProperty(text, text, async (source, key) => {
      const setup = {
        bindings: [{ source, destination: "q", routingKey: key, arguments: { [key]: source } }],
      };
      expect(yamlOf(setup).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
      expect((await read(yamlOf(setup), folder)).setup).toEqual(setup);
    }),
    { seed: 1, numRuns: 200 },
  );
});
