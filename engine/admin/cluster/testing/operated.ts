import { afterAll, beforeAll, expect, vi } from "vitest";
import { startEtcd, type TestEtcd } from "../../../testing/etcd";
import { send, valuesOf } from "../../../testing/messages";
import { openAdminCluster } from "../../testing/admins";

export const ALL = { limit: 1000 };
export const eventually = <Value>(check: () => Promise<Value>) =>
  vi.waitFor(check, { timeout: 30_000, interval: 50 });

export const refusal = (message: RegExp, code = "OPERATION_REFUSED") => ({
  code,
  message: expect.stringMatching(message),
});

/** Gives the file's tests one etcd, and each a way to open three nodes on it. */
export function clustersOnOneEtcd() {
  let etcd: TestEtcd;
  beforeAll(async () => {
    etcd = await startEtcd();
  });
  afterAll(() => etcd.stop());

  return async () => {
    const { cluster, on, onEach } = await openAdminCluster(etcd);
    const any = () => on(cluster.brokers[0].nodeId);
    const written = new Map<string, string[][]>();

    /** Adds a message to every partition of every topic. */
    async function write() {
      for (const [name, partitions] of written) {
        for (const [index, values] of partitions.entries()) {
          const value = `${name} ${index} ${values.length}`;
          await send((await cluster.leaderOf(name, index)).partition, value);
          values.push(value);
        }
      }
    }

    return {
      cluster,
      on,
      onEach,
      write,
      groupsOf: async (topic?: string) => (await any().listReplicaGroups({ topic, ...ALL })).items,

      /** Makes the topics, each with a message in every partition. */
      async create(topics: Record<string, object>) {
        for (const [name, fields] of Object.entries(topics)) {
          const { partitions } = await any().createTopic({ name, ...fields });
          written.set(
            name,
            partitions.map(() => []),
          );
        }
        await write();
      },

      async finish({ jobId }: { jobId: string | null }, admin = any()) {
        const done = { state: "done", groupsLeft: 0, bytesLeft: 0, blockers: [] };
        await eventually(async () => expect(await admin.getJob({ id: jobId })).toMatchObject(done));
      },

      /** Every topic still takes writes, and its leaders hold all that was ever written. */
      async expectIntact() {
        await cluster.whenWhole();
        await write();
        for (const [name, partitions] of written) {
          for (const [index, values] of partitions.entries())
            expect(await valuesOf((await cluster.leaderOf(name, index)).partition)).toEqual(values);
        }
      },
    };
  };
}

export const ON_EVERY_ENGINE = {
  orders: { partitions: 6, storage: "segment" },
  devices: { partitions: 3, storage: "kv" },
  scratch: { partitions: 2, storage: "memory" },
};
