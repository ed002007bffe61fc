import { randomBytes } from "node:crypto";
import type { Logger } from "../../../common/logger";
import { waitAtMost } from "../../../common/patience";
import { Repeater } from "../../../common/repeater";
import { ShardCalls } from "../../../topics/internal/shard-calls";
import { InternalTable } from "../../../topics/internal-table";
import type { Broker } from "../../../types";
import type { SubscriptionTable } from "../subscriptions/subscription-table";
import { SubscriptionWriter } from "../subscriptions/subscription-writer";
import { DeadProcesses } from "./dead-processes";
import { HeldSession, Holdings } from "./held-session";
import { Leftovers } from "./leftovers";
import { RollCalls } from "./roll-calls";
import { defineSessionCalls } from "./session-calls";
import { registerSessionKind } from "./session-queue";
import { SessionShard, type ShardContext } from "./session-shard";
import { type ConnectionId, TABLE } from "./stored";
import type {
  Closure,
  ConnectRequest,
  EndReason,
  Session,
  SessionClient,
  SessionHooks,
  Sessions,
} from "./types";

const EVICT = "mqtt-sessions.evict";
const EVICT_PATIENCE_MS = 2_000;
const STOP_PATIENCE_MS = 2_000;
const UPKEEP_PAUSE_MS = 250;

/** One node's part in sessions: it holds those of its connections, and coordinates the shards that it leads. */
export class SessionService<Client extends SessionClient> implements Sessions<Client> {
  readonly table: InternalTable<SessionShard>;
  readonly calls: ShardCalls<SessionShard>;
  /** Messages, in the sessions' queues whose home is this node, since it started. */
  expiredInQueues = 0;
  private readonly holdings: Holdings<Client>;
  private readonly repeaters: Repeater[];
  /** With a serial, it makes an id that no other session has had. */
  private readonly idPrefix = randomBytes(8).toString("hex");
  private lastSerial = 0;

  constructor(
    private readonly broker: Broker,
    subscriptions: SubscriptionTable<Client>,
    logger: Logger,
    hooks: SessionHooks,
  ) {
    const { queues, cluster } = broker;
    const writer = new SubscriptionWriter(subscriptions);
    const context: ShardContext = {
      access: broker.access,
      queues,
      hooks,
      logger,
      subscriptions: writer,
      evict: (connection, reason) => this.evict(connection, reason),
      discard: (sessionId) => leftovers.discard(sessionId),
      onOutOfStep: () => leftovers.sweepSoon(),
    };
    registerSessionKind(queues, hooks, () => this.expiredInQueues++);
    this.table = new InternalTable(broker, logger, {
      ...TABLE,
      restore: async (entries, shardWriter) => {
        const shard = new SessionShard(shardWriter, context);
        await shard.records.load(entries);
        leftovers.sweepSoon();
        return shard;
      },
    });
    this.calls = new ShardCalls(broker, this.table, TABLE);
    this.holdings = new Holdings(defineSessionCalls(this.calls), subscriptions, queues);
    cluster.serve(EVICT, ([{ incarnation, serial }, reason]: [ConnectionId, EndReason]) =>
      incarnation === queues.process.incarnation
        ? this.holdings.sessions.get(serial)?.end(reason)
        : undefined,
    );

    const leftovers = new Leftovers({ table: this.table, queues, subscriptions, writer, logger });
    const dead = new DeadProcesses(queues);
    const rollCalls = new RollCalls(this.holdings, this.table);
    this.repeaters = Object.entries({
      "MQTT leftovers": () => leftovers.sweepIfDue(),
      "MQTT connections of dead nodes": () => dead.closeConnections(this.table.states()),
      "MQTT roll call": () => rollCalls.holdIfDue(this.lastSerial),
    }).map(([name, job]) => new Repeater({ name, job, logger, pauseMs: UPKEEP_PAUSE_MS }));
  }

  open(request: ConnectRequest, client: Client): Promise<Session> {
    const { clientId } = request;
    const { nodeId, incarnation } = this.broker.queues.process;
    const serial = ++this.lastSerial;
    const connection = { nodeId, incarnation, serial };
    const session = new HeldSession(
      this.holdings,
      clientId,
      connection,
      this.calls.shardOf(clientId),
      client,
    );
    this.holdings.sessions.set(serial, session);
    return session.open(request, `${this.idPrefix}-${serial.toString(36)}`);
  }

  async close(): Promise<void> {
    const stopping = Promise.all(this.repeaters.map((repeater) => repeater.stop()));
    const finish = async (): Promise<void> => {
      await this.holdings.closes.idle();
      await Promise.all([stopping, ...this.table.states().map(({ wills }) => wills.idle())]);
    };
    await waitAtMost(STOP_PATIENCE_MS, finish());
    this.calls.close();
    await this.table.close();
  }

  /** A node that does not hear of it finds out at its next roll call, and can write nothing meanwhile. */
  private async evict(connection: ConnectionId, reason: EndReason): Promise<Closure | undefined> {
    const { cluster, queues, nodeId } = this.broker;
    if (connection.nodeId !== nodeId && !queues.isAlive(connection)) return undefined;
    const told = cluster.call<Closure | undefined>(connection.nodeId, EVICT, [connection, reason]);
    return waitAtMost(EVICT_PATIENCE_MS, told).catch(() => undefined);
  }
}
