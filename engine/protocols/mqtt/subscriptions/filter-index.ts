/** Subscriptions by filter, and the routes that follow from them. No I/O. */
import { FilterTrie } from "../../../common/filter-trie";
import { startsWithWildcard } from "../../../common/mqtt-filter";
import type { QueueDefinition } from "../../../queues/types";
import { ChangeStamps } from "./change-stamps";
import { ShareGroup } from "./share-group";
import { isShared, withoutShare } from "./stored";
import { joinGrants, KnownMember, type KnownSubscriber } from "./subscriber";
import type { Grant, QoS, Route, Share, Source } from "./types";

const NOBODY: Route<never> = { queues: [], local: [], nodes: [], shares: [] };
/** A change of a session with more subscriptions than this counts as a change for every topic. */
const MAX_STAMPED = 256;

/** The subscriptions to one filter, where they are not a single plain one. */
class Crowd<Client> {
  readonly plain = new Set<KnownMember<Client>>();
  shares: Map<string, ShareGroup<Client>> | undefined;

  constructor(readonly filter: string) {}
}

type Entry<Client> = KnownMember<Client> | Crowd<Client>;

class RouteDraft<Client> implements Route<Client> {
  readonly queues: QueueDefinition[] = [];
  readonly local: { client: Client; grant: Grant }[] = [];
  readonly nodes: number[] = [];
  readonly shares: Share<Client>[] = [];
}

export class FilterIndex<Client> {
  version = 0;
  count = 0;
  private readonly trie = new FilterTrie<Entry<Client>>();
  private readonly stamps = new ChangeStamps();

  constructor(readonly nodeId: number) {}

  versionOf(topic: string): number {
    return this.stamps.latestOf(topic);
  }

  /** Its connection, queue or owner has changed. */
  touch(subscriber: KnownSubscriber<Client>): void {
    this.version++;
    if (subscriber.count > MAX_STAMPED) this.stamps.stamp("#", this.version);
    else for (const { filter } of subscriber.members()) this.stamps.stamp(withoutShare(filter), this.version);
  }

  add(member: KnownMember<Client>): void {
    const filter = withoutShare(member.filter);
    const entry = this.trie.get(filter);
    this.count++;
    this.stamps.stamp(filter, ++this.version);
    if (!entry && !isShared(member.filter)) {
      this.trie.set(filter, member);
      return;
    }
    const crowd = entry instanceof Crowd ? entry : new Crowd<Client>(filter);
    if (entry instanceof KnownMember) crowd.plain.add(entry);
    if (crowd !== entry) this.trie.set(filter, crowd);
    if (isShared(member.filter)) {
      const share = crowd.shares?.get(member.filter) ?? new ShareGroup<Client>(member.filter, this);
      crowd.shares = (crowd.shares ?? new Map()).set(member.filter, share);
      share.members.add(member);
    } else crowd.plain.add(member);
  }

  remove(member: KnownMember<Client>): void {
    const filter = withoutShare(member.filter);
    const entry = this.trie.get(filter);
    this.count--;
    this.stamps.stamp(filter, ++this.version);
    if (entry instanceof Crowd) {
      const share = entry.shares?.get(member.filter);
      (share?.members ?? entry.plain).delete(member);
      if (share?.members.size === 0) entry.shares?.delete(member.filter);
      if (entry.plain.size > 0 || entry.shares?.size) return;
    }
    this.trie.delete(filter);
  }

  match(topic: string, qos: QoS, source: Source | undefined): Route<Client> {
    const entries = this.trie.match(topic);
    if (entries.length === 0) return NOBODY;
    const route = new RouteDraft<Client>();
    // Only under two filters can a session come twice.
    const grants = entries.length > 1 ? new Map<KnownSubscriber<Client>, Grant>() : undefined;
    for (const entry of entries) {
      if (skips(entry, source)) continue;
      if (entry instanceof Crowd)
        for (const share of entry.shares?.values() ?? []) route.shares.push(share.readersOf(topic));
      for (const member of entry instanceof Crowd ? entry.plain : [entry]) {
        if (!member.takesFrom(source) || !member.subscriber.mayRead(topic)) continue;
        if (grants) grants.set(member.subscriber, joinGrants(grants.get(member.subscriber), member));
        else this.place(route, member.subscriber, member, qos);
      }
    }
    if (grants) for (const [subscriber, grant] of grants) this.place(route, subscriber, grant, qos);
    return route;
  }

  membersOf(topic: string, source: Source | undefined): KnownMember<Client>[] {
    const members: KnownMember<Client>[] = [];
    for (const entry of this.trie.match(topic)) {
      if (skips(entry, source)) continue;
      for (const member of entry instanceof Crowd ? entry.plain : [entry])
        if (member.takesFrom(source)) members.push(member);
      if (entry instanceof Crowd)
        for (const share of entry.shares?.values() ?? [])
          for (const member of share.members) members.push(member);
    }
    return members.filter(({ subscriber }) => subscriber.mayRead(topic));
  }

  mayMatch(topic: string, source: Source | undefined): boolean {
    return this.trie.match(topic).some((entry) => !skips(entry, source));
  }

  overlaps(filter: string): boolean {
    return !this.trie.overlapping(filter).next().done;
  }

  private place(
    route: RouteDraft<Client>,
    subscriber: KnownSubscriber<Client>,
    grant: Grant,
    qos: QoS,
  ): void {
    const { queue, client, node } = subscriber;
    if (qos > 0 && grant.qos > 0) {
      if (queue) route.queues.push(queue);
    } else if (client !== undefined) route.local.push({ client, grant });
    else if (node !== undefined && node !== this.nodeId && !route.nodes.includes(node))
      route.nodes.push(node);
  }
}

const skips = ({ filter }: { filter: string }, source: Source | undefined): boolean =>
  source?.skipsLeadingWildcards === true && startsWithWildcard(filter);
