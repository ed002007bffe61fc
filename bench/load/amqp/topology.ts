/** Durable queues, exchanges and bindings that last as long as a scope. */
import { type Channel, connect } from "amqplib";
import { LOOPBACK } from "../../harness/ports";
import { Scope } from "../../harness/scope";
import { loginByPort } from "../logins";
import { uniqueName } from "../payload";
import { type Address, authorityByPort } from "../stream-socket";

const CLEANUP_TIMEOUT_MS = 60_000;

export class Topology {
  private constructor(
    private readonly scope: Scope,
    private readonly channel: Channel,
    private readonly openChannel: () => Promise<Channel>,
  ) {}

  static async open(scope: Scope, { host = LOOPBACK, port }: Address): Promise<Topology> {
    const ca = authorityByPort.get(port);
    const protocol = ca ? "amqps" : "amqp";
    const login = loginByPort.get(port);
    const credentials = login && { username: login.user, password: login.password };
    const connection = await connect(
      { protocol, hostname: host, port, heartbeat: 0, ...credentials },
      { noDelay: true, ca },
    );
    const fail = (error: unknown): void => scope.fail(error);
    connection.on("error", fail);
    const openChannel = async (): Promise<Channel> => (await connection.createChannel()).on("error", fail);
    cleanUp(scope, () => connection.close());
    return new Topology(scope, await openChannel(), openChannel);
  }

  async queue(args: Record<string, string | number> = {}, name = uniqueName()): Promise<string> {
    const { queue } = await this.channel.assertQueue(name, { durable: true, arguments: args });
    cleanUp(this.scope, () => this.channel.deleteQueue(queue));
    return queue;
  }

  queues(count: number): Promise<string[]> {
    return Promise.all(Array.from({ length: count }, () => this.queue()));
  }

  async exchange(type: "fanout" | "topic"): Promise<string> {
    const { exchange } = await this.channel.assertExchange(uniqueName(), type, { durable: true });
    cleanUp(this.scope, () => this.channel.deleteExchange(exchange));
    return exchange;
  }

  /** On a channel of its own, so that several calls share the broker's syncs. */
  async bind(queue: string, exchange: string, patterns: readonly string[]): Promise<void> {
    const channel = await this.openChannel();
    for (const pattern of patterns) await channel.bindQueue(queue, exchange, pattern);
    await channel.close();
  }
}

/** A broker that has died fails its cell, and has nothing left to clean. */
function cleanUp(scope: Scope, work: () => Promise<unknown>): void {
  scope.defer(() => new Scope().within(CLEANUP_TIMEOUT_MS, work).catch(() => {}));
}
