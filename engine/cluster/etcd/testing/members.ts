import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { startEtcd, type TestEtcd, type TestEtcdOptions } from "../../../testing/etcd";
import { recordingLogger } from "../../../testing/log";
import type { JoinRequest, NodeRecord, SharedCoordinator } from "../../coordinator";
import type { GroupState } from "../../group-state";
import type { EtcdOptions } from "../../types";
import { joinCluster } from "../join";
import { Store } from "../store";

/** A node's data folder, as far as joining goes. */
export interface Folder {
  stored?: NodeRecord | undefined;
  hasTopics?: boolean;
  highestIdSeen?: number;
}

export const groupOf = (id: number, leaderEpoch = 1): GroupState => ({
  id,
  version: 0,
  leader: 1,
  leaderEpoch,
  replicas: [1],
  isr: [1],
  eligible: [],
  incarnations: { 1: 1 },
  wanted: 0,
  events: [],
});

export const create = (node: SharedCoordinator, id: number) =>
  node.writeGroup({ id, version: 0, state: groupOf(id) });

export const soon = <Value>(read: () => Value) => expect.poll(read, { interval: 10 });

export const refusedWith = (pattern: RegExp) => ({
  code: "CANNOT_START",
  message: expect.stringMatching(pattern),
});

/** One etcd for all tests of a file. */
export function sharedEtcd(): () => TestEtcd {
  let etcd: TestEtcd;
  beforeAll(async () => {
    etcd = await startEtcd();
  });
  afterAll(() => etcd.stop());
  return () => etcd;
}

export async function ownEtcd(options?: TestEtcdOptions) {
  const etcd = await startEtcd(options);
  onTestFinished(() => etcd.stop());
  return etcd;
}

/** A cluster under a prefix of its own. Its leases are long, so that none lapses on a loaded machine. */
export function clusterOn(etcd: TestEtcd, overrides: Partial<EtcdOptions> = {}) {
  const options = etcd.options({ prefix: `/braidmq/${randomUUID()}`, leaseSeconds: 30, ...overrides });
  const store = new Store(options);
  onTestFinished(() => store.gateway.close());
  const logger = recordingLogger();
  const expulsions: string[] = [];

  async function join(nodeId: number, folder: Folder = {}, more: Partial<JoinRequest & EtcdOptions> = {}) {
    const request: JoinRequest = {
      nodeId,
      stored: folder.stored,
      hasTopics: folder.hasTopics ?? false,
      highestIdSeen: folder.highestIdSeen ?? 0,
      presence: { peer: { host: "127.0.0.1", port: 9000 + nodeId }, damaged: false },
      async save(record) {
        folder.stored = record;
      },
      found: async (incarnation) => [groupOf(1, incarnation)],
      onExpelled: (reason) => expulsions.push(reason),
      ...more,
    };
    const coordinator = await joinCluster({ ...options, ...more }, request, logger);
    onTestFinished(() => coordinator.close());
    return coordinator;
  }

  /** Leaves the folder of a member that has stopped. */
  async function visit(nodeId: number, folder: Folder = {}) {
    await (await join(nodeId, folder)).close();
    return folder;
  }

  return { options, store, log: logger.lines, expulsions, join, visit };
}

export const portOf = ({ url }: { url: string }) => Number(new URL(url).port);
