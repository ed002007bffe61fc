import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdir } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { folderForTest } from "../api/fixtures";
import { eventually } from "../support/cluster";
import { launch, runBraidmq } from "../support/process";

const FREE_PORTS = ["--http-port", "0", "--kafka-port", "0"];

/** Every process of the cluster names its folder in its arguments. */
const processesIn = (folder: string) =>
  execFileSync("ps", ["-A", "-ww", "-o", "args"], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(`--data-dir=${folder}`));

async function launchCluster(args: string[] = [], env = {}) {
  const temporary = await folderForTest();
  const launched = launch(["cluster", ...FREE_PORTS, ...args], { env: { TMPDIR: temporary, ...env } });
  onTestFinished(async () => {
    launched.child.kill();
    await launched.exited;
  });
  return {
    ...launched,
    temporary,
    async nodes() {
      await expect.poll(() => launched.output.stdout + launched.output.stderr).toContain("Ctrl-C stops");
      const rows = launched.output.stdout.matchAll(/Node \d +Console (\S+) +Kafka .* pid (\d+)/g);
      return [...rows].map(([, url, pid]) => ({ api: `${url}/api/v1`, pid: Number(pid) }));
    },
    async expectNothingLeft() {
      expect(processesIn(temporary)).toEqual([]);
      expect(await readdir(temporary)).toEqual([]);
    },
  };
}

async function call(url: string, body?: unknown) {
  const post = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(url, body ? post : {});
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

test("a killed node comes back, Ctrl-C stops everything, and --data-dir keeps the data", async () => {
  const args = ["--data-dir", await folderForTest(), "--restart-after", "1s"];
  const first = await launchCluster(args);
  const [one, , three] = await first.nodes();
  expect(processesIn(args[1])).toHaveLength(4);
  await call(`${one.api}/topics`, { name: "orders", replicas: 3 });
  await call(`${one.api}/topics/orders/messages`, { messages: [{ value: "kept" }] });

  process.kill(three.pid, "SIGKILL");
  await expect
    .poll(() => first.output.stdout)
    .toMatch(/Node 3 is down.* 1 s\n.*Node 3 is back, with pid \d+/s);
  await eventually(() => call(`${three.api}/ready`));

  first.child.kill("SIGINT");
  expect(await first.exited).toMatchObject({ code: 0, stderr: "" });
  expect(processesIn(args[1])).toEqual([]);

  const [, two] = await (await launchCluster(args)).nodes();
  const { items } = await eventually(() => call(`${two.api}/topics/orders/messages`));
  expect(items).toMatchObject([{ value: "kept" }]);
}, 120_000);

test("SIGTERM during the start leaves no process and no folder", async () => {
  const cluster = await launchCluster();
  await expect.poll(() => processesIn(cluster.temporary)).toHaveLength(4);
  cluster.child.kill("SIGTERM");
  expect(await cluster.exited).toMatchObject({ code: 0, stderr: "" });
  await cluster.expectNothingLeft();
});

test("a taken port is named, and leaves no process and no folder", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void taken.close());
  await once(taken, "listening");
  const cluster = await launchCluster(["--http-port", `${(taken.address() as AddressInfo).port}`]);
  expect(await cluster.exited).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^braidmq: Node \d did not start: .*in use.*--http-port\n$/),
  });
  await cluster.expectNothingLeft();
});

test("without etcd, it says how to install it", async () => {
  const cluster = await launchCluster([], { PATH: await folderForTest() });
  expect(await cluster.exited).toMatchObject({ code: 1, stderr: expect.stringContaining("not on PATH") });
  await cluster.expectNothingLeft();
});

test.each([
  [["--kafka-port", "65535"], {}, /--kafka-port is too high/],
  [["--restart-after", "soon"], {}, /--restart-after cannot be "soon"/],
  [[], { BRAIDMQ_NODE_ID: "7" }, /Remove BRAIDMQ_NODE_ID/],
])("%j with %j is refused", async (args, env, message) => {
  expect(await runBraidmq(["cluster", ...args], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  });
});
