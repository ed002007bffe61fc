/** Who gets a relayed record. The same record must find the same members again after a crash. */
import { createHash } from "node:crypto";
import { Generations } from "../../../common/generations";
import { groupBy } from "../../../common/groups";
import type { QueueDefinition } from "../../../queues/types";
import type { Grant, Member, QoS, Source, Subscriber, Subscriptions } from "../subscriptions/types";
import type { LiveClient } from "./types";

/** The cache has two generations. One ends when it weighs this much, or after so many sweeps. */
const MAX_GENERATION_BYTES = 64 * 1024 * 1024;
const SWEEPS_PER_GENERATION = 30;
const AUDIENCE_BYTES = 600;
const MEMBER_BYTES = 128;
const SHARE_PREFIX = "$share/";

type Match = Member<LiveClient>;

export interface LiveTarget {
  readonly subscriber: Subscriber<LiveClient>;
  /** One of the session's that matches, by which another node finds the connection. */
  readonly filter: string;
  readonly grant: Grant;
}

/** Sessions that get the same reference. */
export interface QueuedTargets {
  readonly qos: 1 | 2;
  readonly share: string;
  readonly queues: QueueDefinition[];
}

export interface Recipients {
  readonly live: LiveTarget[];
  readonly queued: QueuedTargets[];
}

export interface Audience extends Recipients {
  readonly shares: readonly Share[];
}

interface Candidate extends Recipients {
  readonly subscriber: Subscriber<LiveClient>;
  readonly seed: number;
}

function recipientsOf(sessions: readonly LiveTarget[], qos: QoS, share: string): Recipients {
  const at = (wanted: QoS): LiveTarget[] =>
    sessions.filter(({ grant }) => Math.min(qos, grant.qos) === wanted);
  const queued = ([1, 2] as const).map((each) => ({
    qos: each,
    share,
    queues: at(each).flatMap(({ subscriber }) => subscriber.queue ?? []),
  }));
  return { live: at(0), queued: queued.filter(({ queues }) => queues.length > 0) };
}

function targetOf(matches: readonly Match[]): LiveTarget {
  const { subscriber, filter } = matches[0] as Match;
  const grant = {
    qos: matches.reduce<number>((highest, { qos }) => Math.max(highest, qos), 0) as QoS,
    retainAsPublished: matches.some(({ retainAsPublished }) => retainAsPublished),
    identifiers: matches.flatMap(({ identifiers }) => identifiers),
  };
  return { subscriber, filter, grant };
}

/** Spreads an offset over 32 bits, differently for each seed. */
function scoreOf(seed: number, offset: number): number {
  let score = Math.imul(seed ^ (offset % 2 ** 32), 0x9e3779b1);
  score = Math.imul(score ^ (score >>> 16), 0x85ebca6b);
  return (score ^ (score >>> 13)) >>> 0;
}

export class Share {
  private readonly candidates: Candidate[];
  private readonly isExactlyOnce: boolean;

  constructor(members: readonly Match[], qos: QoS) {
    const able = members
      .map((member) => ({
        ...recipientsOf([targetOf([member])], qos, member.filter),
        subscriber: member.subscriber,
        seed: createHash("sha1").update(member.subscriber.sessionId).digest().readInt32BE(),
      }))
      .filter(({ subscriber, queued }) => subscriber.node !== undefined || queued.length > 0);
    const connected = able.filter(({ subscriber }) => subscriber.node !== undefined);
    this.isExactlyOnce = able.some(({ queued }) => queued[0]?.qos === 2);
    this.candidates = this.isExactlyOnce || connected.length === 0 ? able : connected;
  }

  /**
   * Connected members take turns. But only the member that got a QoS 2 message can tell its repeat, so there the
   * highest score wins, which depends neither on who is connected nor on who else has come or gone.
   */
  pick(offset: number): Recipients | undefined {
    const { candidates } = this;
    if (!this.isExactlyOnce) return candidates[offset % candidates.length];
    return candidates.reduce((best, each) =>
      scoreOf(each.seed, offset) > scoreOf(best.seed, offset) ? each : best,
    );
  }
}

function audienceOf(matches: readonly Match[], qos: QoS): Audience {
  const groups = groupBy(matches, ({ filter, subscriber }) =>
    filter.startsWith(SHARE_PREFIX) ? filter : subscriber,
  );
  const sessions: LiveTarget[] = [];
  const shares: Share[] = [];
  for (const [key, members] of groups) {
    if (typeof key === "string") shares.push(new Share(members, qos));
    else sessions.push(targetOf(members));
  }
  const { live, queued } = recipientsOf(sessions, qos, "");
  return { live, queued, shares };
}

export interface Place {
  readonly partitionId: number;
  readonly offset: number;
}

/** It holds for the offsets from `from` and below `to`, between which no subscription starts. */
interface Known {
  readonly audience: Audience;
  readonly version: number;
  readonly from: number;
  readonly to: number;
  readonly sizeBytes: number;
}

const holdsFor = ({ from, to }: Known, offset: number): boolean => offset >= from && offset < to;

interface Question {
  readonly mqttTopic: string;
  readonly qos: QoS;
  readonly source: Source;
  readonly partitionId: number;
  /** Of all subscriptions. */
  readonly version: number;
  readonly answer: Known;
}

export class Audiences {
  private readonly cache = new Generations(
    () => new Map<string, Known>(),
    MAX_GENERATION_BYTES,
    () => {
      this.sweeps = 0;
      this.last = undefined;
    },
  );
  private sweeps = 0;
  /** Records come in runs, which then need no key for the cache. */
  private last: Question | undefined;

  constructor(private readonly subscriptions: Subscriptions<LiveClient>) {}

  of(mqttTopic: string, qos: QoS, source: Source, place: Place): Audience {
    const { partitionId, offset } = place;
    const { version } = this.subscriptions;
    const { last } = this;
    const isAsBefore =
      last?.mqttTopic === mqttTopic &&
      last.qos === qos &&
      last.source === source &&
      last.partitionId === partitionId &&
      last.version === version;
    if (isAsBefore && holdsFor(last.answer, offset)) return last.answer.audience;
    const answer = this.lookUp(mqttTopic, qos, source, place);
    this.last = { mqttTopic, qos, source, partitionId, version, answer };
    return answer.audience;
  }

  /** An audience holds its sessions and their queues, so one that is not asked for again must go. */
  sweep(): void {
    if (++this.sweeps >= SWEEPS_PER_GENERATION) this.cache.age();
  }

  private keep(key: string, known: Known): Known {
    this.cache.young.set(key, known);
    this.cache.weigh(known.sizeBytes);
    return known;
  }

  private lookUp(mqttTopic: string, qos: QoS, source: Source, { partitionId, offset }: Place): Known {
    const { subscriptions } = this;
    const version = subscriptions.versionOf(mqttTopic);
    const key = `${partitionId}:${qos}:${source.skipsLeadingWildcards}:${source.publisher}:${mqttTopic}`;
    const young = this.cache.young.get(key);
    const known = young ?? this.cache.old.get(key);
    if (known?.version === version && holdsFor(known, offset)) return young ?? this.keep(key, known);

    let [from, to] = [0, Number.POSITIVE_INFINITY];
    const matches = subscriptions.membersOf(mqttTopic, source).filter(({ starts }) => {
      const start = starts?.[partitionId] ?? 0;
      if (start > offset) to = Math.min(to, start);
      else from = Math.max(from, start);
      return start <= offset;
    });
    const sizeBytes = AUDIENCE_BYTES + 2 * key.length + MEMBER_BYTES * matches.length;
    return this.keep(key, { audience: audienceOf(matches, qos), version, from, to, sizeBytes });
  }
}
