import { BrokerError } from "../../common/errors";
import { addToGroup } from "../../common/groups";
import { byText, sumOf } from "../../common/lists";
import { findSessionQueue } from "../../protocols/mqtt/sessions/session-queue";
import { expiryOf, type SessionRecord, willOf, willTimeOf } from "../../protocols/mqtt/sessions/stored";
import { NEVER_EXPIRES } from "../../protocols/mqtt/sessions/types";
import type { Broker } from "../../types";
import { viewOf } from "../client-admin";
import type { ClientView } from "../client-types";
import { Sight } from "../gate/sight";
import type { Served } from "../gate/types";
import { NodeMethod } from "../live-nodes";
import type { MqttFacts } from "./facts";
import { type SessionQuestion, sessionPartOf } from "./session-list";
import { mergeParts } from "./sorted-parts";
import type { MqttAdmin, SessionSummary, SubscriptionView, WillView } from "./types";
import { cursorOf, finiteOrNull, keyOf, payloadViewOf } from "./views";

const MAX_SUBSCRIPTIONS = 1_000;
const SEARCH_TIMEOUT_MS = 10_000;

type SessionAdmin = Served<Pick<MqttAdmin, "listSessions" | "getSession" | "deleteSession">>;
type Described = SessionSummary & { connection: ClientView | null };

/** Its payload is cut to nothing for one who may not read its topic. */
function willViewOf(record: SessionRecord, reader: Sight): WillView | null {
  if (!record.will) return null;
  const { topic, qos, retain, delaySeconds, payload } = willOf(record.will);
  const dueAt = finiteOrNull(Math.min(willTimeOf(record), expiryOf(record)));
  return {
    topic,
    qos,
    retain,
    delaySeconds,
    dueAt,
    ...payloadViewOf(payload, reader.has("topic", topic) ? Infinity : 0),
  };
}

export function createSessionAdmin(broker: Broker, mqtt: MqttFacts): SessionAdmin {
  const { sessions, subscriptions } = mqtt;
  const { queues, nodeId } = broker;
  const { calls, table } = sessions;
  const find = calls.define("find", (shard, clientId: string) => shard.records.byClient.get(clientId));
  const remove = calls.define("delete", (shard, { clientId, id }: SessionRecord) =>
    shard.delete(clientId, id),
  );
  const parts = new NodeMethod(
    broker,
    "mqtt.sessions",
    (question: SessionQuestion) => {
      const sight = Sight.of(broker.access, question.claim);
      return Promise.all(table.states().map((shard) => sessionPartOf(shard, question, sight)));
    },
    SEARCH_TIMEOUT_MS,
  );
  const connections = new NodeMethod(broker, "mqtt.connections", (sessionIds: string[]) => {
    const wanted = new Set(sessionIds);
    const held = mqtt.connections().filter(({ sessionId }) => wanted.has(sessionId));
    return new Map(
      held.map(({ sessionId, drops, socket }) => [
        sessionId,
        { dropped: sumOf(Object.values(drops), Number), view: viewOf(nodeId, socket) },
      ]),
    );
  });

  async function describe(records: readonly SessionRecord[]): Promise<Described[]> {
    const idsByNode = new Map<number, string[]>();
    for (const { id, connection } of records) if (connection) addToGroup(idsByNode, connection.nodeId, id);
    const [statuses, held] = await Promise.all([
      queues.statuses(records.flatMap(({ id }) => findSessionQueue(queues, id) ?? [])),
      connections.askEach(idsByNode),
    ]);
    return records.map((record) => {
      const { id, clientId, userName, connection, createdAt, since, expirySeconds } = record;
      const queue = findSessionQueue(queues, id);
      const status = queue && statuses.get(queue.id);
      const isKnown = !queue || status !== undefined;
      const live = connection && held.get(connection.nodeId)?.get(id);
      return {
        clientId,
        userName: userName ?? null,
        node: connection?.nodeId ?? null,
        createdAt,
        since,
        expirySeconds: expirySeconds === NEVER_EXPIRES ? null : expirySeconds,
        expiresAt: finiteOrNull(expiryOf(record)),
        subscriptionCount: subscriptions.subscribers.get(id)?.count ?? 0,
        inFlight: isKnown ? (status?.unacked ?? 0) : null,
        queued: isKnown ? (status?.ready ?? 0) : null,
        dropped:
          isKnown && (!connection || held.has(connection.nodeId))
            ? (status?.totals.dropped.expired ?? 0) + (live?.dropped ?? 0)
            : null,
        connection: live?.view ?? null,
      };
    });
  }

  async function requireSession(clientId: string, sight: Sight): Promise<[SessionRecord, Described]> {
    const record = calls.shards.length > 0 ? await find(calls.shardOf(clientId), clientId) : undefined;
    if (!record || !sight.hasClientOf(record.owner?.user))
      throw new BrokerError("SESSION_NOT_FOUND", `There is no MQTT session ${JSON.stringify(clientId)}`);
    return [record, (await describe([record]))[0] as Described];
  }

  return {
    async listSessions({ search, state, cursor, limit }, identity) {
      const { claim } = new Sight(identity);
      const answers = [
        ...(await parts.askAll({ search, state, limit, from: keyOf(cursor), claim })).values(),
      ].flat();
      const { entries, next } = mergeParts(answers, limit);
      const described = await describe(entries.map(([, [record]]) => record as SessionRecord));
      return {
        items: described.map(({ connection: _, ...summary }) => summary),
        nextCursor: cursorOf(next),
        total: sumOf(answers, ({ total }) => total),
        incomplete: answers.length < calls.shards.length,
      };
    },

    async getSession({ clientId }, identity) {
      const [record, described] = await requireSession(clientId, new Sight(identity));
      const views: SubscriptionView[] = [];
      for (const { filter, qos, noLocal, retainAsPublished, identifier } of subscriptions.of(record.id))
        if (
          views.push({ filter, qos, noLocal, retainAsPublished, identifier: identifier || null }) ===
          MAX_SUBSCRIPTIONS
        )
          break;
      views.sort((a, b) => byText(a.filter, b.filter));
      return { ...described, will: willViewOf(record, new Sight(identity, "read")), subscriptions: views };
    },

    async deleteSession({ clientId, dryRun = false }, identity) {
      const sight = new Sight(identity);
      const [record, { subscriptionCount, queued, inFlight }] = await requireSession(clientId, sight);
      sight.requireMayEndClientOf(record.owner?.user);
      if (!dryRun) await remove(calls.shardOf(clientId), record);
      return {
        clientId,
        dryRun,
        disconnects: record.connection !== undefined,
        publishesWill: record.will !== undefined,
        removes: {
          subscriptions: subscriptionCount,
          messages: queued === null ? null : queued + (inFlight ?? 0),
        },
      };
    },
  };
}
