/** Commands for the user to paste. Whoever created a topic chose its name, so every word is quoted. */

export function shellQuote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function produceCommand(kafkaAddress: string, topic: string, partition?: number): string {
  const target = partition === undefined ? "" : ` -p ${partition}`;
  return `echo hello | kcat -P -b ${shellQuote(kafkaAddress)} -t ${shellQuote(topic)}${target}`;
}

export function mosquittoCommand(tool: "pub" | "sub", mqttAddress: string, words: readonly string[]): string {
  const colon = mqttAddress.lastIndexOf(":");
  const host = mqttAddress.slice(0, colon).replace(/^\[|\]$/g, "");
  return [`mosquitto_${tool}`, "-h", host, "-p", mqttAddress.slice(colon + 1), ...words]
    .map(shellQuote)
    .join(" ");
}

/** With the programs of rabbitmq-c. */
export function amqpPublishCommand(
  amqpAddress: string,
  { name, vhost = "/", declares = false }: { name: string; vhost?: string; declares?: boolean },
): string {
  const url = shellQuote(`amqp://${amqpAddress}${vhost === "/" ? "" : `/${encodeURIComponent(vhost)}`}`);
  const declare = declares ? `amqp-declare-queue -u ${url} -d -q ${shellQuote(name)} && ` : "";
  return `${declare}amqp-publish -u ${url} -r ${shellQuote(name)} -p -b hello`;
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
): string {
  const place = sameMachine
    ? `--data-dir data-${nodeId} --http-port ${2999 + nodeId} --kafka-port ${9190 + nodeId} --mqtt-port ${1882 + nodeId} --amqp-port ${5671 + nodeId} --peer-port 0`
    : "--host 0.0.0.0 --advertised-host HOST --allow-anonymous kafka,http";
  const prefix = etcd.prefix ? ` --etcd-prefix ${shellQuote(etcd.prefix)}` : "";
  const join = `--node-id ${nodeId} --etcd ${shellQuote(etcd.endpoints.join())}${prefix}`;
  return `BRAIDMQ_CLUSTER_SECRET=SECRET braidmq serve ${join} ${place}`;
}
