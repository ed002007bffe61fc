import { execFile } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import mqtt from "mqtt";
import { expect, onTestFinished, test, vi } from "vitest";
import { ROOT_DIR } from "../../bench/paths";
import { startBroker } from "../../dist/index.cjs";
import { valuesOf } from "./main-job";

async function start(options?) {
  const broker = await startBroker(options);
  onTestFinished(broker.stop);
  return broker;
}

const runProgram = (code) =>
  promisify(execFile)(process.execPath, ["-e", `require("braidmq").startBroker().then(${code})`], {
    cwd: ROOT_DIR,
  });

test("brokers run side by side, leave the caller's process alone, and clean up", async () => {
  vi.stubEnv("BRAIDMQ_ADMIN_PASSWORD", "meant for another broker");
  onTestFinished(() => void vi.unstubAllEnvs());
  const handlers = () => process.eventNames().map((name) => [name, process.listenerCount(name)]);
  const before = handlers();
  const [first, second] = await Promise.all([start(), start()]);
  expect(handlers()).toEqual(before);
  expect(first.kafkaAddress).toBe(`127.0.0.1:${first.kafkaPort}`);

  await Promise.all([first.stop(), first.stop()]);
  expect([existsSync(first.dataDir), existsSync(second.dataDir)]).toEqual([false, true]);
  await (await mqtt.connectAsync(second.mqttUrl)).endAsync();
});

test("a given folder stays, with its messages and its users", async () => {
  const dataDir = await mkdtemp(join(tmpdir(), "braidmq-e2e-"));
  onTestFinished(() => rm(dataDir, { recursive: true }));
  const password = "a long password";
  const apply = join(dataDir, "setup.yaml");
  await writeFile(
    apply,
    "version: 1\nusers: [{ name: shop, role: admin, passwordEnv: BRAIDMQ_ADMIN_PASSWORD }]",
  );
  const first = await start({
    dataDir,
    apply,
    adminPassword: password,
    allowedHosts: ["a", "b"],
    host: undefined,
  });
  const client = await mqtt.connectAsync(first.mqttUrl, { username: "shop", password });
  await client.publishAsync("orders", "kept", { qos: 1 });
  await client.endAsync();
  await first.stop();

  const second = await start({ dataDir });
  expect((await fetch(`${second.httpUrl}/api/v1/topics`)).status).toBe(401);
  expect(await valuesOf({ ...second, password }, "orders")).toEqual(["kept"]);
});

test.each([
  [{ kafkaPorts: 1 }, 'Unknown option "kafkaPorts"'],
  [{ kafkaPort: -1 }, '--kafka-port cannot be "-1"'],
  [{ host: { name: "a" } }, "The option host must be text"],
])("%o is refused with its cause", async (options, cause) => {
  await expect(startBroker(options)).rejects.toThrow(`BraidMQ did not start: ${cause}`);
});

test("options that cannot be sent leave no process, and a killed broker no folder", async () => {
  const children = [];
  const note = ({ process }) => children.push(process);
  subscribe("child_process", note);
  onTestFinished(() => void unsubscribe("child_process", note));
  await expect(startBroker({ memoryBudget: 1n })).rejects.toThrow("BigInt");
  expect(children).toEqual([]);

  const broker = await startBroker();
  children[0].kill("SIGKILL");
  await expect(broker.stop()).rejects.toThrow("BraidMQ failed: it ended with SIGKILL");
  expect(existsSync(broker.dataDir)).toBe(false);
});

test("a broker prints nothing, and one that is never stopped ends with its caller", async () => {
  const { stdout, stderr } = await runProgram("({ dataDir }) => process.stdout.write(dataDir)");
  expect(stdout).toMatch(/^\S+braidmq-test-\w+$/);
  expect(stderr).toBe("");
  await expect.poll(() => existsSync(stdout)).toBe(false);
});
