import { fileURLToPath } from "node:url";
import { Kafka, logLevel, Partitioners } from "kafkajs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { javaArguments } from "../kafka/clients/java";
import { kcat, kcatConsume } from "../kafka/clients/kcat";
import { runClient } from "../kafka/clients/run";
import { addUser, startSecureNode } from "../support/accounts";
import type { RunningNode } from "../support/node";
import { makeTls } from "../support/tls";

const MECHANISMS = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"];
const tls = makeTls();
let node: RunningNode;

beforeAll(async () => {
  const env = {
    BRAIDMQ_TLS_CA: tls.caFile,
    BRAIDMQ_TLS_CLIENT_AUTH: "optional",
    BRAIDMQ_TLS_CERT_LOGIN: "kafka",
  };
  node = await startSecureNode({ tls, env });
  await node.api("POST", "/topics", { name: "secret" });
});
afterAll(async () => {
  await node.stop();
  tls.remove();
});

const addOwner = (user) =>
  addUser(node, user, {
    rules: ["topic", "group", "transaction"].map((resource) => ({
      resource,
      pattern: "{user}-*",
      actions: ["read", "write"],
    })),
  });
const kcatOptions = (options) =>
  Object.entries({ "ssl.ca.location": tls.caFile, ...options }).flatMap((option) => ["-X", option.join("=")]);

test("Java's client logs in by every mechanism, and is told what it may not do", async () => {
  const { user, password } = await addOwner("java");
  const source = fileURLToPath(new URL("../kafka/clients/Secure.java", import.meta.url));
  const { lines } = runClient("java", [
    ...(await javaArguments(source)),
    node.kafkaAddress,
    tls.caFile,
    user,
    password,
  ]);
  expect(await lines).toEqual([
    "hello",
    "[java-t]",
    "TopicAuthorizationException",
    "GroupAuthorizationException",
    "SaslAuthenticationException",
  ]);
});

test("kcat logs in by every mechanism, and by a certificate", async () => {
  const { user, password } = await addOwner("kcat");
  const sasl = { "security.protocol": "SASL_SSL", "sasl.username": user, "sasl.password": password };
  for (const mechanism of MECHANISMS)
    await kcat(
      node,
      ["-P", "-t", "kcat-t", ...kcatOptions({ ...sasl, "sasl.mechanism": mechanism })],
      [mechanism],
    );
  const { certFile, keyFile } = tls.issue(user);
  const own = kcatOptions({
    "security.protocol": "SSL",
    "ssl.certificate.location": certFile,
    "ssl.key.location": keyFile,
  });
  expect(await kcatConsume(node, "kcat-t", own)).toEqual(MECHANISMS);
  await expect(kcatConsume(node, "secret", own)).rejects.toThrow("Topic authorization failed");
});

test("KafkaJS logs in by every mechanism, with a name that SCRAM escapes", async () => {
  const { user, password } = await addUser(node, "js,a=b", {
    rules: [{ pattern: "js", actions: ["write"] }],
  });
  for (const mechanism of MECHANISMS) {
    const sasl = { mechanism: mechanism.toLowerCase(), username: user, password };
    const kafka = new Kafka({
      brokers: [node.kafkaAddress],
      ssl: { ca: tls.ca },
      sasl,
      logLevel: logLevel.NOTHING,
    });
    const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
    onTestFinished(() => producer.disconnect());
    await producer.connect();
    await producer.send({ topic: "js", messages: [{ value: mechanism }] });
    await expect(producer.send({ topic: "secret", messages: [{ value: "no" }] })).rejects.toThrow(
      "Not authorized",
    );
  }
  expect((await node.api("GET", "/topics/js/messages")).items.map(({ value }) => value)).toEqual(MECHANISMS);
});
