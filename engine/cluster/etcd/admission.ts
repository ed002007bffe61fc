/** Whether a data folder may become a node of the cluster that etcd holds. No I/O. */
import { BrokerError } from "../../common/errors";
import type { JoinRequest, NodeRecord } from "../coordinator";
import type { Presence } from "../group-state";
import {
  type ClusterRecord,
  type Counters,
  FORMAT,
  lostWrites,
  type MemberRecord,
  type Versioned,
} from "./layout";

/** As `membership.revision`: the folder has an id, but has not yet run as a member. etcd may or may not know it. */
export const UNCONFIRMED = 0;

/** What etcd holds that concerns one node, at one revision. */
export interface Standing {
  readonly revision: number;
  readonly cluster: Versioned<ClusterRecord> | undefined;
  readonly counters: Versioned<Counters> | undefined;
  readonly member: Versioned<MemberRecord> | undefined;
  readonly presence: Versioned<Presence> | undefined;
}

export type Admission =
  | "found"
  | "awaitFounder"
  /** With nothing that the cluster counts on: a new node, or a wiped one. */
  | "newFolder"
  /** The member's folder as it was before its last start: a restored backup. */
  | "staleFolder"
  | "sameFolder";

export const refusal = (message: string): BrokerError => new BrokerError("CANNOT_START", message);

/** Throws CANNOT_START for a folder that may not. */
export function admit(
  folder: Pick<JoinRequest, "nodeId" | "stored" | "hasTopics">,
  standing: Standing,
): Admission {
  const { nodeId, stored, hasTopics } = folder;
  const cluster = standing.cluster?.value;
  const member = standing.member?.value;
  if (cluster && cluster.format !== FORMAT) {
    throw refusal(`The cluster in etcd has format ${cluster.format}, and this version reads only ${FORMAT}`);
  }
  if (stored?.membership && stored.membership.revision !== UNCONFIRMED) {
    checkMember(stored as Required<NodeRecord>, standing);
  }
  if (!cluster) return "found";
  if (cluster.founder) {
    return cluster.founder.nodeId === nodeId && cluster.id === stored?.clusterId ? "found" : "awaitFounder";
  }
  if (member && member.folderId === stored?.membership?.folderId) {
    return stored.epoch < member.incarnation ? "staleFolder" : "sameFolder";
  }
  if (!hasTopics) return "newFolder";
  throw refusal(
    `The data folder holds topics of its own, and cluster ${cluster.id} exists already. To keep the topics, ` +
      "start this node first, under an unused etcd prefix, and then the others. To join, empty the folder",
  );
}

function checkMember(
  { clusterId, nodeId, epoch, membership }: Required<NodeRecord>,
  standing: Standing,
): void {
  const { revision, cluster, counters, member } = standing;
  if (!cluster)
    throw refusal(lostWrites(`the data folder belongs to cluster ${clusterId}, and it holds none`));
  if (cluster.value.id !== clusterId) {
    throw refusal(
      `The data folder belongs to cluster ${clusterId}, but etcd holds cluster ${cluster.value.id}. ` +
        "Check the etcd URLs and prefix, or empty the folder to join this cluster",
    );
  }
  if (revision < membership.revision) {
    throw refusal(lostWrites(`it is at revision ${revision}, and was at ${membership.revision}`));
  }
  if (cluster.value.founder || (counters?.value.incarnation ?? 0) < epoch) {
    throw refusal(lostWrites("it does not know of this node's last start"));
  }
  if (!member) {
    throw refusal(`Node ${nodeId} was removed from the cluster. To add it again, empty its data folder`);
  }
  if (member.value.folderId !== membership.folderId) {
    throw refusal(
      `Node ${nodeId} has run on another data folder since it used this one. Use that folder, or empty this one`,
    );
  }
}
