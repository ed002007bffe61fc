/** Which topics a subscription's regular expression matches. The engine is RE2's, so time is linear in a name. */
import { RE2JS } from "re2js";
import { messageOf } from "../../../../common/errors";
import { Pacer } from "../../../../common/pacer";
import type { Topic, Topics } from "../../../../topics/types";
import { ERROR, Refusal } from "../../errors";
import { isKafkaName } from "../../topic-lookup";
import type { TopicSource } from "./subscriptions";

const MAX_PATTERN_LENGTH = 4_096;
/** Of the pattern with its counted repeats written out, at worst. */
const MAX_EXPANDED_LENGTH = 100_000;
/** RE2's own limit on nested repeats. */
const MAX_REPEAT = 1_000;
const MAX_PATTERNS = 1_000;
const MIN_RESCAN_MS = 1_000;
/** A pattern is matched again after this many times as long as its last scan took. */
const RESCAN_FACTOR = 100;
/** Longer than a session, so the pattern of a live member is never forgotten. */
const UNUSED_MS = 120_000;

interface Matches {
  readonly expression: RE2JS;
  topics: readonly Topic[];
  firstScan?: Promise<void>;
  rescanAt: number;
  usedAt: number;
}

function compile(pattern: string): RE2JS {
  const refusal = (reason: string): Refusal =>
    new Refusal(ERROR.INVALID_REGULAR_EXPRESSION, `The subscription's regular expression ${reason}`);
  // First, since the search for repeats is quadratic in a run of digits.
  if (pattern.length > MAX_PATTERN_LENGTH) throw refusal(`is longer than ${MAX_PATTERN_LENGTH} characters`);
  let repeats = 1;
  for (const [, count] of pattern.matchAll(/(\d+),?\}/g))
    repeats = Math.min(MAX_REPEAT, repeats * (Number(count) || 1));
  if (pattern.length * repeats > MAX_EXPANDED_LENGTH) throw refusal("repeats too much for its length");
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    throw refusal(`is not valid in RE2's syntax: ${messageOf(error)}`);
  }
}

/** Answers from the last scan of the catalog, and scans again in the background. */
export class TopicPatterns implements TopicSource {
  private readonly byPattern = new Map<string, Matches>();

  constructor(private readonly topics: Topics) {}

  find(name: string): Topic | undefined {
    return this.topics.find(name);
  }

  findById(id: number): Topic | undefined {
    return this.topics.findById(id);
  }

  /** Resolves once `matching` knows the pattern. Throws a Refusal if it is not valid, or one too many. */
  async admit(pattern: string): Promise<void> {
    for (const [each, { usedAt }] of this.byPattern) {
      if (usedAt + UNUSED_MS < performance.now()) this.byPattern.delete(each);
    }
    if (this.byPattern.size >= MAX_PATTERNS && !this.byPattern.has(pattern)) {
      throw new Refusal(ERROR.INVALID_REQUEST, `A node matches at most ${MAX_PATTERNS} different patterns`);
    }
    await this.learn(pattern);
  }

  /** The same for a pattern that a stored member has. */
  async learn(pattern: string): Promise<void> {
    const matches = this.matchesOf(pattern);
    await (performance.now() >= matches.rescanAt ? this.scan(matches) : matches.firstScan);
  }

  matching(pattern: string): readonly Topic[] {
    const matches = this.matchesOf(pattern);
    if (performance.now() >= matches.rescanAt) void this.scan(matches);
    return matches.topics.filter((topic) => !topic.deleted);
  }

  private matchesOf(pattern: string): Matches {
    const matches = this.byPattern.get(pattern) ?? {
      expression: compile(pattern),
      topics: [],
      rescanAt: 0,
      usedAt: 0,
    };
    this.byPattern.set(pattern, matches);
    matches.usedAt = performance.now();
    return matches;
  }

  private scan(matches: Matches): Promise<void> {
    matches.rescanAt = Number.POSITIVE_INFINITY;
    const scanning = this.findAll(matches.expression).then(({ topics, tookMs }) => {
      matches.topics = topics;
      matches.rescanAt = performance.now() + Math.max(MIN_RESCAN_MS, tookMs * RESCAN_FACTOR);
    });
    matches.firstScan ??= scanning;
    return scanning;
  }

  /** `tookMs` leaves out the rests. */
  private async findAll(expression: RE2JS): Promise<{ topics: Topic[]; tookMs: number }> {
    const pacer = new Pacer();
    const topics: Topic[] = [];
    let tookMs = -performance.now();
    for (const topic of [...this.topics.all()]) {
      if (isKafkaName(topic.name) && expression.testExact(topic.name)) topics.push(topic);
      if (!pacer.due) continue;
      tookMs += performance.now();
      await pacer.rest();
      tookMs -= performance.now();
    }
    return { topics, tookMs: tookMs + performance.now() };
  }
}
