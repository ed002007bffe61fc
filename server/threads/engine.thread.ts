/** The engine's thread: what the main thread may ask of it, and the order in which it starts and stops. */

import { setTimeout as sleep } from "node:timers/promises";
import { createAdmin } from "../../engine/admin";
import { auditAttempts } from "../../engine/admin/accounts/audit";
import { type AdminCall, type Outcome, toOutcome } from "../../engine/admin/calls";
import { logIn, loginPolicyOf, UNKNOWN_POLICY } from "../../engine/admin/gate/logins";
import { serveAdmin } from "../../engine/admin/gate/serve";
import { HistoryFile } from "../../engine/metrics/history-file";
import { Transports } from "../../engine/protocols/transport/certificate";
import type { Audience, Pem } from "../../engine/protocols/transport/types";
import { PROTOCOLS } from "../../engine/topics/types";
import type { Broker } from "../../engine/types";
import { version } from "../../package.json";
import { Admission, hasUsers } from "../accounts/admission";
import { formatAddress } from "../address";
import type { ListenerPlan } from "../config/listeners";
import type { MirrorPlan } from "../config/mirror";
import type { LoginEngine } from "../http/login-cache";
import { createLogger } from "../logger";
import { openStore, type Store, type StoreEvents, type StoreOptions } from "../node/open-store";
import { type Protocols, startProtocols } from "../node/start-protocols";
import { serveThread } from "./bridge";
import { servingFlat } from "./flat-messages";
import { openThreadBucket } from "./thread-bucket";
import { type TunnelEntrance, type TunnelExit, tunnelExit } from "./tunnels";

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

export interface EngineListener extends TunnelEntrance, StoreEvents {
  onAccessChanged(): void;
}

/** A Kafka client that is told of the new leader retries at once. One that is cut off first backs off. */
const REFERRAL_MS = 200;
const SHUTTING_DOWN = "The node is shutting down";
const LEASE_LAPSED = "The node cannot renew its lease in the mirror";
const STOPPED = { error: { code: "SHUTTING_DOWN", message: SHUTTING_DOWN } } as const;

let running: (Protocols & { call: AdminCall; broker: Broker }) | undefined;
let transports: Transports | undefined;
let opened: Store | undefined;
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

async function open(options: StoreOptions): Promise<Store> {
  // Before the broker opens, which may wait long for etcd, so that no renewed certificate is missed.
  transports = new Transports(options.policies, options.pems);
  opened = await openStore(options, transports, main);
  return opened;
}

async function start(options: EngineOptions): Promise<EnginePorts> {
  const { settings, listeners, cluster, httpPort, httpAddress } = options;
  const store = opened ?? (await open(options));
  const { broker, metrics, logger, transports, setup } = store;
  admission = new Admission(broker, listeners, options.adminPassword);
  const makeAdmin = (): Promise<void> | undefined => admission?.makeAdmin(logger, main.onAccessChanged);
  if (!cluster) await makeAdmin();
  const model = await setup?.apply({ broker, metrics, logger }, options.adminPassword);

  const protocols = await startProtocols(store, settings, listeners, model);
  const { kafka, mqtt, amqp } = protocols;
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
  running = { ...protocols, broker, call: serveAdmin(admin, broker, auditAttempts(broker.access)) };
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
  call: servingFlat(async (method, request, caller) => running?.call(method, request, caller) ?? STOPPED),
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
