/** A call's body is `[id, method, request]` and an answer's `[id, failure, result]`, in V8's serialization. */
import { deserialize, serialize } from "node:v8";
import { BrokerError, type ErrorCode, messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { ProtocolError } from "../socket/types";
import { KIND } from "./frames";
import { checkFrameBody, type Outbox } from "./outbox";
import type { Receiver, Wire } from "./wire";

interface Failure {
  /** Absent for an error that is no BrokerError. */
  readonly code: ErrorCode | undefined;
  readonly message: string;
}

interface Pending {
  /** Until it is sent. */
  body: Buffer | undefined;
  readonly timer: NodeJS.Timeout;
  resolve(result: unknown): void;
  reject(error: Error): void;
}

export const unreachable = (nodeId: number, reason: string): BrokerError =>
  new BrokerError("NODE_UNREACHABLE", `Cannot reach node ${nodeId}: ${reason}`);

/** The calls of this node to one process, over one connection. */
export class Caller implements Receiver {
  private readonly pending = new Map<number, Pending>();
  private wire: Wire | undefined;
  private lastId = 0;

  constructor(private readonly nodeId: number) {}

  call(method: string, request: unknown, timeoutMs: number): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const id = ++this.lastId;
      const body = encode([id, method, request]);
      const timer = setTimeout(() => this.fail(id, `no answer to ${method} in ${timeoutMs} ms`), timeoutMs);
      const pending = { body, timer, resolve, reject };
      this.pending.set(id, pending);
      this.send(pending);
    });
  }

  /** Calls are held back until now, so that one that fails earlier is known not to have run. */
  onOpen(wire: Wire): void {
    this.wire = wire;
    for (const pending of this.pending.values()) this.send(pending);
  }

  onFrame(kind: number, bytes: Buffer, at: number, end: number): void {
    const [id, failure, result] = decode<[number, Failure | undefined, unknown]>(
      kind === KIND.answer,
      bytes,
      at,
      end,
    );
    const pending = this.take(id);
    if (!failure) pending?.resolve(result);
    else if (failure.code) pending?.reject(new BrokerError(failure.code, failure.message));
    else pending?.reject(new Error(`On node ${this.nodeId}: ${failure.message}`));
  }

  failAll(reason: string): void {
    for (const id of this.pending.keys()) this.fail(id, reason);
  }

  private send(pending: Pending): void {
    if (!this.wire || this.wire.isClosed || !pending.body) return;
    this.wire.send(writeCall, pending.body);
    pending.body = undefined;
  }

  private fail(id: number, reason: string): void {
    const pending = this.take(id);
    if (pending?.body) pending.reject(unreachable(this.nodeId, reason));
    else pending?.reject(new BrokerError("OUTCOME_UNKNOWN", `Node ${this.nodeId} did not answer: ${reason}`));
  }

  private take(id: number): Pending | undefined {
    const pending = this.pending.get(id);
    this.pending.delete(id);
    clearTimeout(pending?.timer);
    return pending;
  }
}

/** Answers the calls that come over `wire`, each as soon as it has run. */
export function answerCalls(
  wire: Wire,
  run: (method: string, request: unknown) => Promise<unknown>,
  logger: Logger,
): Receiver {
  const answer = async (id: number, method: string, request: unknown): Promise<void> => {
    try {
      wire.send(writeAnswer, encode([id, undefined, await run(method, request)]));
    } catch (error) {
      const code = error instanceof BrokerError ? error.code : undefined;
      if (!code) logger.error({ method, err: error }, "A call from another node failed");
      wire.send(writeAnswer, serialize([id, { code, message: messageOf(error) } satisfies Failure]));
    }
  };
  return {
    onFrame: (kind, bytes, at, end) =>
      void answer(...decode<[number, string, unknown]>(kind === KIND.call, bytes, at, end)),
  };
}

const writeCall = (outbox: Outbox, body: Buffer): void => outbox.add(KIND.call, body);
const writeAnswer = (outbox: Outbox, body: Buffer): void => outbox.add(KIND.answer, body);

function encode(fields: unknown[]): Buffer {
  const body = serialize(fields);
  checkFrameBody(body.length);
  return body;
}

function decode<Fields>(isExpectedKind: boolean, bytes: Buffer, at: number, end: number): Fields {
  try {
    // From a copy, since the Buffers in the result are views of it.
    const fields = isExpectedKind && deserialize(Buffer.from(bytes.subarray(at, end)));
    if (Array.isArray(fields)) return fields as Fields;
  } catch {}
  throw new ProtocolError("It sent something other than a call or its answer");
}
