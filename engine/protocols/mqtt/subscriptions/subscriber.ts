import type { Identity } from "../../../access/types";
import { FilterTrie } from "../../../common/filter-trie";
import { filterMatches, startsWithWildcard } from "../../../common/mqtt-filter";
import type { QueueDefinition } from "../../../queues/types";
import { isShared } from "./stored";
import type { Grant, Member, QoS, Source, Subscriber, Subscription } from "./types";

const NO_IDENTIFIERS: readonly number[] = [];
/** Up to this many subscriptions, trying each is quicker than a trie, and costs no memory. */
const FEW = 8;

export class KnownMember<Client> implements Member<Client> {
  readonly filter: string;
  readonly qos: QoS;
  readonly noLocal: boolean;
  readonly retainAsPublished: boolean;
  readonly identifiers: readonly number[];
  readonly starts: Subscription["starts"];

  constructor(
    readonly subscriber: KnownSubscriber<Client>,
    { filter, qos, noLocal, retainAsPublished, identifier, starts }: Subscription,
  ) {
    this.filter = filter;
    this.qos = qos;
    this.noLocal = noLocal;
    this.retainAsPublished = retainAsPublished;
    this.starts = starts;
    this.identifiers = identifier === 0 ? NO_IDENTIFIERS : [identifier];
  }

  get identifier(): number {
    return this.identifiers[0] ?? 0;
  }

  /** For one that is not shared, and whose filter matches. */
  takesFrom(source: Source | undefined): boolean {
    if (!source) return true;
    if (this.noLocal && source.publisher === this.subscriber.sessionId) return false;
    return !(source.skipsLeadingWildcards && startsWithWildcard(this.filter));
  }
}

export function joinGrants(one: Grant | undefined, other: Grant): Grant {
  if (!one) return other;
  return {
    qos: Math.max(one.qos, other.qos) as QoS,
    retainAsPublished: one.retainAsPublished || other.retainAsPublished,
    identifiers: [...one.identifiers, ...other.identifiers],
  };
}

export class KnownSubscriber<Client> implements Subscriber<Client> {
  /** Empty while its head has not been applied. */
  clientId = "";
  /** Its owner. One that has none takes all, and a user who claims it gets what that user may read. */
  identity: Identity | undefined;
  generation = 0;
  node: number | undefined;
  queue: QueueDefinition | undefined;
  client: Client | undefined;
  /** Most sessions have one, which a map would triple in size. */
  private held: KnownMember<Client> | Map<string, KnownMember<Client>> | undefined;
  /** Those that are not shared. Made when a session with many is first delivered to from this node. */
  private trie: FilterTrie<KnownMember<Client>> | undefined;

  constructor(readonly sessionId: string) {}

  get count(): number {
    return this.held instanceof Map ? this.held.size : this.held ? 1 : 0;
  }

  mayRead(topic: string): boolean {
    return this.identity === undefined || this.identity.allows("read", "topic", topic);
  }

  members(): Iterable<KnownMember<Client>> {
    return this.held instanceof Map ? this.held.values() : this.held ? [this.held] : [];
  }

  find(filter: string): KnownMember<Client> | undefined {
    if (this.held instanceof Map) return this.held.get(filter);
    return this.held?.filter === filter ? this.held : undefined;
  }

  /** It has none with that filter. */
  add(member: KnownMember<Client>): void {
    if (this.held instanceof KnownMember) this.held = new Map([[this.held.filter, this.held]]);
    if (this.held) this.held.set(member.filter, member);
    else this.held = member;
    if (!isShared(member.filter)) this.trie?.set(member.filter, member);
  }

  remove({ filter }: KnownMember<Client>): void {
    if (this.held instanceof Map) this.held.delete(filter);
    else this.held = undefined;
    this.trie?.delete(filter);
  }

  grantOf(topic: string, source: Source | undefined): Grant | undefined {
    const { held } = this;
    if (held instanceof KnownMember) return matches(held, topic) && held.takesFrom(source) ? held : undefined;
    let grant: Grant | undefined;
    for (const member of this.count > FEW ? this.indexed().match(topic) : this.members())
      if (matches(member, topic) && member.takesFrom(source)) grant = joinGrants(grant, member);
    return grant;
  }

  private indexed(): FilterTrie<KnownMember<Client>> {
    if (this.trie) return this.trie;
    this.trie = new FilterTrie();
    for (const member of this.members()) if (!isShared(member.filter)) this.trie.set(member.filter, member);
    return this.trie;
  }
}

const matches = ({ filter }: Subscription, topic: string): boolean =>
  filterMatches(filter, topic) && !isShared(filter);
