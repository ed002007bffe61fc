/** Every setting of `serve`, described once. Its flag, variable and YAML key all come from its name. */
import { totalmem } from "node:os";
import { PROTOCOLS } from "../../engine/topics/types";
import {
  address,
  addressRange,
  byteSize,
  clientAuth,
  days,
  duration,
  etcdUrl,
  hostName,
  integer,
  keyPrefix,
  listOf,
  mappedPort,
  oneOf,
  onOrOff,
  origin,
  type Parser,
  path,
  port,
  userName,
  wholeSeconds,
} from "./values";

interface Setting<Value> {
  readonly placeholder: string;
  readonly description: string;
  readonly parse: Parser<Value>;
  /** As a user would type it. */
  readonly fallback?: string;
  /** The flag may be repeated. */
  readonly list?: true;
  /** The flag alone means `true`. */
  readonly isSwitch?: true;
  /** Means nothing without `--etcd`. */
  readonly clusterOnly?: true;
}

const memoryLimitBytes = Math.min(process.constrainedMemory() || Number.POSITIVE_INFINITY, totalmem());

export const SETTINGS = {
  dataDir: {
    placeholder: "folder",
    description: "where messages are stored",
    parse: path,
    fallback: "./data",
  },
  host: {
    placeholder: "host",
    description: "the address to listen on",
    parse: hostName,
    fallback: "127.0.0.1",
  },
  advertisedHost: {
    placeholder: "host",
    description: "the name that clients connect to (default: --host, or the machine's name for a wildcard)",
    parse: hostName,
  },
  httpPort: {
    placeholder: "port",
    description: "console and API; 0 picks a free port",
    parse: port,
    fallback: "3000",
  },
  kafkaPort: {
    placeholder: "port",
    description: "Kafka; 0 picks a free port",
    parse: port,
    fallback: "9092",
  },
  kafkaListener: {
    placeholder: "port=host:port",
    description: "a further Kafka port, and the address that its clients are told; may be repeated",
    parse: listOf(mappedPort),
    fallback: "",
    list: true,
  },
  mqttPort: {
    placeholder: "port",
    description: "MQTT; 0 picks a free port",
    parse: port,
    fallback: "1883",
  },
  mqttMaxKeepAlive: {
    placeholder: "seconds",
    description: "the longest keep-alive that an MQTT 5 client is granted (default: what it asks for)",
    parse: integer(1, 0xffff),
  },
  amqpPort: {
    placeholder: "port",
    description: "AMQP; 0 picks a free port",
    parse: port,
    fallback: "5672",
  },
  allowAnonymous: {
    placeholder: "listeners",
    description: "listeners that take no login on any host: kafka, mqtt, amqp, http",
    parse: listOf(oneOf(PROTOCOLS)),
    fallback: "",
    list: true,
  },
  allowedHosts: {
    placeholder: "hosts",
    description: "further names that a request's Host may have",
    parse: listOf(hostName),
    fallback: "",
    list: true,
  },
  allowedOrigins: {
    placeholder: "origins",
    description: "web pages that may call the API",
    parse: listOf(origin),
    fallback: "",
    list: true,
  },
  publicUrl: { placeholder: "url", description: "the console's address behind a proxy", parse: origin },
  trustedProxies: {
    placeholder: "addresses",
    description: "proxies that may say who their client is: IP addresses, or ranges such as 10.0.0.0/8",
    parse: listOf(addressRange),
    fallback: "",
    list: true,
  },
  proxyProtocol: {
    placeholder: "listeners",
    description: "listeners where --trusted-proxies send a PROXY header: kafka, mqtt, amqp, http",
    parse: listOf(oneOf(PROTOCOLS)),
    fallback: "",
    list: true,
  },
  tlsCert: {
    placeholder: "file",
    description: "this node's certificate and its chain, as PEM; turns on TLS for every listener",
    parse: path,
  },
  tlsKey: {
    placeholder: "file",
    description: "the key of --tls-cert, as PEM; an encrypted one needs BRAIDMQ_TLS_KEY_PASSPHRASE",
    parse: path,
  },
  tlsCa: {
    placeholder: "file",
    description: "the authorities that sign the certificates of clients and of other nodes, as PEM",
    parse: path,
  },
  tlsClientAuth: {
    placeholder: "modes",
    description: "client certificates: off, optional or required; for one listener as in mqtt=required",
    parse: listOf(clientAuth),
    fallback: "off",
    list: true,
  },
  tlsCertLogin: {
    placeholder: "listeners",
    description: "listeners where a client certificate's common name is the user: kafka, mqtt, amqp, http",
    parse: listOf(oneOf(PROTOCOLS)),
    fallback: "",
    list: true,
  },
  allowPlaintext: {
    placeholder: "listeners",
    description: "listeners that take plain text beside TLS, on the same port: kafka, mqtt, amqp, http, peer",
    parse: listOf(oneOf([...PROTOCOLS, "peer"])),
    fallback: "",
    list: true,
  },
  memoryBudget: {
    placeholder: "size",
    description: "what `memory` topics may hold; a quarter of the memory unless given",
    parse: byteSize,
    fallback: `${Math.floor(memoryLimitBytes / 4 / 2 ** 20)}MiB`,
  },
  clientMemory: {
    placeholder: "size",
    description:
      "what all connections may hold of unfinished input and unsent output; an eighth of the memory unless given",
    parse: byteSize,
    fallback: `${Math.floor(memoryLimitBytes / 8 / 2 ** 20)}MiB`,
  },
  minFreeDisk: {
    placeholder: "size",
    description: "writes are refused while the disk has less free",
    parse: byteSize,
    fallback: "512MiB",
  },
  lagWarning: {
    placeholder: "time",
    description: "a group or queue that is this far behind gets an alert",
    parse: duration,
    fallback: "1m",
  },
  auditRetention: {
    placeholder: "days",
    description: "how long the audit log keeps an entry",
    parse: days,
    fallback: "90d",
  },
  defaultPartitions: {
    placeholder: "count",
    description: "for a topic that names no count",
    parse: integer(1, 10_000),
    fallback: "1",
  },
  apply: {
    placeholder: "file",
    description: "a YAML file of topics, queues, users and rules to have in place before the listeners open",
    parse: path,
  },
  mirror: {
    placeholder: "url",
    description: "keep a copy of the node in s3://BUCKET/PREFIX or file:///PATH",
    parse: address,
  },
  mirrorEndpoint: {
    placeholder: "url",
    description: "an S3-compatible service, in place of AWS",
    parse: address,
  },
  mirrorSync: {
    placeholder: "true|false",
    description: "acknowledge a write only when the mirror has it",
    parse: onOrOff,
    fallback: "false",
    isSwitch: true,
  },
  mirrorKeep: {
    placeholder: "time",
    description: "how long the mirror keeps a cut after the next, and with it what was deleted",
    parse: duration,
    fallback: "1m",
  },
  mirrorLease: {
    placeholder: "time",
    description: "a standby takes over when its primary has been silent for this long",
    parse: duration,
    fallback: "8s",
  },
  standby: {
    placeholder: "true|false",
    description: "follow the mirror of another node, and take over when that one fails",
    parse: onOrOff,
    fallback: "false",
    isSwitch: true,
  },
  coldCache: {
    placeholder: "size",
    description: "the memory for what is read from the mirror",
    parse: byteSize,
    fallback: "256MiB",
  },
  logLevel: {
    placeholder: "level",
    description: "trace, debug, info, warn, error, fatal or silent",
    parse: oneOf(["trace", "debug", "info", "warn", "error", "fatal", "silent"]),
    fallback: "info",
  },
  nodeId: { placeholder: "id", description: "this node's id", parse: integer(0, 2 ** 31 - 1), fallback: "1" },
  etcd: {
    placeholder: "urls",
    description: "join the cluster that this etcd coordinates; needs BRAIDMQ_CLUSTER_SECRET",
    parse: listOf(etcdUrl),
    list: true,
  },
  peerHost: {
    placeholder: "host",
    description: "the name that other nodes connect to (default: the advertised host)",
    parse: hostName,
    clusterOnly: true,
  },
  peerPort: {
    placeholder: "port",
    description: "for other nodes; 0 picks a free port",
    parse: port,
    fallback: "9093",
    clusterOnly: true,
  },
  peerCert: {
    placeholder: "file",
    description: "this node's certificate for other nodes, as PEM (default: --tls-cert)",
    parse: path,
    clusterOnly: true,
  },
  peerKey: {
    placeholder: "file",
    description: "the key of --peer-cert, as PEM",
    parse: path,
    clusterOnly: true,
  },
  peerCa: {
    placeholder: "file",
    description: "the authorities that sign other nodes' certificates, as PEM (default: --tls-ca)",
    parse: path,
    clusterOnly: true,
  },
  sessionTimeout: {
    placeholder: "time",
    description: "a node that is silent for this long counts as dead",
    parse: wholeSeconds,
    fallback: "2s",
    clusterOnly: true,
  },
  replicaLagLimit: {
    placeholder: "time",
    description: "a replica that lags for this long is no longer in sync",
    parse: duration,
    fallback: "10s",
    clusterOnly: true,
  },
  etcdPrefix: {
    placeholder: "prefix",
    description: "starts each of the cluster's keys, so that clusters can share an etcd",
    parse: keyPrefix,
    fallback: "/braidmq",
    clusterOnly: true,
  },
  etcdCa: {
    placeholder: "file",
    description: "the authority that signed etcd's certificate, as PEM",
    parse: path,
    clusterOnly: true,
  },
  etcdCert: {
    placeholder: "file",
    description: "this node's certificate for etcd, as PEM",
    parse: path,
    clusterOnly: true,
  },
  etcdKey: {
    placeholder: "file",
    description: "the key of --etcd-cert, as PEM",
    parse: path,
    clusterOnly: true,
  },
  etcdUser: {
    placeholder: "name",
    description: "logs in to etcd, with BRAIDMQ_ETCD_PASSWORD",
    parse: userName,
    clusterOnly: true,
  },
} as const satisfies Record<string, Setting<unknown>>;

export type SettingName = keyof typeof SETTINGS;

export type Settings = {
  readonly [Name in SettingName]:
    | ReturnType<(typeof SETTINGS)[Name]["parse"]>
    | ((typeof SETTINGS)[Name] extends { fallback: string } ? never : undefined);
};

export const settingEntries = Object.entries(SETTINGS) as [SettingName, Setting<unknown>][];

/** Only variables: a flag shows in the list of processes, and a file tends to be shared. */
export const SECRET_NAMES = ["adminPassword", "clusterSecret", "etcdPassword", "tlsKeyPassphrase"] as const;
export type Secrets = Readonly<Record<(typeof SECRET_NAMES)[number], string | undefined>>;

export function keyOf(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function variableOf(name: string): string {
  return `BRAIDMQ_${keyOf(name).replaceAll("-", "_").toUpperCase()}`;
}
