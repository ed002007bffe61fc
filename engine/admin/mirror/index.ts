import { sumOf } from "../../common/lists";
import { topicPrefixOf } from "../../mirror/lake/keys";
import { mergeStatuses } from "../../mirror/lake/status";
import type { LakeTopicStatus } from "../../mirror/lake/types";
import type { Broker } from "../../types";
import { Sight } from "../gate/sight";
import type { Served } from "../gate/types";
import { liveNodesOf, NodeMethod } from "../live-nodes";
import type { LakeTopicView, MirrorAdmin, MirrorView, NodeMirrorView } from "./types";

function nodeMirrorViewOf(broker: Broker): NodeMirrorView {
  const status = broker.mirror.status();
  const { mode, storedBytes, objectCount, uploadedBytes, coldBytes, arrivingBytes } = status;
  const isWriting = mode === "async" || mode === "sync";
  const { kv, segment } = broker.storageStatus().usedBytes;
  return {
    id: broker.nodeId,
    mode,
    url: status.url ?? null,
    lagBytes: isWriting ? status.lagBytes : null,
    lagMs: isWriting ? status.lagMs : null,
    manifest: status.manifest ?? null,
    storedBytes,
    objectCount,
    uploadedBytes,
    failure: status.failure ?? null,
    localBytes: kv + segment,
    coldBytes,
    arrivingBytes,
    damagedObjects: [...status.damagedObjects],
    standbys: status.standbys.map((standby) => ({ ...standby, failure: standby.failure ?? null })),
    leaseLapsed: status.leaseLapsed,
  };
}

function lakeViewOf(name: string, shares: readonly LakeTopicStatus[]): LakeTopicView {
  const { lagMs, failure = null, missed = null, written } = mergeStatuses(name, shares);
  const { files: writtenFiles, rows: writtenRows, bytes: writtenBytes } = written;
  const prefix = topicPrefixOf(name);
  return { name, prefix, lagMs, failure, missed, writtenFiles, writtenRows, writtenBytes };
}

function totalOf(
  { id: _, ...own }: NodeMirrorView,
  nodes: NodeMirrorView[],
  silentNodes: number[],
): Omit<MirrorView, "time" | "lake"> {
  const isKnown = silentNodes.length === 0 && nodes.every(({ lagBytes }) => lagBytes !== null);
  const failures = nodes.flatMap(({ failure }) => failure ?? []);
  return {
    ...own,
    lagBytes: isKnown ? sumOf(nodes, (node) => node.lagBytes ?? 0) : null,
    lagMs: isKnown ? Math.max(...nodes.map((node) => node.lagMs ?? 0)) : null,
    storedBytes: sumOf(nodes, (node) => node.storedBytes),
    objectCount: sumOf(nodes, (node) => node.objectCount),
    uploadedBytes: sumOf(nodes, (node) => node.uploadedBytes),
    failure: failures.sort((a, b) => a.since - b.since)[0] ?? null,
    localBytes: sumOf(nodes, (node) => node.localBytes),
    coldBytes: sumOf(nodes, (node) => node.coldBytes),
    arrivingBytes: sumOf(nodes, (node) => node.arrivingBytes),
    damagedObjects: nodes.flatMap((node) => node.damagedObjects),
    standbys: nodes.flatMap((node) => node.standbys),
    leaseLapsed: nodes.some((node) => node.leaseLapsed),
    nodes,
    silentNodes,
  };
}

export function createMirrorAdmin(broker: Broker): Served<MirrorAdmin> {
  const reports = new NodeMethod(broker, "mirror.status", (names: string[]) => {
    const wanted = new Set(names);
    return {
      node: nodeMirrorViewOf(broker),
      lake: broker.lake.status().filter(({ name }) => wanted.has(name)),
    };
  });

  return {
    async getMirror({ limit, cursor = "" }, identity) {
      const sight = new Sight(identity);
      const following = [...broker.topics.lakeTopics]
        .filter((topic) => topic.name > cursor && sight.hasTopic(topic))
        .map(({ name }) => name)
        .sort();
      const names = following.slice(0, limit);
      const asked = liveNodesOf(broker);
      const answers = await reports.askAll(names);
      const nodes = [...answers.values()].map(({ node }) => node);
      const shares = [...answers.values()].flatMap(({ lake }) => lake);
      const own = answers.get(broker.nodeId)?.node as NodeMirrorView;
      const silentNodes = asked.filter((id) => !answers.has(id));
      const items = names.map((name) =>
        lakeViewOf(
          name,
          shares.filter((share) => share.name === name),
        ),
      );
      const nextCursor = following.length > limit ? (names.at(-1) as string) : null;
      return { ...totalOf(own, nodes, silentNodes), time: Date.now(), lake: { items, nextCursor } };
    },
  };
}
