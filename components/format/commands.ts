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

/** A tool's options for the authority, for the client's certificate and key, and for a login. */
type SecurityOptions = Readonly<Record<"ca" | "certificate" | "key" | "user" | "password", string>>;

function securityWords(listeners: Listeners, protocol: Protocol, options: SecurityOptions): string[] {
  const { tls, needCertificate, needLogin, user } = listeners;
  return [
    ...(tls ? [options.ca + CA_FILE] : []),
    ...(needCertificate.includes(protocol)
      ? [options.certificate + CERTIFICATE_FILE, options.key + KEY_FILE]
      : []),
    ...(needLogin.includes(protocol) ? [options.user + shellQuote(user), options.password + PASSWORD] : []),
  ];
}

function hostAndPort(address: string): [host: string, port: string] {
  const colon = address.lastIndexOf(":");
  return [address.slice(0, colon).replace(/^\[|\]$/g, ""), address.slice(colon + 1)];
}

/** The options that take kcat to the node. */
export function kcatBroker(listeners: Listeners): string {
  const { addresses, tls, needLogin } = listeners;
  const sasl = `-X security.protocol=sasl_${tls ? "ssl" : "plaintext"} -X sasl.mechanism=PLAIN`;
  return [
    `-b ${shellQuote(addresses.kafka)}`,
    ...(needLogin.includes("kafka") ? [sasl] : tls ? ["-X security.protocol=ssl"] : []),
    ...securityWords(listeners, "kafka", {
      ca: "-X ssl.ca.location=",
      certificate: "-X ssl.certificate.location=",
      key: "-X ssl.key.location=",
      user: "-X sasl.username=",
      password: "-X sasl.password=",
    }),
  ].join(" ");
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
  const [host, port] = hostAndPort(listeners.addresses.mqtt);
  return [
    `mosquitto_${tool} -h ${shellQuote(host)} -p ${port}`,
    ...securityWords(listeners, "mqtt", {
      ca: "--cafile ",
      certificate: "--cert ",
      key: "--key ",
      user: "-u ",
      password: "-P ",
    }),
    ...words.map(shellQuote),
  ].join(" ");
}

/** With the programs of rabbitmq-c. */
export function amqpCommand(
  tool: "publish" | "get" | "declare-queue",
  listeners: Listeners,
  words: readonly string[],
): string {
  const [host, port] = hostAndPort(listeners.addresses.amqp);
  // They match a certificate's names only, and never its addresses.
  const server = listeners.tls && host === "127.0.0.1" ? "localhost" : host;
  return [
    `amqp-${tool} -s ${shellQuote(server)} --port ${port}`,
    ...securityWords(listeners, "amqp", {
      ca: "--ssl --cacert ",
      certificate: "--cert ",
      key: "--key ",
      user: "--username ",
      password: "--password ",
    }),
    ...words.map(shellQuote),
  ].join(" ");
}

export function amqpPublishCommand(
  listeners: Listeners,
  { name, vhost = "/", declares = false }: { name: string; vhost?: string; declares?: boolean },
): string {
  const place = vhost === "/" ? [] : ["--vhost", vhost];
  const declare = declares
    ? `${amqpCommand("declare-queue", listeners, [...place, "-d", "-q", name])} && `
    : "";
  return declare + amqpCommand("publish", listeners, [...place, "-r", name, "-p", "-b", "hello"]);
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
