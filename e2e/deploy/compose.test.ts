import { join } from "node:path";
import { expect, onTestFailed, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { ROOT_DIR } from "../../bench/paths";
import { request, runMainJob, valuesOf } from "../package/main-job";
import { eventually } from "../support/cluster";
import { Containers, HOST } from "./containers";
import { IMAGE, readFromRoot } from "./image";

const SHELL = {
  BRAIDMQ_ADMIN_PASSWORD: "a-long-password",
  BRAIDMQ_CLUSTER_SECRET: "a-secret-of-some-length",
};

async function composeUp(file) {
  const text = readFromRoot(`deploy/compose/${file}`).replace(/\$\{(\w+)[^}]*\}/g, (_, name) => SHELL[name]);
  const { services } = parse(text, { merge: true });
  const containers = new Containers();
  onTestFinished(() => containers.remove());
  onTestFailed(() => console.error(containers.log));
  await containers.claimAddresses([HOST, ...Object.keys(services)]);

  const containerOf = (name) => {
    const { build, command, environment = {}, volumes } = services[name];
    const mounts = volumes.map((entry) => {
      const [source, path] = entry.split(":");
      return [
        path,
        source.startsWith(".") ? join(ROOT_DIR, "deploy/compose", source) : containers.volume(source),
      ];
    });
    const env = Object.entries({ ...(build && IMAGE.env), ...environment }).map(([key, value]) => [
      key,
      `${value}`,
    ]);
    return {
      name,
      command: command ?? IMAGE.command,
      env: Object.fromEntries(env),
      mounts: Object.fromEntries(mounts),
    };
  };
  const from = (name) => containers.targetAt(name, SHELL.BRAIDMQ_ADMIN_PASSWORD);
  const check = (name) =>
    containers.exec(containerOf(name), services[name].healthcheck?.test.slice(1) ?? IMAGE.healthCheck);
  const whenHealthy = async (name) => {
    // Asking directly costs less than a process for each try.
    await eventually(() => request(from(name), "/api/v1/health"));
    await eventually(() => check(name));
  };

  for (const [name, { depends_on = {}, ports = [] }] of Object.entries(services)) {
    for (const [other, { condition }] of Object.entries(depends_on))
      if (condition === "service_healthy") await whenHealthy(other);
    containers.start(containerOf(name));
    for (const [, hostPort, port] of ports.map((entry) => entry.split(":")))
      await containers.publish(Number(hostPort), name, Number(port));
  }
  return { containers, containerOf, check, whenHealthy, from };
}

test("the image runs as a user other than root, with its data on a volume", () => {
  expect(IMAGE.user).toMatch(/^[1-9]\d*:[1-9]\d*$/);
  expect(IMAGE.env.BRAIDMQ_DATA_DIR).toBe(IMAGE.volume);
});

test("one node serves the app beside it and the machine around it, and keeps its data", async () => {
  const { containers, containerOf, check, whenHealthy, from } = await composeUp("single.yaml");
  await expect.poll(() => valuesOf(from(HOST), "ticks")).toContain("tick 1");
  const topic = await runMainJob(from(HOST));

  await containers.stop("app");
  expect(await containers.stop("braidmq")).toBe(0);
  await expect(check("braidmq")).rejects.toThrow(/braidmq: http:.*\/api\/v1\/health: .*ECONNREFUSED/);
  containers.start(containerOf("braidmq"));
  await whenHealthy("braidmq");
  expect(await valuesOf(from("braidmq"), topic)).toContain("mqtt");
}, 300_000);

test("three nodes form a cluster that the machine around them can use", async () => {
  const { whenHealthy, from } = await composeUp("cluster.yaml");
  for (const id of [1, 2, 3]) await whenHealthy(`braidmq-${id}`);
  const { nodes } = await (await request(from(HOST), "/api/v1/cluster")).json();
  expect(nodes).toMatchObject([1, 2, 3].map((id) => ({ id, alive: true })));
  await runMainJob(from(HOST));
}, 300_000);
