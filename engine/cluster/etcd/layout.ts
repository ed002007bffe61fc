/**
 * What a cluster keeps under its prefix. Values are JSON, and `cluster.format` is the version of them all.
 *
 *   cluster       ClusterRecord
 *   counters      Counters
 *   nodes/ID      MemberRecord
 *   presence/ID   Presence, under the lease of the node's process
 *   groups/ID     GroupState without `version`, which is the key's mod revision
 *
 * Nothing is written while nothing changes. Other keys are ignored.
 */
import { BrokerError } from "../../common/errors";
import type { GroupState, NodeStatus } from "../group-state";
import type { Entry, Operation } from "./store";

export const FORMAT = 1;

export interface ClusterRecord {
  readonly format: number;
  readonly id: string;
  /** Until the first groups are stored. No other node may join meanwhile. */
  readonly founder?: { readonly nodeId: number; readonly hasTopics: boolean };
}

export interface Counters {
  /** The last that was given out. */
  readonly incarnation: number;
  readonly nextId: number;
}

export interface MemberRecord {
  readonly status: NodeStatus;
  readonly folderId: string;
  readonly since: number;
  /** The last to register. The node's folder had stored it by then. */
  readonly incarnation: number;
}

export interface Versioned<Value> {
  readonly value: Value;
  readonly revision: number;
}

export const CLUSTER_KEY = "cluster";
export const COUNTERS_KEY = "counters";
export const PRESENCE_FOLDER = "presence/";
export const FOLDERS = ["nodes/", PRESENCE_FOLDER, "groups/"];
export const memberKey = (nodeId: number): string => `nodes/${nodeId}`;
export const presenceKey = (nodeId: number): string => `presence/${nodeId}`;
export const groupKey = (groupId: number): string => `groups/${groupId}`;

export function parseKey(key: string): { readonly folder: string; readonly id: number } | undefined {
  const [, folder, id] = /^(nodes|presence|groups)\/(\d+)$/.exec(key) ?? [];
  return folder ? { folder, id: Number(id) } : undefined;
}

export function parseEntry<Value>(entry: Entry | undefined): Versioned<Value> | undefined {
  if (entry?.value === undefined) return undefined;
  try {
    return { value: JSON.parse(entry.value), revision: entry.revision };
  } catch (cause) {
    throw new BrokerError(
      "CANNOT_START",
      `The value of "${entry.key}" under the prefix in etcd is not JSON`,
      { cause },
    );
  }
}

export const put = <Value>(key: string, value: Value): Extract<Operation, { put: string }> => ({
  put: key,
  value: JSON.stringify(value),
});

export const putGroup = (id: number, { version: _, ...state }: GroupState): Operation =>
  put(groupKey(id), state);

export const lostWrites = (evidence: string): string =>
  `etcd has lost writes of this cluster, or is not its etcd: ${evidence}. ` +
  "Check the etcd URLs and prefix, or bring back etcd's latest data. An older backup is not safe to run on; " +
  '"braidmq detach" starts a new cluster from one folder';
