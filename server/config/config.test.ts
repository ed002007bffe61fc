import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { planListeners } from "./listeners";
import { type Flags, loadSettings } from "./load";
import { byteSize } from "./values";

async function yamlFile(text: string): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "braidmq-config-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "node.yaml"), text);
  return join(folder, "node.yaml");
}

const planFor = async (flags: Flags, hasUsers = false) =>
  planListeners((await loadSettings(flags, {})).settings, hasUsers);

describe("settings", () => {
  test("have safe defaults", async () => {
    expect((await loadSettings({}, {})).settings).toMatchObject({
      dataDir: "./data",
      host: "127.0.0.1",
      httpPort: 3000,
      kafkaPort: 9092,
      allowAnonymous: [],
      minFreeDisk: 512 * 2 ** 20,
      nodeId: 1,
    });
  });

  test("flags beat variables, which beat the file", async () => {
    const config = await yamlFile(
      "http-port: 1\nkafka-port: 1\nnodeId: 7\nallowed-hosts: [a.test, B.test]\n",
    );
    const environment = {
      BRAIDMQ_CONFIG: config,
      BRAIDMQ_HTTP_PORT: "2",
      BRAIDMQ_KAFKA_PORT: "2",
      BRAIDMQ_NODE_ID: "",
    };
    const { settings } = await loadSettings({ httpPort: "3" }, environment);
    expect(settings).toMatchObject({
      httpPort: 3,
      kafkaPort: 2,
      nodeId: 7,
      allowedHosts: ["a.test", "b.test"],
    });
  });

  test.each(["", "# nothing yet\n", "---\n", "\uFEFFnode-id: 1\r\n"])(
    "a file of %j is fine",
    async (text) => {
      expect((await loadSettings({ config: await yamlFile(text) }, {})).settings.nodeId).toBe(1);
    },
  );

  test.each([
    ["htp-port: 1", /Unknown setting "htp-port" in .*node\.yaml/],
    ["http-port: many", /"http-port" in .* cannot be "many": expected a whole number/],
    ["host: { a: b }", /"host" in .* must be a value/],
    ["data-dir: [a, b]", /"data-dir" in .* must be a value/],
    ["- host", /must hold settings/],
    ["host: [", /^Cannot read .*node\.yaml: [^\n]*$/],
    ["host: a\nhost: b", /unique/],
    ["http-port: 1\nhttpPort: 2", /given twice/],
    ["mirror-sync: maybe", /"mirror-sync" in .* cannot be "maybe": expected true or false/],
    ["cluster-secret: hunter2", /^Remove "cluster-secret" in \S*: .* only as BRAIDMQ_CLUSTER_SECRET$/],
  ])("a file of %j is refused", async (text, message) => {
    await expect(loadSettings({ config: await yamlFile(text) }, {})).rejects.toThrow(message);
  });

  test.each([
    { httpPort: "65536" },
    { httpPort: "1e3" },
    { dataDir: "" },
    { host: "127.0.0.1:80" },
    { host: "0" },
    { allowAnonymous: "kafka,all" },
    { allowedOrigins: "*" },
    { publicUrl: "https://a.test/broker" },
    { memoryBudget: "lots" },
    { defaultPartitions: "0" },
    { kafkaListener: "29092" },
    { kafkaListener: "0=localhost:1" },
    { kafkaListener: "1=::1:2" },
    { etcd: "localhost:2379" },
    { etcdPrefix: "" },
    { sessionTimeout: "2" },
    { sessionTimeout: "2500ms" },
    { replicaLagLimit: "10ms" },
  ])("%j is refused by name", async (flags) => {
    await expect(loadSettings(flags, {})).rejects.toThrow(/^--[a-z-]+ cannot be ".*": expected /);
  });

  test("an admin password that no login could give is refused, and not repeated", async () => {
    await expect(loadSettings({}, { BRAIDMQ_ADMIN_PASSWORD: "hunter2".repeat(200) })).rejects.toThrow(
      /^BRAIDMQ_ADMIN_PASSWORD has more than 1024 bytes$/,
    );
  });

  test("a misspelt variable is reported", async () => {
    const { unknownVariables } = await loadSettings(
      {},
      { BRAIDMQ_DATADIR: "x", BRAIDMQ_URL: "x", HOME: "x" },
    );
    expect(unknownVariables).toEqual(["BRAIDMQ_DATADIR"]);
  });

  test("sizes take decimal and binary units", () => {
    expect(["7", "7B", "2kB", "2KiB", "2k", "2Mi", "1.5 GiB"].map(byteSize)).toEqual([
      7,
      7,
      2000,
      2048,
      2048,
      2 ** 21,
      1.5 * 2 ** 30,
    ]);
  });
});

describe("listeners", () => {
  test.each(["127.0.0.1", "127.8.0.1", "localhost", "::1", "[::1]"])(
    "%s needs no permission",
    async (host) => {
      expect((await planFor({ host })).warnings).toEqual([]);
    },
  );

  test.each(["0.0.0.0", "::", "192.0.2.1", "127.0.0.1.example.test"])("%s is refused", async (host) => {
    await expect(planFor({ host })).rejects.toThrow(/BRAIDMQ_ADMIN_PASSWORD.*--allow-anonymous/);
  });

  test("with a user, every one binds to the host", async () => {
    expect(await planFor({ host: "192.0.2.1", allowAnonymous: "mqtt" }, true)).toMatchObject({
      kafka: { host: "192.0.2.1" },
      http: { host: "192.0.2.1" },
      exposed: { length: 4 },
      warnings: [expect.stringMatching(/mqtt listener takes no login/)],
    });
  });

  test("only a named one leaves loopback, and a wildcard advertises the machine's name", async () => {
    expect(await planFor({ host: "0.0.0.0", allowAnonymous: "kafka,mqtt" })).toMatchObject({
      kafka: { host: "0.0.0.0", advertisedHost: hostname().toLowerCase() },
      mqtt: { host: "0.0.0.0", port: 1883 },
      http: { host: "127.0.0.1" },
      anonymous: ["kafka", "mqtt"],
      warnings: [
        /kafka listener takes no login/,
        /mqtt listener takes no login/,
        /amqp listener stays on/,
        /http listener stays on/,
      ].map((text) => expect.stringMatching(text)),
    });
  });

  test("a wildcard cannot be advertised", async () => {
    await expect(planFor({ advertisedHost: "0.0.0.0" })).rejects.toThrow(/--advertised-host/);
    await expect(planFor({ kafkaListener: "1=0.0.0.0:2" })).rejects.toThrow(/--kafka-listener/);
  });

  test("further Kafka ports keep their order", async () => {
    const { settings } = await loadSettings({ kafkaListener: "3=Broker:4,1=[::1]:2" }, {});
    expect(settings.kafkaListener).toEqual([
      { port: 3, advertisedHost: "broker", advertisedPort: 4 },
      { port: 1, advertisedHost: "::1", advertisedPort: 2 },
    ]);
  });
});
