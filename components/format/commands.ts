/** Commands for the user to paste. Whoever created a topic chose its name, so every word is quoted. */

import type { Overview, Protocol } from "@/engine/admin/types";

export interface HttpTarget {
  readonly origin: string;
  /** The node's own certificate is in use, which the system may not trust. */
  readonly tls: boolean;
  readonly needsCertificate: boolean;
  readonly needsLogin: boolean;
}

export interface Listeners extends Pick<Overview, "addresses" | "tls" | "needLogin" | "needCertificate"> {
  /** Who logs in, where a listener asks. */
  readonly user: string;
  readonly http: HttpTarget;
}

/** These stand for what only the user has. The shell stops if the password is not set. */
export const CA_FILE = "ca.pem";
export const CERTIFICATE_FILE = "client.pem";
export const KEY_FILE = "client.key";
// biome-ignore lint/suspicious/noTemplateCurlyInString: the shell fills it in
export const PASSWORD = '"${PASSWORD:?}"';

export function shellQuote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

type TlsOptions = readonly [authority: string, certificate: string, key: string];

function tlsWords(
  { tls, needCertificate }: Listeners,
  protocol: Protocol,
  [ca, certificate, key]: TlsOptions,
): string[] {
  return [
    ...(tls ? [ca + CA_FILE] : []),
    ...(needCertificate.includes(protocol) ? [certificate + CERTIFICATE_FILE, key + KEY_FILE] : []),
  ];
}

/** The options that take kcat to the node. */
export function kcatBroker(listeners: Listeners): string {
  const { addresses, tls, needLogin, user } = listeners;
  const sasl = [
    `security.protocol=sasl_${tls ? "ssl" : "plaintext"}`,
    "sasl.mechanism=PLAIN",
    `sasl.username=${shellQuote(user)}`,
    `sasl.password=${PASSWORD}`,
  ];
  const properties = [
    ...(needLogin.includes("kafka") ? sasl : tls ? ["security.protocol=ssl"] : []),
    ...tlsWords(listeners, "kafka", ["ssl.ca.location=", "ssl.certificate.location=", "ssl.key.location="]),
  ];
  return [`-b ${shellQuote(addresses.kafka)}`, ...properties].join(" -X ");
}

export function produceCommand(listeners: Listeners, topic: string, partition?: number): string {
  const target = partition === undefined ? "" : ` -p ${partition}`;
  return `echo hello | kcat -P ${kcatBroker(listeners)} -t ${shellQuote(topic)}${target}`;
}

export function mosquittoCommand(
  tool: "pub" | "sub",
  listeners: Listeners,
  words: readonly string[],
): string {
  const { addresses, needLogin, user } = listeners;
  const colon = addresses.mqtt.lastIndexOf(":");
  const host = addresses.mqtt.slice(0, colon).replace(/^\[|\]$/g, "");
  return [
    `mosquitto_${tool} -h ${shellQuote(host)} -p ${addresses.mqtt.slice(colon + 1)}`,
    ...tlsWords(listeners, "mqtt", ["--cafile ", "--cert ", "--key "]),
    ...(needLogin.includes("mqtt") ? [`-u ${shellQuote(user)} -P ${PASSWORD}`] : []),
    ...words.map(shellQuote),
  ].join(" ");
}

/** With the programs of rabbitmq-c. They take TLS only from a URL, and then a login too. */
export function amqpCommand(
  tool: "publish" | "get" | "declare-queue",
  listeners: Listeners,
  words: readonly string[],
  vhost = "/",
): string {
  const { addresses, tls, needLogin, user } = listeners;
  // They match a certificate's names only, and never its addresses.
  const address = tls ? addresses.amqp.replace(/^127\.0\.0\.1:/, "localhost:") : addresses.amqp;
  const scheme = tls ? "amqps://" : "amqp://";
  const place = address + (vhost === "/" ? "" : `/${encodeURIComponent(vhost)}`);
  const url = needLogin.includes("amqp")
    ? shellQuote(`${scheme}${encodeURIComponent(user)}:`) + PASSWORD + shellQuote(`@${place}`)
    : shellQuote(scheme + place);
  return [
    `amqp-${tool} -u ${url}`,
    ...tlsWords(listeners, "amqp", ["--cacert ", "--cert ", "--key "]),
    ...words.map(shellQuote),
  ].join(" ");
}

export function amqpPublishCommand(
  listeners: Listeners,
  { name, vhost, declares = false }: { name: string; vhost?: string; declares?: boolean },
): string {
  const declare = declares ? `${amqpCommand("declare-queue", listeners, ["-d", "-q", name], vhost)} && ` : "";
  return declare + amqpCommand("publish", listeners, ["-r", name, "-p", "-b", "hello"], vhost);
}

/** A node on the same machine as the others needs ports of its own, and one elsewhere a name. */
export function joinCommand(
  nodeId: number,
  etcd: { endpoints: string[]; prefix?: string },
  sameMachine: boolean,
  hasUsers = false,
): string {
  const place = sameMachine
    ? `--data-dir data-${nodeId} --http-port ${2999 + nodeId} --kafka-port ${9190 + nodeId} --mqtt-port ${1882 + nodeId} --amqp-port ${5671 + nodeId} --peer-port 0`
    : `--host 0.0.0.0 --advertised-host HOST${hasUsers ? "" : " --allow-anonymous kafka,http"}`;
  const prefix = etcd.prefix ? ` --etcd-prefix ${shellQuote(etcd.prefix)}` : "";
  const join = `--node-id ${nodeId} --etcd ${shellQuote(etcd.endpoints.join())}${prefix}`;
  return `BRAIDMQ_CLUSTER_SECRET=SECRET braidmq serve ${join} ${place}`;
}
