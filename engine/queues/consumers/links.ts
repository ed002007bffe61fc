/** Ties consumers to their queues' homes, here or elsewhere, and finds the ties that only one end still has. */
import { BrokerError, shuttingDown } from "../../common/errors";
import { rideOutFailover } from "../../topics/routing/failover";
import { termOf } from "../../topics/routing/leader-method";
import type { QueueContext } from "../context";
import { type Definition, queueGone } from "../definitions";
import { asPassing, type HomeCall, type Homes } from "../home/homes";
import type { HomeShard } from "../home/shard";
import type { Attach } from "./handle";
import type { AttachRequest, LinkRequest, ToConsumer, ToHome } from "./letters";
import type { Link, LinkEnd } from "./link";
import { Mail } from "./mail";
import { ConsumerProxy } from "./proxy";
import { RemoteLink } from "./remote-link";

const AUDIT_TIMEOUT_MS = 2_000;

interface Attached {
  readonly nodeId: number;
  readonly term: string;
}

export class Links {
  isClosed = false;
  private readonly proxies = new Map<string, ConsumerProxy>();
  private readonly remotes = new Map<string, { link: RemoteLink; queue: Definition }>();
  private readonly toConsumers: Mail<ToConsumer>;
  private readonly toHomes: Mail<ToHome>;
  private readonly attachAtHome: HomeCall<AttachRequest, Attached>;
  private linkCount = 0;

  constructor(
    private readonly context: QueueContext,
    private readonly homes: Homes,
  ) {
    const { cluster } = context;
    this.toConsumers = new Mail(cluster, "queue.deliver", (each) =>
      this.remotes.get(each.link)?.link.onLetter(each),
    );
    this.toHomes = new Mail(cluster, "queue.settle", (each) => this.proxies.get(each.link)?.onLetter(each));
    this.attachAtHome = homes.method("queue.attach", (shard, queue, request) =>
      this.addProxy(shard, queue, request),
    );
    cluster.serve("queue.link", (request: LinkRequest) => {
      const proxy = this.proxies.get(request.link);
      if (!proxy) throw new BrokerError("NOT_LEADER", "The queue has left this node");
      return proxy.perform(request);
    });
    cluster.serve("queue.lostProxies", (ids: string[]) => ids.filter((id) => !this.proxies.has(id)));
    cluster.serve("queue.lostLinks", (ids: string[]) => ids.filter((id) => !this.remotes.has(id)));
  }

  attachTo(queue: Definition): Attach {
    let replaces: string[] = [];
    return (options, end) =>
      rideOutFailover(this.context.cluster.failoverMs, async () => {
        if (this.isClosed) throw shuttingDown();
        if (queue.deleted) throw queueGone(queue);
        const { own } = this.context.processes;
        if (this.homes.partitionOf(queue).role === "leader") {
          const shard = await this.homes.loadedShardOf(queue).catch(asPassing);
          const subscription = await shard
            .queueOf(queue)
            .subscribe(options, own.nodeId, end)
            .catch(asPassing);
          return subscription.isCancelled ? lostAtOnce() : subscription;
        }
        const link = `${own.incarnation}:${++this.linkCount}`;
        const request = { link, replaces, process: own, options };
        replaces = [link, ...replaces.slice(0, 8)];
        return this.attachRemotely(queue, request, end);
      });
  }

  /** A home that has died says nothing, nor does a consumer's node. */
  review(): void {
    for (const { link, queue } of this.remotes.values()) {
      if (queue.deleted) link.lose(queueGone(queue));
      else if (link.term && isBehind(link.term, termOf(this.homes.partitionOf(queue)))) link.lose(undefined);
    }
    for (const proxy of this.proxies.values())
      if (!this.context.processes.isAlive(proxy.process)) proxy.drop();
  }

  /** Asks each node which of the links to it it still has, since a notice of their end can be lost. */
  async audit(): Promise<void> {
    const links = [...this.remotes.values()].map(({ link }) => link).filter(({ term }) => term);
    await Promise.all([
      this.findLost(
        "queue.lostProxies",
        links,
        (link) => link.nodeId,
        (link) => link.lose(undefined),
      ),
      this.findLost(
        "queue.lostLinks",
        this.proxies.values(),
        (proxy) => proxy.process.nodeId,
        (proxy) => proxy.drop(),
      ),
    ]);
  }

  private async findLost<End extends { id: string }>(
    method: string,
    ends: Iterable<End>,
    nodeOf: (end: End) => number,
    onLost: (end: End) => void,
  ): Promise<void> {
    const byNode = new Map<number, Map<string, End>>();
    for (const end of ends) byNode.set(nodeOf(end), (byNode.get(nodeOf(end)) ?? new Map()).set(end.id, end));
    const asking = [...byNode].map(async ([nodeId, byId]) => {
      const lost = await this.context.cluster.call<string[]>(
        nodeId,
        method,
        [...byId.keys()],
        AUDIT_TIMEOUT_MS,
      );
      for (const id of lost) onLost(byId.get(id) as End);
    });
    await Promise.allSettled(asking);
  }

  private async attachRemotely(queue: Definition, request: AttachRequest, end: LinkEnd): Promise<Link> {
    const id = request.link;
    const link = new RemoteLink(id, end, this.context.cluster, this.toHomes, () => this.remotes.delete(id));
    this.remotes.set(id, { link, queue });
    try {
      Object.assign(link, await this.attachAtHome(queue, request));
    } catch (error) {
      this.remotes.delete(id);
      throw error;
    }
    return link.isGone ? lostAtOnce() : link;
  }

  private async addProxy(shard: HomeShard, queue: Definition, request: AttachRequest): Promise<Attached> {
    const { link: id, process, options } = request;
    for (const old of [id, ...request.replaces]) this.proxies.get(old)?.drop();
    const term = termOf(this.homes.partitionOf(queue));
    let isGone = false;
    const proxy: ConsumerProxy = new ConsumerProxy(
      id,
      process,
      options.polls ?? false,
      this.toConsumers,
      () => {
        isGone = true;
        if (this.proxies.get(id) === proxy) this.proxies.delete(id);
      },
    );
    const subscribing = shard.queueOf(queue).subscribe(options, process.nodeId, proxy);
    this.proxies.set(id, proxy);
    try {
      proxy.link = await subscribing;
      if (isGone) lostAtOnce();
    } catch (error) {
      proxy.drop();
      throw error;
    }
    return { nodeId: this.context.processes.own.nodeId, term };
  }
}

function lostAtOnce(): never {
  throw new BrokerError("LEADER_NOT_READY", "The queue is changing its home");
}

/** The home may have heard of an election before this node has. */
function isBehind(term: string, current: string): boolean {
  const epochOf = (text: string): number => Number(text.slice(text.indexOf(":") + 1));
  return epochOf(term) < epochOf(current);
}
