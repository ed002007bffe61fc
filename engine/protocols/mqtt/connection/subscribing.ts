/** One connection's SUBSCRIBE and UNSUBSCRIBE packets, in order. Those that come together share one write. */

import type { Identity } from "../../../access/types";
import { Fifo } from "../../../common/fifo";
import { filterProblem, hasWildcard } from "../../../common/mqtt-filter";
import { isWithinLimit } from "../../../common/node-limits";
import type { Session } from "../sessions/types";
import { withoutShare } from "../subscriptions/stored";
import type { Subscription } from "../subscriptions/types";
import { REASON } from "../wire/constants";
import type { Wish } from "../wire/control-packets";
import { MAX_FILTER_BYTES, MAX_SUBSCRIPTIONS } from "../wire/limits";
import type { Grants } from "./grants";
import type { LiveSender } from "./live-sender";
import type { RetainedSender } from "./retained-sender";
import type { Line, MqttNode } from "./types";

const SHARE_PREFIX = "$share/";
/** Further packets wait while this many filters are being stored or sent their retained messages. */
const MAX_PENDING_FILTERS = 10_000;

interface Subscribe {
  readonly packetId: number;
  readonly wishes: readonly Wish[];
}

interface Unsubscribe {
  readonly packetId: number;
  readonly filters: readonly string[];
}

export interface SubscribingParts {
  readonly node: MqttNode;
  readonly line: Line;
  readonly identity: Identity;
  readonly session: Session;
  readonly grants: Grants;
  readonly live: LiveSender;
  readonly retained: RetainedSender;
  /** The session may have a queue now. */
  onSubscribed(): void;
}

/** Without any `$share/<name>/`, or undefined if the filter is not valid. */
function plainFilterOf(filter: string): string | undefined {
  let plain = filter;
  if (filter.startsWith(SHARE_PREFIX)) {
    const nameEnd = filter.indexOf("/", SHARE_PREFIX.length);
    if (nameEnd <= SHARE_PREFIX.length || hasWildcard(filter.slice(0, nameEnd))) return undefined;
    plain = filter.slice(nameEnd + 1);
  }
  return Buffer.byteLength(filter) > MAX_FILTER_BYTES || filterProblem(plain) ? undefined : plain;
}

const sizeOf = (request: Subscribe | Unsubscribe): number =>
  ("wishes" in request ? request.wishes : request.filters).length;

export class Subscribing {
  private readonly requests = new Fifo<Subscribe | Unsubscribe>();
  private pendingFilters = 0;
  private hasWarned = false;

  constructor(
    private readonly parts: SubscribingParts,
    private subscriptionCount: number,
  ) {}

  get isBusy(): boolean {
    return this.pendingFilters > 0;
  }

  get isFull(): boolean {
    return this.pendingFilters + this.parts.retained.replays.count >= MAX_PENDING_FILTERS;
  }

  add(request: Subscribe | Unsubscribe): void {
    if (!this.isBusy) queueMicrotask(() => this.run().catch((error) => this.parts.line.fail(error)));
    this.requests.push(request);
    this.pendingFilters += sizeOf(request);
  }

  private async run(): Promise<void> {
    const { requests } = this;
    const { line } = this.parts;
    while (requests.length > 0 && !line.isEnding) {
      const subscribes = "wishes" in (requests.at(0) as object);
      const group: (Subscribe | Unsubscribe)[] = [];
      while (requests.length > 0 && "wishes" in (requests.at(0) as object) === subscribes)
        group.push(requests.shift() as Subscribe | Unsubscribe);
      await (subscribes ? this.subscribe(group as Subscribe[]) : this.unsubscribe(group as Unsubscribe[]));
      for (const request of group) this.pendingFilters -= sizeOf(request);
      line.wake();
    }
  }

  private async subscribe(group: readonly Subscribe[]): Promise<void> {
    const { node, identity, session, line, live, retained } = this.parts;
    /** Of several for one filter, the last holds. */
    const accepted = new Map<string, Wish>();
    const fresh = new Set<string>();
    const replays: string[] = [];
    const codeOf = (wish: Wish): number => {
      const { filter, retainHandling } = wish;
      const plain = plainFilterOf(filter);
      if (plain === undefined) return REASON.topicFilterInvalid;
      if (!identity.allowsFilter("read", plain, "some")) return REASON.notAuthorized;
      const isNew = !accepted.has(filter) && !node.subscriptions.find(session.id, filter);
      if (isNew && this.subscriptionCount + fresh.size >= MAX_SUBSCRIPTIONS) return REASON.quotaExceeded;
      if (isNew && !isWithinLimit("MQTT subscriptions", node.subscriptions.count + fresh.size + 1))
        return REASON.quotaExceeded;
      if (isNew) fresh.add(filter);
      accepted.set(filter, wish);
      if (plain === filter && (retainHandling === 0 || (retainHandling === 1 && isNew))) replays.push(filter);
      return wish.qos;
    };
    const answers = group.map(({ packetId, wishes }) => {
      const codes = wishes.map(codeOf);
      const refused = wishes[codes.indexOf(REASON.notAuthorized)];
      return { packetId, codes, reason: refused && this.explainRefusal(refused) };
    });

    live.hold();
    if (accepted.size > 0) {
      const subscriptions = await Promise.all(
        [...accepted.values()].map((wish) => this.subscriptionOf(wish)),
      );
      await Promise.all([session.subscribe(subscriptions), retained.replays.promise(replays)]);
    }
    this.subscriptionCount += fresh.size;
    if (line.isEnding) return;
    for (const { packetId, codes, reason } of answers) line.replies.suback(packetId, codes, reason);
    this.parts.onSubscribed();
    retained.add(replays.map((filter) => ({ filter, after: undefined })));
    live.letGo();
  }

  /** MQTT 3 has no room for the reason, so a connection's first goes to the log too. */
  private explainRefusal({ filter }: Wish): string {
    const { node, identity, session } = this.parts;
    const { reason } = identity.decide({ action: "read", resource: "topic", name: withoutShare(filter) });
    if (!this.hasWarned)
      node.logger.warn({ clientId: session.clientId, reason }, "An MQTT subscription was refused");
    this.hasWarned = true;
    return reason;
  }

  private async subscriptionOf({ retainHandling: _, ...subscription }: Wish): Promise<Subscription> {
    const { node, session, grants } = this.parts;
    grants.note(subscription);
    // One that replaces another goes on where that one was.
    const replaced = node.subscriptions.find(session.id, subscription.filter);
    const starts = replaced
      ? replaced.starts
      : await node.relay.startsFor(plainFilterOf(subscription.filter) as string);
    return starts ? { ...subscription, starts } : subscription;
  }

  private async unsubscribe(group: readonly Unsubscribe[]): Promise<void> {
    const { session, line } = this.parts;
    const valid = [...new Set(group.flatMap(({ filters }) => filters))].filter(
      (filter) => plainFilterOf(filter) !== undefined,
    );
    const existed = valid.length > 0 ? await session.unsubscribe(valid) : [];
    const removed = new Set(valid.filter((_, at) => existed[at]));
    this.subscriptionCount -= removed.size;
    const codeOf = (filter: string): number => {
      if (removed.delete(filter)) return REASON.success;
      return plainFilterOf(filter) === undefined ? REASON.topicFilterInvalid : REASON.noSubscriptionExisted;
    };
    if (!line.isEnding)
      for (const { packetId, filters } of group) line.replies.unsuback(packetId, filters.map(codeOf));
  }
}
