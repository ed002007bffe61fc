import type { Claim, Identity } from "../access/types";
import { sumOf } from "../common/lists";
import { type Metrics, recordOf } from "../metrics/metrics";
import { type Family, formatFamily, trafficFamilies } from "../metrics/prometheus";
import { sumHistories, sumNodePoints, sumPoints } from "../metrics/sums";
import type { AmqpModel } from "../protocols/amqp/topology/model";
import type { GroupCoordinator } from "../protocols/kafka/groups/coordinator";
import type { OpenConnection } from "../protocols/socket/types";
import { ENGINE_NAMES } from "../storage/types";
import { PROTOCOLS, type Protocol } from "../topics/types";
import type { Broker, StorageStatus } from "../types";
import { alertsFor } from "./alerts";
import type { QueueSurvey } from "./amqp/survey";
import { type Certificates, certificateAlerts, certificateFamilies } from "./certificate-expiry";
import type { LagSampler } from "./consumers/lag-sampler";
import type { SpaceWatch } from "./disk/space";
import type { Inventories } from "./gate/inventory";
import { Sight } from "./gate/sight";
import type { Served } from "./gate/types";
import type { HealthCheck } from "./health";
import { liveNodesOf, NodeMethod } from "./live-nodes";
import { requireTopic } from "./messages/require";
import { lakeAlerts, mirrorAlerts } from "./mirror/alerts";
import { lakeFamilies, mirrorFamilies } from "./mirror/families";
import type { MqttFacts } from "./mqtt/facts";
import { mqttFamilies } from "./mqtt/figures";
import { groupFamilies, nodeFamilies } from "./node-families";
import type { Alert, EtcdFacts, MetricsRange, NodeAdmin, Overview } from "./types";

/** What the process knows of the node, and the broker does not. */
export interface NodeFacts {
  readonly version: string;
  readonly addresses: Overview["addresses"];
  readonly certificates?: Certificates;
  readonly anonymousListeners: readonly Protocol[];
  readonly needCertificate?: readonly Protocol[];
  readonly minFreeDiskBytes: number;
  readonly lagWarningMs: number;
  readonly etcd?: EtcdFacts | undefined;
  readonly groups: GroupCoordinator;
  readonly mqtt: MqttFacts;
  readonly amqp: AmqpModel;
  connectionCount(): number;
  connections(): readonly OpenConnection[];
}

interface Sources {
  readonly clusterAlerts: (identity: Identity) => Promise<Alert[]>;
  readonly clusterFamilies: () => Promise<Family[]>;
  readonly queues: QueueSurvey;
  readonly groupLags: LagSampler;
  readonly space: SpaceWatch;
  readonly inventories: Inventories;
}

const SEVERITIES: readonly Alert["severity"][] = ["critical", "warning", "info"];

/** `alerts` is undefined for a node that did not answer. A consumer's lag is not the fault of the node that sees it. */
function namedByNode(nodeId: number, alerts: Alert[] | undefined): Alert[] {
  const message = "It did not answer in time, so the figures leave it out.";
  return (alerts ?? [{ id: "silent", severity: "warning", message, topic: null }]).map((alert) =>
    alert.id.startsWith("lag:") && (alert.group ?? alert.queue) !== undefined
      ? alert
      : {
          ...alert,
          id: `node:${nodeId}:${alert.id}`,
          message: `Node ${nodeId}: ${alert.message}`,
        },
  );
}

function sumOverviews(own: Overview, all: Overview[]): Overview {
  return {
    ...own,
    connections: sumOf(all, (node) => node.connections),
    usedBytes: recordOf(ENGINE_NAMES, (engine) => sumOf(all, (node) => node.usedBytes[engine])),
    memoryBudgetBytes: sumOf(all, (node) => node.memoryBudgetBytes),
    diskFreeBytes: sumOf(all, (node) => node.diskFreeBytes),
    diskTotalBytes: sumOf(all, (node) => node.diskTotalBytes),
    // The time is this node's, so that it moves on with each of its seconds.
    traffic: { ...sumNodePoints(all.map((node) => node.traffic)), time: own.traffic.time },
  };
}

function familySeenBy(sight: Sight, family: Family): Family {
  const samples = family.samples.filter(({ labels: { topic, queue, vhost } = {} }) => {
    const name = topic ?? queue;
    return name === undefined || sight.has("topic", name, vhost);
  });
  return { ...family, samples };
}

export function createNodeAdmin(
  broker: Broker,
  metrics: Metrics,
  health: HealthCheck,
  facts: NodeFacts,
  { clusterAlerts, clusterFamilies, queues, groupLags, space, inventories }: Sources,
): Served<NodeAdmin> {
  const { topics, nodeId, cluster } = broker;
  const startedAt = Date.now();

  const overviewOf = (status: StorageStatus, sight: Sight): Overview => ({
    time: Date.now(),
    version: facts.version,
    nodeId,
    startedAt,
    addresses: facts.addresses,
    tls: facts.certificates?.has("clients") ?? false,
    needLogin: PROTOCOLS.filter((each) => !broker.access.admitsAnonymous(each)),
    needCertificate: [...(facts.needCertificate ?? [])],
    topics: topics.count,
    topicsByEngine: { ...topics.countByEngine },
    partitions: topics.partitionCount,
    connections: facts.connectionCount(),
    usedBytes: { ...status.usedBytes },
    memoryBudgetBytes: status.memoryBudgetBytes,
    diskFreeBytes: status.diskFreeBytes,
    diskTotalBytes: status.diskTotalBytes,
    traffic: metrics.latest(),
    alerts: [
      ...alertsFor({
        ...facts,
        anonymousListeners: facts.anonymousListeners.filter((each) => broker.access.admitsAnonymous(each)),
        hasUsers: broker.access.store.users.size > 0,
        status,
        heldBack: broker.topics.heldBack().filter((topic) => sight.hasTopic(topic)),
        topicOfFile: (file) => health.topicOfFile(file, status),
      }).filter(({ topic }) => topic === null || sight.has("topic", topic)),
      ...certificateAlerts(facts.certificates),
      ...space.alerts(),
      ...mirrorAlerts(broker.mirror.status(), Date.now()),
      ...lakeAlerts(
        broker.lake.status().filter(({ name }) => sight.has("topic", name)),
        Date.now(),
      ),
      ...queues.alertsFor(sight),
      ...groupLags.alertsFor(sight),
    ],
  });

  async function withCountsSeen(overview: Overview, sight: Sight): Promise<Overview> {
    const { topics, topicsByEngine, partitions } = (await inventories.of(sight)) ?? overview;
    return { ...overview, topics, topicsByEngine, partitions };
  }

  const overviews = new NodeMethod(broker, "node.overview", (claim: Claim | undefined) =>
    overviewOf(broker.storageStatus(), Sight.of(broker.access, claim)),
  );
  const histories = new NodeMethod(broker, "node.history", (range: MetricsRange) =>
    metrics.nodePoints(range),
  );
  const topicPoints = new NodeMethod(broker, "topics.traffic", (name: string) =>
    metrics.latestOf(requireTopic(topics, name)),
  );
  const topicHistories = new NodeMethod(
    broker,
    "topics.history",
    ({ name, range }: { name: string; range: MetricsRange }) =>
      metrics.histories.points(requireTopic(topics, name), range),
  );

  return {
    async overview(_, identity) {
      const sight = new Sight(identity);
      const asked = liveNodesOf(broker);
      const [answers, ofCluster] = await Promise.all([
        overviews.askAll(sight.claim),
        clusterAlerts(identity),
      ]);
      const own = answers.get(nodeId) as Overview;
      const alerts = cluster.isClustered
        ? [...ofCluster, ...asked.flatMap((id) => namedByNode(id, answers.get(id)?.alerts))]
        : own.alerts;
      alerts.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
      return withCountsSeen({ ...sumOverviews(own, [...answers.values()]), alerts }, sight);
    },

    nodeHistory: async ({ range, node }) =>
      sumHistories(range, await histories.askOneOrAll(node, range), sumNodePoints),

    async topicTraffic({ name }) {
      return { ...sumPoints([...(await topicPoints.askAll(name)).values()]), time: metrics.latest().time };
    },

    topicHistory: async (request) =>
      sumHistories(request.range, [...(await topicHistories.askAll(request)).values()], sumPoints),

    async prometheusText(_, identity) {
      const sight = new Sight(identity);
      const status = broker.storageStatus();
      return [
        ...nodeFamilies(await withCountsSeen(overviewOf(status, sight), sight), status),
        ...certificateFamilies(facts.certificates),
        ...groupFamilies(broker),
        ...(await clusterFamilies()),
        ...groupLags.familiesFor(sight),
        ...mirrorFamilies(broker.mirror.status()),
        ...lakeFamilies(broker.lake.status()),
        ...mqttFamilies(facts.mqtt),
        ...(await queues.metrics()),
        ...trafficFamilies(metrics),
      ]
        .map((family) => formatFamily(familySeenBy(sight, family)))
        .join("");
    },
  };
}
