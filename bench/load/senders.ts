/** The load generator, the same for every broker. A protocol supplies only a `Sender`. */
import type { Socket } from "node:net";
import type { Scope } from "../harness/scope";
import { Meter } from "../measure/meter";
import { connectFrames } from "./frame-socket";
import { atRate } from "./pace";

/** One connection's side of a protocol. Responses must come in the order of their requests. */
export interface Sender {
  /** The size of each record's value. */
  readonly valueBytes: number;
  /** Written once, before the first request. */
  readonly greeting?: Buffer;
  /** The next request, whole, or undefined when there are no more. Never changed afterwards. */
  next(): Buffer | undefined;
  /** How many records the frame acknowledges: 0 if it answers no request. Throws if it holds an error. */
  acknowledged(bytes: Buffer, start: number, end: number): number;
}

export interface Load {
  readonly port: number;
  readonly connections: number;
  /** Requests that each connection keeps unanswered. */
  readonly inFlight: number;
  sender(connection: number): Sender;
}

export class SendingConnection {
  readonly #socket: Socket;
  readonly #sender: Sender;
  /** Of the unanswered requests, oldest first. */
  readonly #sentAt: number[] = [];

  constructor(scope: Scope, port: number, sender: Sender, meter: Meter, onReadDone?: () => void) {
    this.#sender = sender;
    this.#socket = connectFrames(scope, port, {
      onFrame: (bytes, start, end) => {
        const records = sender.acknowledged(bytes, start, end);
        if (records === 0) return;
        const sentAt = this.#sentAt.shift();
        if (sentAt === undefined) throw new Error("The broker answered a request that was not sent");
        meter.count(records, sender.valueBytes);
        meter.recordLatency(performance.now() - sentAt);
      },
      onReadDone,
    });
    if (sender.greeting) this.#socket.write(sender.greeting);
  }

  get unanswered(): number {
    return this.#sentAt.length;
  }

  send(count: number): void {
    const now = performance.now();
    this.#socket.cork();
    for (let sent = 0; sent < count; sent++) {
      const request = this.#sender.next();
      if (!request) break;
      this.#sentAt.push(now);
      this.#socket.write(request);
    }
    this.#socket.uncork();
  }
}

function openFullSpeed(scope: Scope, load: Load, meter: Meter): SendingConnection[] {
  return Array.from({ length: load.connections }, (_, index) => {
    const refill = (): void => connection.send(load.inFlight - connection.unanswered);
    const connection = new SendingConnection(scope, load.port, load.sender(index), meter, refill);
    refill();
    return connection;
  });
}

/** Sends as fast as the broker answers, until the scope closes. */
export function sendAtFullSpeed(scope: Scope, load: Load, meter = new Meter()): Meter {
  openFullSpeed(scope, load, meter);
  return meter;
}

const SEND_ALL_TIMEOUT_MS = 150_000;

/** Sends until the senders run out and all is acknowledged. */
export function sendAll(scope: Scope, load: Load, meter = new Meter()): Promise<void> {
  return scope.within(SEND_ALL_TIMEOUT_MS, (inner) =>
    untilAnswered(inner, openFullSpeed(inner, load, meter)),
  );
}

const untilAnswered = (scope: Scope, connections: readonly SendingConnection[]): Promise<void> =>
  scope.until(() => connections.every((connection) => connection.unanswered === 0), 10);

function onlyWhile(load: Load, maySend: () => boolean): Load {
  return {
    ...load,
    sender(connection) {
      const sender = load.sender(connection);
      return { ...sender, next: () => (maySend() ? sender.next() : undefined) };
    },
  };
}

/** Ends a load after `requests`, counted over all its connections. */
export function limited(load: Load, requests: number): Load {
  let left = requests;
  return onlyWhile(load, () => left-- > 0);
}

/** A load that can end cleanly, so that what it counted can be compared with what the broker holds. */
export interface StoppableLoad {
  readonly meter: Meter;
  /** Resolves when all that was begun is acknowledged. */
  stop(): Promise<void>;
}

export function sendUntilStopped(scope: Scope, load: Load): StoppableLoad {
  const meter = new Meter();
  let isStopped = false;
  const connections = openFullSpeed(
    scope,
    onlyWhile(load, () => !isStopped),
    meter,
  );
  return {
    meter,
    stop() {
      isStopped = true;
      return untilAnswered(scope, connections);
    },
  };
}

/** Sends on schedule whether or not the broker answers, so that a stall delays every request that it should. */
export function sendAtRate(scope: Scope, load: Omit<Load, "inFlight">, requestsPerSecond: number): Meter {
  const meter = new Meter();
  const connections = Array.from(
    { length: load.connections },
    (_, index) => new SendingConnection(scope, load.port, load.sender(index), meter),
  );
  atRate(scope, requestsPerSecond, (_, index) => connections[index % connections.length]?.send(1));
  return meter;
}
