import { expect, onTestFailed, onTestFinished, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { request, runMainJob, valuesOf } from "../package/main-job";
import { Containers } from "./containers";
import { IMAGE, readFromRoot } from "./image";

const NAMESPACE = "shop";
const SECRET = { "admin-password": "a-long-password", "cluster-secret": "a-secret-of-some-length" };

const objects = parse(readFromRoot("deploy/kubernetes/kustomization.yaml")).resources.flatMap((file) =>
  parseAllDocuments(readFromRoot(`deploy/kubernetes/${file}`)).map((document) => document.toJS()),
);
const find = (kind, name) => objects.find((object) => object.kind === kind && object.metadata.name === name);

/** As the StatefulSet's controller and the kubelet would make them. */
function podsOf(setName, containers, domain = "") {
  const { replicas, serviceName, template } = find("StatefulSet", setName).spec;
  const [spec] = template.spec.containers;
  return Array.from({ length: replicas }, (_, ordinal) => {
    const pod = `${setName}-${ordinal}`;
    const fields = {
      "metadata.name": pod,
      "metadata.namespace": NAMESPACE,
      "metadata.labels['apps.kubernetes.io/pod-index']": `${ordinal}`,
    };
    const env = spec.image === "braidmq" ? { ...IMAGE.env } : {};
    const expand = (text) => text?.replace(/\$\((\w+)\)/g, (_, name) => env[name]);
    for (const { name, value, valueFrom } of spec.env)
      env[name] =
        expand(value) ?? fields[valueFrom.fieldRef?.fieldPath] ?? SECRET[valueFrom.secretKeyRef.key];
    const mounts = spec.volumeMounts.map(({ name, mountPath }) => [
      mountPath,
      containers.volume(`${name}-${pod}`),
    ]);
    const command = spec.command?.map(expand) ?? IMAGE.command;
    return { name: `${pod}.${serviceName}${domain}`, command, env, mounts: Object.fromEntries(mounts), spec };
  });
}

test.each(["braidmq", "braidmq-etcd"])(
  "the Services and the budget of %s select its pods and ports",
  (name) => {
    const { serviceName, selector, template } = find("StatefulSet", name).spec;
    expect(template.spec.enableServiceLinks).toBe(false);
    expect(selector.matchLabels).toEqual(template.metadata.labels);
    expect(find("PodDisruptionBudget", name).spec).toEqual({ maxUnavailable: 1, selector });
    expect(find("Service", serviceName).spec).toMatchObject({
      clusterIP: "None",
      publishNotReadyAddresses: true,
    });
    for (const { spec } of [find("Service", serviceName), find("Service", name)]) {
      expect(spec.selector).toEqual(template.metadata.labels);
      for (const { port, targetPort } of spec.ports)
        expect(template.spec.containers[0].ports).toContainEqual({ name: targetPort, containerPort: port });
    }
  },
);

test("the pods form a cluster, pass their probes, and keep their data when one is replaced", async () => {
  const containers = new Containers();
  onTestFinished(() => containers.remove());
  onTestFailed(() => console.error(containers.log));
  const nodes = podsOf("braidmq", containers, `.${NAMESPACE}.svc`);
  const pods = [...nodes, ...podsOf("braidmq-etcd", containers)];
  await containers.claimAddresses(pods.map(({ name }) => name));
  const passProbes = async ({ name, spec }) => {
    for (const { httpGet } of [spec.startupProbe, spec.livenessProbe, spec.readinessProbe].filter(Boolean)) {
      const { containerPort } = spec.ports.find((port) => port.name === httpGet.port);
      const url = `http://${containers.addressOf(name)}:${containerPort}${httpGet.path}`;
      await expect.poll(async () => (await fetch(url)).status, { timeout: 60_000 }).toBe(200);
    }
  };

  for (const pod of pods) containers.start(pod);
  for (const pod of pods) await passProbes(pod);
  const [first] = nodes;
  const target = containers.targetAt(first.name, SECRET["admin-password"]);
  const cluster = await (await request(target, "/api/v1/cluster")).json();
  expect(cluster.nodes).toMatchObject([0, 1, 2].map((id) => ({ id, alive: true })));
  const topic = await runMainJob(target);

  expect(await containers.stop(first.name)).toBe(0);
  containers.start(first);
  await passProbes(first);
  await expect.poll(() => valuesOf(target, topic)).toContain("mqtt");
}, 300_000);
