/** A node through its starts and stops. */
import type { ReplicaGroup } from "../../replica-group";
import { findHandover } from "../../replication/succession";
import { Actor } from "./scheduler";
import { SimProcess } from "./sim-process";
import { Folder } from "./sim-storage";
import type { World } from "./world";

const JOIN_RETRY_MS = 300;
const HANDOVER_MS = 5_000;
const HANDOVER_POLL_MS = 20;

export class Machine {
  folder = new Folder();
  process: SimProcess | undefined;
  private wasMember = false;
  private isStarting = false;

  constructor(
    private readonly world: World,
    readonly nodeId: number,
  ) {}

  get isRemoved(): boolean {
    return this.wasMember && !this.world.etcd.nodes.has(this.nodeId);
  }

  /** A known folder takes over from its last process at once, and a new one waits for that one's lease. */
  start(): void {
    const { world, nodeId, folder } = this;
    const { etcd, scheduler } = world;
    if (this.process || this.isRemoved || this.isStarting) return;
    if (!etcd.answers(nodeId) || (folder.since === undefined && etcd.nodes.get(nodeId)?.presence)) {
      this.isStarting = true;
      scheduler.outside.after(JOIN_RETRY_MS, () => {
        this.isStarting = false;
        this.start();
      });
      return;
    }
    const actor = new Actor(scheduler);
    const presence = etcd.register(nodeId, folder.since, folder.hasDamage, actor);
    folder.since ??= presence.incarnation;
    this.wasMember = true;
    this.process = new SimProcess(world, nodeId, actor, folder, presence, () => this.crash());
    this.process.start();
  }

  crash({ isPowerCut = false } = {}): void {
    const { process, world } = this;
    if (!process) return;
    world.scheduler.trace(() => `n${this.nodeId} ${isPowerCut ? "loses power" : "ends"}`);
    this.process = undefined;
    process.actor.isAlive = false;
    process.storage.crash(isPowerCut);
    if (isPowerCut) this.folder.lastPowerCut = process.coordinator.incarnation;
    void process.coordinator.close();
    world.network.onProcessEnded(this.nodeId, isPowerCut);
  }

  wipe(): void {
    this.crash();
    this.world.scheduler.trace(() => `n${this.nodeId} loses its disk`);
    this.folder = new Folder();
  }

  /** As on SIGTERM. It never resolves if the process crashes meanwhile. */
  async stop(): Promise<void> {
    const { process, nodeId } = this;
    const { etcd, scheduler } = this.world;
    if (!process) return;
    const { coordinator, host, actor, storage } = process;
    const deadlineMs = scheduler.nowMs + HANDOVER_MS;
    const waiter = { label: "a graceful stop" };
    process.waiters.add(waiter);
    await coordinator.announce({ stopping: true }).catch(() => {});
    const canHandOver = ({ state }: ReplicaGroup): boolean =>
      state.leader === nodeId && findHandover(state, coordinator.nodes, "it is stopping") !== undefined;
    while (coordinator.reachable && scheduler.nowMs < deadlineMs && [...host.groups.all()].some(canHandOver))
      await actor.sleep(HANDOVER_POLL_MS);
    const closing = [host.groups.close(), coordinator.close()];
    if (etcd.hears(nodeId)) etcd.endPresence(nodeId);
    await Promise.all(closing);
    await host.appender.close();
    await Promise.allSettled(storage.files.map((file) => file.sync()));
    await actor.sleep(0);
    this.crash();
  }
}
