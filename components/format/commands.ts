/** Commands for the user to paste. Whoever created a topic chose its name, so every word is quoted. */

import type { Overview } from "@/engine/admin/types";

export type Listeners = Pick<Overview, "addresses" | "tls">;

/** Stands for the user's copy of the authority's certificate. */
export const CA_FILE = "ca.pem";

export function shellQuote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** The options that take kcat to the node. */
export function kcatBroker({ addresses, tls }: Listeners): string {
  const security = tls ? ` -X security.protocol=ssl -X ssl.ca.location=${CA_FILE}` : "";
  return `-b ${shellQuote(addresses.kafka)}${security}`;
}

export function produceCommand(listeners: Listeners, topic: string, partition?: number): string {
  const target = partition === undefined ? "" : ` -p ${partition}`;
  return `echo hello | kcat -P ${kcatBroker(listeners)} -t ${shellQuote(topic)}${target}`;
}

export function mosquittoCommand(
  tool: "pub" | "sub",
  { addresses, tls }: Listeners,
  words: readonly string[],
): string {
  const mqttAddress = addresses.mqtt;
  const security = tls ? ["--cafile", CA_FILE] : [];
  const colon = mqttAddress.lastIndexOf(":");
  const host = mqttAddress.slice(0, colon).replace(/^\[|\]$/g, "");
  return [`mosquitto_${tool}`, "-h", host, "-p", mqttAddress.slice(colon + 1), ...security, ...words]
    .map(shellQuote)
    .join(" ");
}

/** With the programs of rabbitmq-c. */
export function amqpPublishCommand(
  { addresses, tls }: Listeners,
  { name, vhost = "/", declares = false }: { name: string; vhost?: string; declares?: boolean },
): string {
  const path = vhost === "/" ? "" : `/${encodeURIComponent(vhost)}`;
  const url = shellQuote(`${tls ? "amqps" : "amqp"}://${addresses.amqp}${path}`);
  const server = `-u ${url}${tls ? ` --cacert ${CA_FILE}` : ""}`;
  const declare = declares ? `amqp-declare-queue ${server} -d -q ${shellQuote(name)} && ` : "";
  return `${declare}amqp-publish ${server} -r ${shellQuote(name)} -p -b hello`;
}

export function publishCommand(url: string, partition?: number): string {
  const body = JSON.stringify({ partition, messages: [{ value: "hello" }] });
  return `curl ${shellQuote(url)} -H 'content-type: application/json' -d ${shellQuote(body)}`;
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
