/** Three nodes and an etcd on this machine, for a first look. */
import { randomBytes } from "node:crypto";
import { join, resolve } from "node:path";
import { type LocalEtcd, startLocalEtcd } from "../../../engine/cluster/etcd/local-etcd";
import { messageOf } from "../../../engine/common/errors";
import { cannotStart, type Flags, type LoadedSettings, loadSettings } from "../../config/load";
import { refuseClientHurdles } from "../../config/transport";
import { duration } from "../../config/values";
import { nextStopSignal } from "../exit";
import { tlsNote } from "../serve";
import { makeTemporaryFolder } from "../temporary-folder";
import { type NodeProcess, startNodeProcess, whenReady } from "./node-process";
import { Supervisor } from "./supervisor";

const NODE_IDS = [1, 2, 3];
const MAX_PORT = 65_535;
/** These differ from node to node, or belong to the etcd that this command starts. */
const OWN_SETTINGS = ["etcd", "nodeId", "peerPort", "kafkaListener", "publicUrl"] as const;

const TLS_FILES = ["tlsCert", "tlsKey", "tlsCa"] as const;

const say = (line: string): void => void process.stdout.write(`${line}\n`);

function check({ settings, sources }: LoadedSettings): void {
  for (const name of OWN_SETTINGS) {
    if (sources[name]) cannotStart(`Remove ${sources[name]}: it cannot apply to three local nodes`);
  }
  for (const name of ["httpPort", "kafkaPort", "mqttPort", "amqpPort"] as const) {
    if (settings[name] + NODE_IDS.length - 1 > MAX_PORT) {
      cannotStart(`${sources[name]} is too high: the other nodes take the next two ports`);
    }
  }
}

function parseDelay(text: string): number {
  try {
    return duration(text);
  } catch (error) {
    return cannotStart(`--restart-after cannot be ${JSON.stringify(text)}: ${messageOf(error)}`);
  }
}

export async function cluster(flags: Flags, restartAfter: string): Promise<never> {
  const loaded = await loadSettings(flags, process.env);
  const { settings, sources, secrets } = loaded;
  check(loaded);
  refuseClientHurdles(loaded, ["http"], "this command");
  const delayMs = parseDelay(restartAfter);
  const stopping = new AbortController();
  const stopSignal = nextStopSignal().then(() => stopping.abort());
  const folder = sources.dataDir ? resolve(settings.dataDir) : makeTemporaryFolder("cluster");
  const secret = secrets.clusterSecret ?? randomBytes(32).toString("hex");
  const [etcds, nodes] = [new Supervisor(delayMs, say), new Supervisor(delayMs, say)];

  function startNode(id: number, etcdUrl: string): Promise<NodeProcess> {
    const portFrom = (base: number): number => base && base + id - 1;
    return nodes.run<NodeProcess>(`Node ${id}`, (signal, before) =>
      startNodeProcess({
        flags: {
          etcd: etcdUrl,
          nodeId: id,
          dataDir: join(folder, `node-${id}`),
          httpPort: before?.httpPort ?? portFrom(settings.httpPort),
          kafkaPort: before?.kafkaPort ?? portFrom(settings.kafkaPort),
          mqttPort: before?.mqttPort ?? portFrom(settings.mqttPort),
          amqpPort: before?.amqpPort ?? portFrom(settings.amqpPort),
          peerPort: 0,
          ...Object.fromEntries(
            TLS_FILES.filter((name) => settings[name]).map((name) => [name, settings[name]]),
          ),
          logLevel: sources.logLevel ? settings.logLevel : "warn",
        },
        secret,
        signal,
        onLog: (line) => say(`Node ${id}: ${line}`),
      }),
    );
  }

  async function start(): Promise<void> {
    const etcd = await etcds.run<LocalEtcd>("etcd", (_signal, before) =>
      startLocalEtcd({ dataDir: join(folder, "etcd"), port: before?.port, detached: true }),
    );
    const started = await Promise.all(NODE_IDS.map((id) => startNode(id, etcd.url)));
    for (const node of started) await whenReady(node, stopping.signal);
    const data = sources.dataDir ? folder : `${folder} (removed when this stops)`;
    say(banner(started, `${etcd.url}  pid ${etcd.pid}`, data, delayMs, secrets.adminPassword !== undefined));
  }

  try {
    await Promise.race([start(), stopSignal]);
    await stopSignal;
    say("Stopping");
  } finally {
    stopping.abort();
    await nodes.stop();
    await etcds.stop();
  }
  process.exit(0);
}

function banner(
  nodes: NodeProcess[],
  etcd: string,
  data: string,
  delayMs: number,
  hasAdmin: boolean,
): string {
  const [first, , last] = nodes as [NodeProcess, NodeProcess, NodeProcess];
  const rows = nodes.map(
    ({ httpUrl, kafkaAddress, mqttAddress, amqpAddress, pid }, index) =>
      `  Node ${index + 1}  Console ${httpUrl}  Kafka ${kafkaAddress}  MQTT ${mqttAddress}  AMQP ${amqpAddress}  pid ${pid}`,
  );
  return `
  A BraidMQ cluster is ready${tlsNote(first.tls)}

${rows.join("\n")}
  etcd    ${etcd}
  Data    ${data}

  To try a failover, make a topic, open ${first.httpUrl}/cluster and kill a node:

    curl ${hasAdmin ? "-u admin " : ""}${first.tls ? "--cacert ca.pem " : ""}${first.httpUrl}/api/v1/topics -H 'content-type: application/json' -d '{"name":"orders","partitions":3}'
    kill -9 ${last.pid}

  It starts again after ${delayMs / 1000} s and catches up. Ctrl-C stops everything.
`;
}
