import amqp from "amqplib";
import mqtt from "mqtt";
import { Agent } from "undici";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { kcat } from "../api/fixtures";
import { addUser, startSecureNode } from "../support/accounts";
import type { RunningNode } from "../support/node";
import { makeTls } from "../support/tls";

const tls = makeTls();
const [alice, nobody] = [tls.issue("alice"), tls.issue("nobody")];
let node: RunningNode;

beforeAll(async () => {
  const args = ["--tls-client-auth", "required,http=optional", "--tls-cert-login", "kafka,mqtt,amqp,http"];
  node = await startSecureNode({ tls, args });
  await addUser(node, "alice", { allowAll: true });
  await node.api("POST", "/topics", { name: "orders" });
});
afterAll(async () => {
  await node?.stop();
  tls.remove();
});

const userOf = async (search) => (await node.api("GET", `/clients?${search}`)).items.map(({ user }) => user);

async function mqttAt(url, options) {
  const client = await mqtt.connectAsync(url, { ca: tls.ca, reconnectPeriod: 0, ...options }, false);
  onTestFinished(() => client.endAsync(true));
}

test.each(["mqtts", "wss"])("over %s a certificate is required, and is the login", async (scheme) => {
  const url =
    scheme === "wss" ? `wss://localhost:${node.httpPort}/mqtt` : `mqtts://localhost:${node.mqttPort}`;
  await mqttAt(url, { ...alice.pem, clientId: scheme });
  expect(await userOf(`search=${scheme}`)).toEqual(["alice"]);
  await expect(mqttAt(url, nobody.pem)).rejects.toThrow(/refused/);
  await expect(mqttAt(url, { username: "alice", password: "password of alice" })).rejects.toThrow();
});

test("another site's page cannot use the certificate that a browser sends", async () => {
  const from = (origin) =>
    mqttAt(`wss://localhost:${node.httpPort}/mqtt`, { ...alice.pem, wsOptions: { origin } });
  await from(`https://localhost:${node.httpPort}`);
  await expect(from("https://other.example")).rejects.toThrow();
});

test("a certificate is the login of kcat", async () => {
  const as = ({ certFile, keyFile }) =>
    [
      "security.protocol=ssl",
      `ssl.ca.location=${tls.caFile}`,
      `ssl.certificate.location=${certFile}`,
      `ssl.key.location=${keyFile}`,
    ].flatMap((setting) => ["-X", setting]);
  await kcat(node, [...as(alice), "-P", "-t", "orders"], "one\n");
  expect(await kcat(node, [...as(alice), "-C", "-e", "-t", "orders"])).toBe("one\n");
});

test("a certificate is the login of amqplib", async () => {
  const as = ({ pem }) =>
    amqp.connect(`amqps://localhost:${node.amqpPort}`, { ...pem, credentials: amqp.credentials.external() });
  const connection = await as(alice);
  onTestFinished(() => connection.close());
  expect(await userOf("protocol=amqp")).toEqual(["alice"]);
  await expect(as(nobody)).rejects.toThrow(/ACCESS.REFUSED/);
});

test("a certificate is the login of fetch", async () => {
  const statusWith = async (connect) =>
    (await fetch(`${node.httpUrl}/api/v1/topics/orders/messages`, { dispatcher: new Agent({ connect }) }))
      .status;
  expect(await Promise.all([alice.pem, nobody.pem, { ca: tls.ca }].map(statusWith))).toEqual([200, 401, 401]);
});
