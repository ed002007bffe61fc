/** The engine's thread: storage, the listeners, metrics and the admin interface. */

import { setTimeout as sleep } from "node:timers/promises";
import { createAdmin } from "../../engine/admin";
import { auditAttempts } from "../../engine/admin/accounts/audit";
import { type AdminCall, type Outcome, toOutcome } from "../../engine/admin/calls";
import { logIn, loginPolicyOf, UNKNOWN_POLICY } from "../../engine/admin/gate/logins";
import { serveAdmin } from "../../engine/admin/gate/serve";
import { openBroker } from "../../engine/broker";
import type { Logger } from "../../engine/common/logger";
import type { Repeater } from "../../engine/common/repeater";
import { HistoryFile } from "../../engine/metrics/history-file";
import { Metrics } from "../../engine/metrics/metrics";
import { timingSyncs } from "../../engine/metrics/sync-times";
import { type AmqpListener, startAmqpListener } from "../../engine/protocols/amqp/listener";
import { type KafkaListener, startKafkaListener } from "../../engine/protocols/kafka/listener";
import { type MqttListener, startMqttListener } from "../../engine/protocols/mqtt/listener";
import { clientMemory } from "../../engine/protocols/socket/client-memory";
import { type Pems, type TransportPolicies, Transports } from "../../engine/protocols/transport/certificate";
import type { Audience, Pem } from "../../engine/protocols/transport/types";
import { realDisk } from "../../engine/storage/files/disk";
import { PROTOCOLS } from "../../engine/topics/types";
import type { Broker } from "../../engine/types";
import { version } from "../../package.json";
import { Admission, hasUsers } from "../accounts/admission";
import { followResetRequests } from "../accounts/reset-request";
import { formatAddress, listenCauseOf, listenFailure } from "../address";
import type { ClusterPlan } from "../config/cluster";
import type { ListenerPlan } from "../config/listeners";
import type { MirrorPlan } from "../config/mirror";
import type { Settings } from "../config/settings";
import type { LoginEngine } from "../http/login-cache";
import { lakeEncoder } from "../lake/encoder-thread";
import { createLogger } from "../logger";
import type { StartingSetup } from "../setup/at-start";
import { serveThread } from "./bridge";
import { openThreadBucket } from "./thread-bucket";
import { type TunnelEntrance, type TunnelExit, tunnelExit } from "./tunnels";

export interface StoreOptions {
  readonly settings: Settings;
  readonly cluster: ClusterPlan["options"] | undefined;
  readonly mirror: MirrorPlan | undefined;
  readonly policies: TransportPolicies;
  readonly pems: Pems;
}

export interface EngineOptions extends StoreOptions {
  readonly listeners: ListenerPlan;
  readonly adminPassword: string | undefined;
  readonly httpPort: number;
  /** As a user would type it, which may be a proxy's. */
  readonly httpAddress: string;
}

export interface EnginePorts {
  readonly kafka: number;
  readonly mqtt: number;
  readonly amqp: number;
  readonly peer: number | undefined;
}

export interface EngineThread extends TunnelExit, LoginEngine {
  /** Resolves when the node has taken over, and its folder is ready to be served. */
  standBy(options: StoreOptions): Promise<Outcome<boolean>>;
  /** Opens the data ahead of `start`, to tell. */
  hasUsers(options: StoreOptions): Promise<Outcome<boolean>>;
  /** Resolves once the listeners serve. In a cluster, that waits for etcd. */
  start(options: EngineOptions): Promise<Outcome<EnginePorts>>;
  call: AdminCall;
  replaceCertificate(audience: Audience, pem: Pem): Promise<void>;
  unreadyReasons(): Promise<string[]>;
  /** The first step of a stop. The listeners go on answering, so that clients learn of the new leaders. */
  handOver(): Promise<void>;
  stop(): Promise<void>;
}

export interface EngineListener extends TunnelEntrance {
  onExpelled(reason: string): void;
  /** The node is to stop, so that its standby can take over. */
  onHandOver(reason: string): void;
  onAccessChanged(): void;
}

/** A Kafka client that is told of the new leader retries at once. One that is cut off first backs off. */
const REFERRAL_MS = 200;
const SHUTTING_DOWN = "The node is shutting down";
const LEASE_LAPSED = "The node cannot renew its lease in the mirror";
const STOPPED = { error: { code: "SHUTTING_DOWN", message: SHUTTING_DOWN } } as const;

interface Opened {
  readonly broker: Broker;
  readonly metrics: Metrics;
  readonly logger: Logger;
  readonly transports: Transports;
  readonly resets: Repeater;
  readonly setup: StartingSetup | undefined;
}

let running:
  | { call: AdminCall; broker: Broker; kafka: KafkaListener; mqtt: MqttListener; amqp: AmqpListener }
  | undefined;
let transports: Transports | undefined;
let opened: Opened | undefined;
let admission: Admission | undefined;
let history: HistoryFile | undefined;
let stopping = false;
let standing: { readonly stop: AbortController; readonly ended: Promise<unknown> } | undefined;

async function standBy({ settings, mirror }: StoreOptions): Promise<boolean> {
  const stop = new AbortController();
  const { dataDir, nodeId, logLevel } = settings;
  const options = {
    ...(mirror as MirrorPlan),
    dataDir,
    nodeId,
    logger: createLogger(logLevel),
    signal: stop.signal,
  };
  const tookOver = Promise.all([
    import("../../engine/mirror/standby/standby"),
    openThreadBucket(options),
  ]).then(([standby, bucket]) => standby.standBy(bucket, options));
  standing = { stop, ended: tookOver.catch(() => {}) };
  return tookOver;
}

async function open(options: StoreOptions): Promise<Opened> {
  const { settings, cluster, mirror } = options;
  const setup = settings.apply
    ? await (await import("../setup/at-start")).loadSetup(settings.apply)
    : undefined;
  const logger = createLogger(settings.logLevel);
  const metrics = new Metrics();
  clientMemory.limitBytes = settings.clientMemory;
  transports = new Transports(options.policies, options.pems);
  const broker = await openBroker({
    dataDir: settings.dataDir,
    nodeId: settings.nodeId,
    memoryBudgetBytes: settings.memoryBudget,
    minFreeDiskBytes: settings.minFreeDisk,
    defaultPartitions: settings.defaultPartitions,
    logger,
    traffic: metrics,
    disk: timingSyncs(realDisk, metrics.syncs),
    lake: { encode: lakeEncoder() },
    peerTls: transports.of("peer").tls,
    coldCacheBytes: settings.coldCache,
    openBucket: openThreadBucket,
    mirror: mirror && {
      ...mirror,
      onHandOver: (reason) => void main.onHandOver(reason),
      onFenced(reason) {
        logger.fatal({ reason }, "This node can no longer write its mirror");
        void main.onExpelled(reason);
      },
    },
    cluster: cluster && {
      ...cluster,
      onExpelled(reason) {
        logger.fatal({ reason }, "This node can no longer be part of the cluster");
        void main.onExpelled(reason);
      },
    },
  }).catch((error: unknown) => {
    const cause = listenCauseOf(error);
    throw cluster && cause
      ? listenFailure("peer", { host: cluster.bindHost, port: cluster.peer.port }, cause)
      : error;
  });
  broker.access.audit.keepFor(settings.auditRetention);
  const resets = await followResetRequests(broker, settings.dataDir, logger);
  opened = { broker, metrics, logger, transports, resets, setup };
  return opened;
}

async function start(options: EngineOptions): Promise<EnginePorts> {
  const { settings, listeners, cluster, httpPort, httpAddress } = options;
  const { broker, metrics, logger, transports, setup } = opened ?? (await open(options));
  admission = new Admission(broker, listeners, options.adminPassword);
  const makeAdmin = (): Promise<void> | undefined => admission?.makeAdmin(logger, main.onAccessChanged);
  if (!cluster) await makeAdmin();
  const model = await setup?.apply({ broker, metrics, logger }, options.adminPassword);
  const kafka = await startKafkaListener({
    ...listeners.kafka,
    transport: transports.of("kafka"),
    further: settings.kafkaListener,
    broker,
    logger,
    onFetched: (topic, engine, messages, bytes) =>
      metrics.onDelivered(topic, engine, "kafka", messages, bytes),
  }).catch(async (error: unknown) => {
    await broker.close();
    throw explainKafkaFailure(error, options);
  });
  const giveUp =
    (protocol: "mqtt" | "amqp", ...listening: { close(): Promise<void> }[]) =>
    async (error: unknown): Promise<never> => {
      for (const each of listening) await each.close();
      const cause = listenCauseOf(error);
      throw cause ? listenFailure(protocol, listeners[protocol], cause) : error;
    };
  const mqtt = await startMqttListener({
    ...listeners.mqtt,
    transport: transports.of("mqtt"),
    maxKeepAliveSeconds: settings.mqttMaxKeepAlive,
    broker,
    logger,
    traffic: metrics,
  }).catch(giveUp("mqtt", kafka, broker));
  const takesAnyLogin = listeners.anonymous.includes("amqp");
  const amqp = await startAmqpListener({
    ...listeners.amqp,
    transport: transports.of("amqp"),
    broker,
    logger,
    version,
    takesAnyLogin,
    model,
  }).catch(giveUp("amqp", mqtt, kafka, broker));
  metrics.start();
  history = new HistoryFile(metrics.shelves, {
    dataDir: settings.dataDir,
    logger,
    isDiskFull: () => broker.storageStatus().diskFull,
  });
  void history.loaded.then(() => metrics.histories.resume(broker.topics));
  broker.access.watch(() => void main.onAccessChanged());

  const admin = createAdmin(broker, metrics, {
    version,
    addresses: {
      kafka: formatAddress(listeners.kafka.advertisedHost, kafka.port),
      mqtt: formatAddress(listeners.mqtt.advertisedHost, mqtt.port),
      amqp: formatAddress(listeners.amqp.advertisedHost, amqp.port),
      http: httpAddress,
    },
    certificates: transports.certificates,
    anonymousListeners: listeners.anonymous,
    needCertificate: PROTOCOLS.filter((each) => options.policies[each].tls?.clientAuth === "required"),
    minFreeDiskBytes: settings.minFreeDisk,
    lagWarningMs: settings.lagWarning,
    etcd: cluster && { endpoints: [...cluster.etcd.endpoints], prefix: cluster.etcd.prefix },
    groups: kafka.services.groups,
    mqtt,
    amqp: amqp.model,
    connectionCount: () => kafka.connectionCount + mqtt.sockets.connections.size + amqp.connections.size,
    connections: () => [...kafka.connections(), ...mqtt.sockets.connections, ...amqp.connections],
  });
  running = {
    call: serveAdmin(admin, broker.access, auditAttempts(broker.access)),
    broker,
    kafka,
    mqtt,
    amqp,
  };
  await broker.cluster.advertise({
    ...kafka.addresses,
    mqtt: { host: listeners.mqtt.advertisedHost, port: mqtt.port },
    amqp: { host: listeners.amqp.advertisedHost, port: amqp.port },
    http: { host: listeners.http.advertisedHost, port: httpPort },
  });
  if (cluster) await makeAdmin();
  return {
    kafka: kafka.port,
    mqtt: mqtt.port,
    amqp: amqp.port,
    peer: cluster && broker.cluster.nodes.get(broker.nodeId)?.presence?.peer.port,
  };
}

function explainKafkaFailure(error: unknown, { settings, listeners }: EngineOptions): unknown {
  const cause = listenCauseOf(error);
  if (!cause) return error;
  const further = settings.kafkaListener.find(({ port }) => port === cause.port);
  return further
    ? listenFailure("kafka", { ...listeners.kafka, ...further }, cause, "--kafka-listener")
    : listenFailure("kafka", listeners.kafka, cause);
}

const main: EngineListener = serveThread<EngineListener>({
  ...tunnelExit(
    () => main,
    (stream) => (running ? running.mqtt.sockets.adopt(stream) : stream.destroy()),
  ),
  standBy: (options) => toOutcome(() => standBy(options)),
  hasUsers: (options) =>
    toOutcome(async () => {
      const { broker, setup } = await open(options);
      return setup?.hasUsers || hasUsers(broker, options.settings.allowAnonymous);
    }),
  start: (options) => toOutcome(() => start(options)),
  call: async (method, request, caller) => running?.call(method, request, caller) ?? STOPPED,
  loginPolicy: async () => (running ? loginPolicyOf(running.broker.access) : UNKNOWN_POLICY),
  logIn: async (credentials, address) => {
    const { access } = running?.broker ?? {};
    return access ? toOutcome(() => logIn(access, credentials, address)) : STOPPED;
  },
  replaceCertificate: async (audience, pem) => transports?.replace(audience, pem),
  unreadyReasons: async () =>
    running && !stopping
      ? [
          ...running.broker.cluster.unreadyReasons(),
          ...(admission?.unreadyReasons ?? []),
          ...(running.broker.mirror.hasLease ? [] : [LEASE_LAPSED]),
        ]
      : [SHUTTING_DOWN],
  async handOver() {
    stopping = true;
    running?.broker.mirror.beginStop();
    await running?.broker.cluster.handOver();
    if (running?.broker.cluster.isClustered && running.kafka.connectionCount > 0) await sleep(REFERRAL_MS);
  },
  async stop() {
    standing?.stop.abort();
    await standing?.ended;
    const { kafka, mqtt, amqp, broker } = running ?? {};
    running = undefined;
    void opened?.resets.stop();
    await Promise.all([mqtt?.close(), amqp?.close(), history?.close()]);
    await kafka?.close();
    await (broker ?? opened?.broker)?.close();
  },
} satisfies EngineThread);
