import { BrokerError } from "../../../common/errors";
import { requireWithinLimit } from "../../../common/node-limits";
import { MAX_SHORT_STRING_BYTES } from "../wire/bytes";
import { DEFAULT_HOST } from "./built-in";
import { encodeEntry, type HostEntry, hostKey, newId, type QueueType } from "./entries";
import type { Janitor } from "./janitor";
import type { Topology } from "./topology";

export function planHost(name: string, defaultQueueType: QueueType): HostEntry {
  const sizeBytes = Buffer.byteLength(name);
  if (sizeBytes > 0 && sizeBytes <= MAX_SHORT_STRING_BYTES && !/[\p{Cc}\p{Cs}]|^\.\.?$/u.test(name))
    return { id: newId(), name, defaultQueueType };
  throw new BrokerError(
    "INVALID_ARGUMENT",
    `A virtual host's name has 1 to ${MAX_SHORT_STRING_BYTES} bytes and no control characters, and is not "." or ".."`,
  );
}

export function refuseDeletionOfDefault(host: HostEntry): void {
  if (host === DEFAULT_HOST) throw new BrokerError("OPERATION_REFUSED", 'The virtual host "/" always exists');
}

export class Hosts {
  constructor(
    private readonly topology: Topology,
    private readonly janitor: Janitor,
  ) {}

  async find(name: string): Promise<HostEntry | undefined> {
    await this.topology.whenCurrent();
    return this.topology.hostsByName.get(name);
  }

  /** Resolves with the host of that name, which may be an earlier one. */
  async declare(planned: HostEntry): Promise<HostEntry> {
    const key = hostKey(planned.name);
    for (;;) {
      const existing = await this.find(planned.name);
      if (existing) return existing;
      requireWithinLimit("virtual hosts", this.topology.hostsById.size + 1);
      const changes = [[key, encodeEntry(planned)] as const];
      if (await this.topology.table.write(changes, [[key, null]])) return planned;
    }
  }

  /** With its exchanges, queues and messages. Its connections are closed. */
  async delete(host: HostEntry): Promise<void> {
    refuseDeletionOfDefault(host);
    const { table, hostsById } = this.topology;
    const key = hostKey(host.name);
    if (hostsById.has(host.id)) await table.write([[key, null]], [[key, table.get(key) ?? null]]);
    await this.janitor.tidy();
  }
}
