/** A session's queue and its topic are named by the session's id, which is safe whatever the client id is. */
import type { QueueDefinition, Queues } from "../../../queues/types";
import type { Namespace } from "../../../topics/types";
import { SESSION_KIND, type SessionHooks, type SessionQueueData } from "./types";

export const SESSION_NAMESPACE: Namespace = "hidden:mqtt-sessions";

export type SessionQueue = QueueDefinition<SessionQueueData>;

export function registerSessionKind(queues: Queues, { ttlMsOf }: SessionHooks, onExpired: () => void): void {
  queues.register<SessionQueueData>(SESSION_KIND, {
    protocol: "mqtt",
    labelOf: ({ data }) => `MQTT session ${JSON.stringify(data.clientId)}`,
    onDropped: (reason) => reason === "expired" && onExpired(),
    ...(ttlMsOf && { ttlMsOf }),
  });
}

export function findSessionQueue(queues: Queues, sessionId: string): SessionQueue | undefined {
  return queues.find(SESSION_KIND, SESSION_NAMESPACE, sessionId);
}

export async function ensureSessionQueue(queues: Queues, sessionId: string, clientId: string): Promise<void> {
  if (findSessionQueue(queues, sessionId)) return;
  await queues.declare<SessionQueueData>({
    kind: SESSION_KIND,
    namespace: SESSION_NAMESPACE,
    name: sessionId,
    data: { clientId },
    creates: { durable: true },
    start: "first",
  });
}
