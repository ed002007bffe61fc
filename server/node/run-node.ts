/** Makes this process a node, until a signal stops it. `serve` and `startBroker` both end up here. */
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type pino from "pino";
import { fromOutcome } from "../../engine/admin/calls";
import { BrokerError } from "../../engine/common/errors";
import { PROTOCOLS } from "../../engine/topics/types";
import { formatAddress } from "../address";
import { exitWith, nextStopSignal } from "../commands/exit";
import { makeTemporaryFolder } from "../commands/temporary-folder";
import { planCluster } from "../config/cluster";
import { type ListenerPlan, needingUsers, planListeners } from "../config/listeners";
import { cannotStart, type LoadedSettings } from "../config/load";
import { planMirror } from "../config/mirror";
import { planTransport, refuseClientHurdles } from "../config/transport";
import { lazyApi } from "../http/api";
import { clientAddresses } from "../http/client-address";
import { createGuard } from "../http/guard";
import { type Application, HttpListener } from "../http/listener";
import { LoginCache } from "../http/login-cache";
import { behindLogin } from "../http/login-wall";
import { MqttDoor } from "../http/mqtt-door";
import { loadedAtFirstRequest, loadNext } from "../http/next";
import { createLogger } from "../logger";
import { installRuntime } from "../runtime";
import { startThread } from "../threads/bridge";
import type { DemoThread } from "../threads/demo.thread";
import type { EngineListener, EngineThread } from "../threads/engine.thread";
import { callingFlat } from "../threads/flat-messages";
import { yieldCoresToEngine } from "../threads/priority";
import { loadCertificates } from "../tls/node-certificates";
import type { Addresses } from "./addresses";
import type { StoreOptions } from "./open-store";

/** Next loads once Kafka serves, or beside the engine if its recovery takes longer than this. */
const ENGINE_HEAD_START_MS = 400;
const STOP_LIMIT_MS = 25_000;

export interface NodeMode {
  readonly demo: boolean;
  /** Compiles the console on demand. */
  readonly dev: boolean;
  /** Leaves Next unloaded until the first request for a page. */
  readonly lazyConsole?: boolean;
  /** Stops the node as a signal does, and gives the reason for the log. */
  readonly stopRequest?: Promise<string>;
  onReady(addresses: Addresses, logger: pino.Logger): void;
}

function makeDemoFolder({ sources }: LoadedSettings): string {
  if (sources.dataDir) cannotStart(`Remove ${sources.dataDir}: --demo uses a temporary folder`);
  return makeTemporaryFolder("demo");
}

/** Only the data says whether there are users, so no port opens before it is recovered. */
async function planByUsers(
  engine: EngineThread,
  store: StoreOptions,
  stopSignal: Promise<string>,
): Promise<ListenerPlan> {
  const answer = await Promise.race([engine.hasUsers(store), stopSignal]);
  if (typeof answer === "string") process.exit(0);
  const hasUsers = fromOutcome(answer);
  try {
    return planListeners(store.settings, hasUsers);
  } catch (error) {
    await engine.stop();
    throw error;
  }
}

export async function runNode(loaded: LoadedSettings, mode: NodeMode): Promise<never> {
  const { adminPassword } = loaded.secrets;
  const planWithUsers = planListeners(loaded.settings, true);
  if (mode.demo && loaded.sources.etcd)
    cannotStart(`Remove ${loaded.sources.etcd}: --demo runs a single node`);
  if (mode.demo && loaded.sources.mirror)
    cannotStart(`Remove ${loaded.sources.mirror}: --demo uses a temporary folder`);
  const cluster = planCluster(loaded);
  const mirror = planMirror(loaded);
  const transport = planTransport(loaded);
  if (
    mode.demo &&
    adminPassword &&
    !PROTOCOLS.every((each) => loaded.settings.allowAnonymous.includes(each))
  ) {
    cannotStart(
      "The demo's clients have no login. Unset BRAIDMQ_ADMIN_PASSWORD, or add --allow-anonymous kafka,mqtt,amqp,http",
    );
  }
  if (mode.demo) refuseClientHurdles(loaded, PROTOCOLS, "the demo's clients");
  let certificates = await loadCertificates(transport);
  const tls = transport.files.clients !== undefined;
  let onHandOver: EngineListener["onHandOver"];
  const handOverRequest = new Promise<string>((resolve) => {
    onHandOver = resolve;
  });
  const engine = startThread<EngineThread>("engine", exitWith, {
    onHandOver: (reason) => onHandOver(reason),
    onExpelled: (reason) => exitWith(new BrokerError("SHUTTING_DOWN", reason)),
    onAccessChanged: (): void => logins.forget(),
    answerTunnel: (id, bytes): Promise<void> => mqttDoor.answerTunnel(id, bytes),
  } satisfies EngineListener);
  const logins = new LoginCache(engine);
  const addressOf = clientAddresses(loaded.settings.trustedProxies);
  const signal = nextStopSignal({ reloads: tls || transport.files.peers !== undefined });
  const stopSignal = Promise.race([signal, handOverRequest, mode.stopRequest ?? signal]);
  const dataDir = mode.demo ? makeDemoFolder(loaded) : resolve(loaded.settings.dataDir);
  const settings = { ...loaded.settings, dataDir };
  const store = {
    settings,
    cluster: cluster?.options,
    mirror,
    policies: transport.policies,
    pems: certificates.pems,
  };
  const standby = settings.standby && (await import("./stand-by"));
  if (standby && !standby.hasTakenOver(dataDir)) {
    settings.httpPort = await standby.standBy(engine, store, planWithUsers.http, certificates, stopSignal);
    // They may have been renewed since the start.
    certificates = await loadCertificates(transport);
    store.pems = certificates.pems;
  }
  const listeners =
    adminPassword !== undefined || needingUsers(settings).length === 0
      ? planListeners(settings, true)
      : await planByUsers(engine, store, stopSignal);
  const mqttDoor = new MqttDoor(engine, listeners.mqtt, addressOf, transport.policies.mqtt.tls?.clientAuth);

  const guard = createGuard(settings, listeners.http.advertisedHost, () => logins.policy());
  const logger = createLogger(settings.logLevel);
  const http = await HttpListener.open(listeners.http, guard, mqttDoor, {
    transport: certificates.transports.of("http"),
    logger,
  });
  const scheme = tls ? "https" : "http";
  const httpUrl =
    settings.publicUrl ?? `${scheme}://${formatAddress(listeners.http.advertisedHost, http.port)}`;
  const engineStarted = engine
    .start({
      ...store,
      listeners,
      adminPassword,
      httpPort: http.port,
      httpAddress: new URL(httpUrl).host,
    })
    .then(fromOutcome);
  certificates.follow(engine.replaceCertificate, logger, http.draining);
  installRuntime({
    call: callingFlat(engine.call),
    logIn: engine.logIn,
    unreadyReasons: engine.unreadyReasons,
    logger,
    draining: http.draining,
  });

  let demo: DemoThread | undefined;
  const start = async (): Promise<void> => {
    const load = (): Promise<Application> =>
      loadNext({ host: listeners.http.host, port: http.port, dev: mode.dev, logger });
    const nextLoaded = mode.lazyConsole
      ? loadedAtFirstRequest(() => load().catch(exitWith))
      : Promise.race([engineStarted, sleep(ENGINE_HEAD_START_MS)]).then(load);
    const [ports, pages] = await Promise.all([engineStarted, nextLoaded]);
    if (http.draining.aborted) return;
    yieldCoresToEngine();
    http.serve(
      behindLogin(pages, lazyApi(logger), {
        logins,
        addressOf,
        publicUrl: settings.publicUrl,
        dev: mode.dev,
      }),
    );

    if (mode.demo) demo = startThread<DemoThread>("demo", exitWith);
    await demo?.start({
      httpUrl: `${scheme}://${formatAddress(listeners.http.localHost, http.port)}`,
      kafka: { host: listeners.kafka.localHost, port: ports.kafka, tls },
      mqtt: { host: listeners.mqtt.localHost, port: ports.mqtt, tls },
      amqp: { host: listeners.amqp.localHost, port: ports.amqp, tls },
      logLevel: settings.logLevel,
    });

    for (const warning of [...listeners.warnings, ...transport.warnings, ...(cluster?.warnings ?? [])])
      logger.warn(warning);
    for (const variable of loaded.unknownVariables)
      logger.warn({ variable }, "This variable names no setting");
    const kafkaAddress = formatAddress(listeners.kafka.advertisedHost, ports.kafka);
    const mqttAddress = formatAddress(listeners.mqtt.advertisedHost, ports.mqtt);
    const amqpAddress = formatAddress(listeners.amqp.advertisedHost, ports.amqp);
    const peerAddress = cluster && formatAddress(cluster.options.peer.host, ports.peer as number);
    const addresses: Addresses = {
      httpUrl,
      httpPort: http.port,
      kafkaAddress,
      mqttAddress,
      amqpAddress,
      peerAddress,
      tls,
      peerTls: cluster && transport.files.peers !== undefined,
      dataDir,
    };
    mode.onReady(addresses, logger);
  };

  // Recovery and the wait for etcd are safe to cut short, so a signal need not wait for them.
  await Promise.race([start(), stopSignal]);
  logger.info({ signal: await stopSignal }, "Stopping");
  setTimeout(
    () => exitWith(new BrokerError("SHUTTING_DOWN", "Gave up waiting for a clean stop")),
    STOP_LIMIT_MS,
  );
  await demo?.stop();
  await engine.handOver();
  await http.drain();
  await engine.stop();
  logger.info("Stopped");
  process.exit(0);
}
