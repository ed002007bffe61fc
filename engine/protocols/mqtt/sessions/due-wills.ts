import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError, messageOf } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import { Semaphore, SerialByKey } from "../../../common/serial";
import type { ShardWriter } from "../../../topics/internal-table";
import { type StoredDueWill, willChange, willOf } from "./stored";
import type { SessionHooks } from "./types";

const MAX_AT_ONCE = 256;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 10_000;

const isHopeless = (error: unknown): boolean =>
  error instanceof BrokerError &&
  (error.code.startsWith("INVALID_") || error.code === "MESSAGE_TOO_LARGE" || error.code === "FORBIDDEN");

/** A shard's wills that must be published. Each stays stored until it is out, and a client's go in order. */
export class DueWills {
  private readonly byClient = new SerialByKey<string>();
  private readonly publishing = new Semaphore(MAX_AT_ONCE);
  private readonly stopped = new AbortController();

  constructor(
    private readonly writer: ShardWriter,
    private readonly hooks: SessionHooks,
    private readonly logger: Logger,
  ) {}

  /** Call it after writing the will. */
  add(due: StoredDueWill): void {
    // It rejects only when the shard's state has ended, and the next then has the will.
    this.byClient.run(due.clientId, () => this.publish(due)).catch(() => {});
  }

  whenOut(clientId: string): Promise<void> | undefined {
    return this.byClient.isBusy(clientId) ? this.byClient.run(clientId, async () => {}) : undefined;
  }

  idle(): Promise<void> {
    return this.byClient.idle();
  }

  close(): void {
    this.stopped.abort();
  }

  private async publish(due: StoredDueWill): Promise<void> {
    const { signal } = this.stopped;
    const { id, clientId, sessionId, userName, owner } = due;
    let note: Buffer | undefined = due.note === undefined ? undefined : Buffer.from(due.note, "base64");
    const saveNote = (saved: Buffer): Promise<void> => {
      note = saved;
      return this.writer.write([willChange({ ...due, note: saved.toString("base64") }, true)]);
    };
    for (let retryMs = FIRST_RETRY_MS; ; retryMs = Math.min(LAST_RETRY_MS, 2 * retryMs)) {
      await this.writer.settled();
      try {
        await this.publishing.run(async () => {
          signal.throwIfAborted();
          await this.hooks.publishWill({
            ...willOf(due.will),
            id,
            clientId,
            sessionId,
            userName,
            owner,
            note,
            saveNote,
          });
        });
        break;
      } catch (error) {
        signal.throwIfAborted();
        const fields = { clientId, topic: due.will.topic, error: messageOf(error) };
        if (isHopeless(error)) {
          this.logger.warn(fields, "A will cannot be stored, and is dropped");
          break;
        }
        if (retryMs === FIRST_RETRY_MS)
          this.logger.warn(fields, "A will was not published, and will be tried again");
        await sleep(retryMs, undefined, { ref: false });
      }
    }
    await this.writer.write([willChange(due, false)]);
  }
}
