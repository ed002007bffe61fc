import { type PortOptions, serveProtocol } from "../socket/listener";
import type { OpenConnection } from "../socket/types";
import type { AmqpNode } from "./connection/context";
import { DirectReplies } from "./connection/direct-replies";
import { MAX_UNSENT_BYTES } from "./connection/limits";
import { AmqpSession } from "./connection/session";
import { AmqpModel } from "./topology/model";

/** A quarter of the shortest heartbeat timeout that a client can ask for. */
const TICK_MS = 250;

export interface AmqpListenerOptions extends PortOptions {
  readonly version: string;
  /** Otherwise only `guest` with the password `guest` gets in. */
  readonly takesAnyLogin: boolean;
  /** One that is open already. The listener takes it over. */
  readonly model?: AmqpModel | undefined;
}

export interface AmqpListener {
  readonly port: number;
  readonly connections: ReadonlySet<OpenConnection>;
  readonly model: AmqpModel;
  /** Confirms what is in flight, closes every connection with 320, and stops the model. */
  close(): Promise<void>;
}

export async function startAmqpListener(options: AmqpListenerOptions): Promise<AmqpListener> {
  const { broker, logger, version, takesAnyLogin } = options;
  const model = options.model ?? new AmqpModel(broker, logger);
  const replies = new DirectReplies(broker, logger);
  const node: AmqpNode = { broker, logger, hosts: model, replies, version, takesAnyLogin };
  /** One stays until it holds nothing, which can be after its socket has closed. */
  const sessions = new Set<AmqpSession>();

  const listener = await serveProtocol(options, {
    protocol: "AMQP",
    maxUnsentBytes: MAX_UNSENT_BYTES,
    openSession(connection) {
      const session = new AmqpSession(node, connection);
      sessions.add(session);
      void session.lifetime.released.then(() => sessions.delete(session));
      return session;
    },
  }).catch(async (error: unknown) => {
    await model.close();
    throw error;
  });

  const timer = setInterval(() => {
    for (const session of sessions) session.tick(TICK_MS);
  }, TICK_MS).unref();

  return {
    port: listener.port,
    connections: listener.connections,
    model,
    async close() {
      listener.stopAccepting();
      timer.ref();
      for (const session of sessions) session.stop();
      await Promise.all([...sessions].map(({ lifetime }) => lifetime.released));
      await listener.close();
      clearInterval(timer);
      await model.close();
    },
  };
}
