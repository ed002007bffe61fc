/** MQTT's names as a tree, out of the catalog, the retained messages and the newest keys of capturing topics. */

import { BrokerError } from "../../common/errors";
import { hasWildcard } from "../../common/mqtt-filter";
import { waitAtMost } from "../../common/patience";
import type { RetainedStore } from "../../protocols/mqtt/retained/retained-store";
import { LeaderRead } from "../../topics/routing/leader-read";
import type { Broker } from "../../types";
import { Sight } from "../gate/sight";
import type { Served } from "../gate/types";
import { type LevelRequest, levelOf } from "./level";
import { lastValueOf } from "./newest-records";
import { RecentKeys } from "./recent-keys";
import { mergeParts, type Part } from "./sorted-parts";
import type { MqttAdmin, TreeEntry, TreeValue } from "./types";
import { cursorOf, keyOf, payloadViewOf } from "./views";

/** A page does not wait out a failover. It says that it is incomplete, and is asked for again. */
const PATIENCE_MS = 2_000;

type Finding = Partial<Pick<TreeEntry, "last" | "retained">> | undefined;

const newestOf = (values: readonly (TreeValue | null | undefined)[]): TreeValue | null =>
  values.reduce<TreeValue | null>((a, b) => (b && (!a || b.timestamp > a.timestamp) ? b : a), null);

export function createTree(broker: Broker, retained: RetainedStore): Served<MqttAdmin>["listMqttTree"] {
  const { topics } = broker;
  const readerOf = ({ claim }: LevelRequest): Sight => Sight.of(broker.access, claim, "read");
  const recentKeys = new RecentKeys(topics);
  const lastValues = new LeaderRead(broker, "mqtt.lastValue", lastValueOf);
  const capturedLevel = new LeaderRead(
    broker,
    "mqtt.capturedLevel",
    async (partition, request: LevelRequest) => {
      const { entries, next } = await recentKeys.level(partition, request, readerOf(request));
      return { entries: entries.map(([path, last]) => [path, last && { last }] as const), next };
    },
  );
  const retainedLevel = retained.calls.define("level", (shard, request: LevelRequest) =>
    levelOf(
      (name) => shard.messages.firstFrom(name),
      request,
      readerOf(request),
      (_kept, name): Finding => {
        const message = shard.find(name);
        return message && { retained: { ...payloadViewOf(message.payload), timestamp: message.timestamp } };
      },
    ),
  );

  /** A name with no slash is here only if MQTT made it, so that the other protocols' topics do not bury the rest. */
  const catalogLevel = (request: LevelRequest): Part<Finding> =>
    levelOf(
      (from) => {
        const topic = topics.firstFrom(from);
        return topic && [topic.name, topic];
      },
      request,
      readerOf(request),
      ({ name, origin }) => (origin === "mqtt" || name.includes("/") ? {} : undefined),
    );

  return async ({ prefix = "", cursor, limit }, identity) => {
    const sight = new Sight(identity);
    if (hasWildcard(prefix))
      throw new BrokerError("INVALID_ARGUMENT", "prefix: the start of a name, with no + or #");
    let incomplete = false;
    const answersOf = async <Answer>(asked: Promise<Answer>[]): Promise<Answer[]> => {
      const patiently = (answer: Promise<Answer>): Promise<Answer[] | undefined> =>
        waitAtMost(
          PATIENCE_MS,
          answer.then((each) => [each]),
        ).catch((error) => {
          if (error instanceof BrokerError) return undefined;
          throw error;
        });
      const answers = await Promise.all(asked.map(patiently));
      incomplete ||= answers.includes(undefined);
      return answers.flatMap((answer) => answer ?? []);
    };

    const request = { prefix, from: keyOf(cursor), limit, claim: sight.claim };
    const level = prefix.slice(0, prefix.lastIndexOf("/") + 1);
    const captures = [...topics.capturesWithin(`${level}#`)];
    const parts = await answersOf<Part<Finding>>([
      ...retained.calls.shards.map((shard) => retainedLevel(shard, request, 0)),
      ...captures
        .flatMap((topic) => topics.partitionsOf(topic))
        .map((partition) => capturedLevel.call(partition, request)),
    ]);
    const { entries, next } = mergeParts([catalogLevel(request), ...parts], limit);

    const entryOf = async (path: string, findings: readonly Finding[]): Promise<TreeEntry> => {
      const isTopic = findings.some((finding) => finding !== undefined);
      const capture = isTopic ? topics.captureOf(path) : undefined;
      const own = isTopic ? topics.find(path) : undefined;
      const store = capture ?? own;
      const ownLast = await answersOf(
        (own ? topics.partitionsOf(own) : []).map((each) => lastValues.call(each, undefined)),
      );
      return {
        path,
        kind: isTopic ? "topic" : "branch",
        storedIn: store && sight.hasTopic(store) ? store.name : null,
        captured: capture !== undefined,
        last: newestOf([...findings.map((finding) => finding?.last), ...ownLast]),
        retained: newestOf(findings.map((finding) => finding?.retained)),
      };
    };
    const items = await Promise.all(entries.map(([path, findings]) => entryOf(path, findings)));
    // A part may have stopped, among names that it passed over, inside a branch that another has shown.
    const last = items.at(-1);
    const isInLast = last?.kind === "branch" && next?.startsWith(last.path);
    return {
      items,
      nextCursor: cursorOf(isInLast ? `${last.path.slice(0, -1)}0` : next),
      captures: captures
        .filter((topic) => sight.hasTopic(topic))
        .map(({ name }) => name)
        .sort(),
      incomplete,
    };
  };
}
