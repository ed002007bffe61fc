import { expect, test } from "vitest";
import { loadSettings } from "./load";
import { planTransport } from "./transport";

const TLS = { tlsCert: "c", tlsKey: "k" };
const CA = { ...TLS, tlsCa: "a" };
const ETCD = { etcd: "http://127.0.0.1:2379" };
const plan = async (flags, environment = {}) => planTransport(await loadSettings(flags, environment));

test("a certificate leaves no listener in plain text", async () => {
  const { policies, warnings } = await plan({ ...CA, ...ETCD });
  expect(Object.values(policies).map(({ tls }) => tls.allowsPlaintext)).toEqual(Array(5).fill(false));
  expect(policies.peer.tls.clientAuth).toBe("required");
  expect(warnings).toEqual([]);
});

test("one listener's client certificates beat those of all, and MQTT's are asked for on the HTTP port", async () => {
  const modes = async (tlsClientAuth) => {
    const { kafka, mqtt, http } = (await plan({ ...CA, tlsClientAuth })).policies;
    return [kafka, mqtt, http].map(({ tls }) => tls.clientAuth);
  };
  expect(await modes("kafka=off,required")).toEqual(["off", "required", "required"]);
  expect(await modes("mqtt=required")).toEqual(["off", "required", "optional"]);
});

test("peers can have TLS alone", async () => {
  const { policies, files } = await plan({ ...ETCD, peerCert: "c", peerKey: "k", peerCa: "a" });
  expect([Object.keys(files), policies.kafka.tls]).toEqual([["peers"], undefined]);
});

test.each([
  ["--tls-cert and --tls-key go together", { tlsCert: "c" }],
  ["--tls-ca needs --tls-cert", { tlsCa: "a" }],
  ["--tls-client-auth needs --tls-cert", { tlsClientAuth: "optional" }],
  ["--tls-client-auth needs --tls-ca", { ...TLS, tlsClientAuth: "optional" }],
  ["expected one of off, optional, required", { ...CA, tlsClientAuth: "mqtt=yes" }],
  ["--tls-cert-login needs --tls-client-auth to ask amqp", { ...CA, tlsCertLogin: "amqp" }],
  ["--allow-plaintext needs --tls-cert", { allowPlaintext: "mqtt" }],
  ["names peer, which needs --etcd", { ...TLS, allowPlaintext: "peer" }],
  ["--allow-plaintext cannot name mqtt", { ...CA, tlsClientAuth: "required", allowPlaintext: "mqtt" }],
  ["name their authority", { ...TLS, ...ETCD }],
  ["--peer-ca needs --peer-cert", { ...ETCD, peerCa: "a" }],
  ["--proxy-protocol needs --trusted-proxies", { proxyProtocol: "mqtt" }],
  ["PASSPHRASE needs --tls-cert", {}, { BRAIDMQ_TLS_KEY_PASSPHRASE: "x" }],
])("refused: %s", async (message, flags, environment = {}) => {
  await expect(plan(flags, environment)).rejects.toThrow(message);
});
