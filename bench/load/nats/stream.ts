/** JetStream's streams and consumers, which are managed by requests of JSON. */
import { flushDisk } from "../../harness/folders";
import { Scope } from "../../harness/scope";
import type { Meter } from "../../measure/meter";
import { uniqueName } from "../payload";
import type { Address } from "../stream-socket";
import { NatsClient, publishPacket } from "./client";

const REQUEST_TIMEOUT_MS = 30_000;
/** Two such pulls stay well below the 64 MB at which the server drops a slow consumer. */
const PULL_BYTES = 4e6;

export const newInbox = (): string => `i.${uniqueName()}${uniqueName()}`;

export function parseAnswer(bytes: Buffer, start: number, end: number): { count?: number } {
  const answer = JSON.parse(bytes.toString("utf8", start, end));
  if (answer.error) throw new Error(`JetStream refused: ${answer.error.description}`);
  return answer;
}

function call(address: Address, path: string, body?: object): Promise<unknown> {
  return new Scope().within(
    REQUEST_TIMEOUT_MS,
    (scope) =>
      new Promise((resolve, reject) => {
        const client = new NatsClient(scope, address);
        const inbox = newInbox();
        client.subscribe(inbox, { onMessage: (...answer) => resolve(parseAnswer(...answer)) }).catch(reject);
        client.socket.write(
          publishPacket(`$JS.API.${path}`, inbox, Buffer.from(body ? JSON.stringify(body) : "")),
        );
      }),
  );
}

/** Its name is also its one subject. It is deleted when the scope closes. */
export async function temporaryStream(scope: Scope, address: Address, config: object): Promise<string> {
  const name = uniqueName();
  await call(address, `STREAM.CREATE.${name}`, { name, subjects: [name], ...config });
  scope.defer(async () => {
    await call(address, `STREAM.DELETE.${name}`);
    await flushDisk();
  });
  return name;
}

/** A durable pull consumer. Returns what makes a request for so many of its messages. */
export async function createConsumer(
  address: Address,
  stream: string,
  config: object,
): Promise<(inbox: string, count: number) => Buffer> {
  const name = uniqueName();
  await call(address, `CONSUMER.CREATE.${stream}.${name}`, {
    stream_name: stream,
    config: { durable_name: name, ...config },
  });
  return (inbox, batch) =>
    publishPacket(
      `$JS.API.CONSUMER.MSG.NEXT.${stream}.${name}`,
      inbox,
      Buffer.from(JSON.stringify({ batch })),
    );
}

export interface Backlog {
  readonly stream: string;
  readonly count: number;
  readonly valueBytes: number;
}

/** Reads the backlog again and again, each time as a new consumer with no acks, and one pull ahead. */
export async function readRepeatedly(
  scope: Scope,
  address: Address,
  backlog: Backlog,
  meter: Meter,
): Promise<void> {
  const { stream, count, valueBytes } = backlog;
  const pullCount = Math.ceil(PULL_BYTES / valueBytes);
  const client = new NatsClient(scope, address);
  const inbox = newInbox();
  let pull: Awaited<ReturnType<typeof createConsumer>> | undefined;
  let [asked, got] = [0, 0];

  function askAhead(): void {
    while (pull && asked < count && asked - got <= pullCount) {
      const wanted = Math.min(pullCount, count - asked);
      asked += wanted;
      client.socket.write(pull(inbox, wanted));
    }
  }
  async function startLap(): Promise<void> {
    [pull, asked, got] = [undefined, 0, 0];
    pull = await createConsumer(address, stream, {
      ack_policy: "none",
      mem_storage: true,
      inactive_threshold: 5e9,
    });
    askAhead();
  }
  await client.subscribe(inbox, {
    onMessage() {
      meter.count(1, valueBytes);
      if (++got === count) startLap().catch((error: unknown) => scope.fail(error));
    },
    onReadDone: askAhead,
  });
  await startLap();
}
