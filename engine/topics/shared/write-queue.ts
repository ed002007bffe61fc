import { setImmediate as nextTurn } from "node:timers/promises";
import { BrokerError } from "../../common/errors";
import { Fifo } from "../../common/fifo";
import type { Write, WriteAnswer } from "./protocol";
import { RECEIPT_PREFIX } from "./receipts";

/** Every node applies a group in one go, so this bounds the pause. A larger write goes alone. */
const GROUP_BYTES = 256 * 1024;
const MAX_WRITE_BYTES = 32 * 1024 * 1024;
/** What a change weighs beside its key and value. */
const CHANGE_BYTES = 32;

interface Waiting {
  readonly write: Write;
  readonly sizeBytes: number;
  resolve(isMade: boolean): void;
  reject(error: unknown): void;
}

export interface WriteSteps {
  commit(writes: Write[]): Promise<WriteAnswer>;
  /** Resolves when every current copy has reached the offset. */
  spread(offset: number): Promise<unknown>;
}

/** Commits this node's writes in order, one group at a time, so that one receipt for each node is enough. */
export class WriteQueue {
  private readonly waiting = new Fifo<Waiting>();
  private isSending = false;

  constructor(private readonly steps: WriteSteps) {}

  add(write: Write): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ write, sizeBytes: checkedSizeOf(write), resolve, reject });
      if (!this.isSending) void this.sendAll();
    });
  }

  private async sendAll(): Promise<void> {
    this.isSending = true;
    await nextTurn();
    while (this.waiting.length > 0) {
      const group = this.takeGroup();
      const fail = (error: unknown): void => {
        for (const { reject } of group) reject(error);
      };
      try {
        const { outcomes, offset } = await this.steps.commit(group.map(({ write }) => write));
        this.steps.spread(offset).then(() => {
          for (const [at, { resolve }] of group.entries()) resolve(outcomes[at] === 1);
        }, fail);
      } catch (error) {
        fail(error);
        // Or each group behind it would wait as long again, for a leader that is not there.
        while (this.waiting.length > 0) this.waiting.shift()?.reject(asUnsent(error));
      }
    }
    this.isSending = false;
  }

  private takeGroup(): Waiting[] {
    const group: Waiting[] = [];
    let sizeBytes = 0;
    for (let next = this.waiting.at(0); next; next = this.waiting.at(0)) {
      sizeBytes += next.sizeBytes;
      if (sizeBytes > GROUP_BYTES && group.length > 0) break;
      group.push(this.waiting.shift() as Waiting);
    }
    return group;
  }
}

const asUnsent = (error: unknown): unknown =>
  error instanceof BrokerError && error.code === "OUTCOME_UNKNOWN"
    ? new BrokerError("LEADER_NOT_READY", `An earlier write is stuck: ${error.message}`)
    : error;

function checkedSizeOf({ changes, expected }: Write): number {
  let sizeBytes = CHANGE_BYTES;
  for (const [key, value] of [...changes, ...expected]) {
    if (key.startsWith(RECEIPT_PREFIX))
      throw new BrokerError("INVALID_ARGUMENT", `The key ${JSON.stringify(key)} is reserved`);
    sizeBytes += CHANGE_BYTES + Buffer.byteLength(key) + (value?.length ?? 0);
  }
  if (sizeBytes <= MAX_WRITE_BYTES) return sizeBytes;
  throw new BrokerError(
    "MESSAGE_TOO_LARGE",
    `One change of a table may have ${MAX_WRITE_BYTES} bytes at most`,
  );
}
