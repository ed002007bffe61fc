import { BrokerError } from "../../common/errors";
import type { Change, ShardState, ShardWriter } from "../internal-table";
import type { Partition } from "../types";
import type { Copy } from "./copy";
import { compareSerials, type WriteAnswer, type WriteRequest } from "./protocol";
import { decodeReceipt, encodeReceipt, RECEIPT_PREFIX } from "./receipts";

/** Decides a shared table's writes, on its leader. */
export class Arbiter implements ShardState {
  /** By key, the latest change that this node's copy may not show yet. */
  private readonly pending = new Map<string, Change>();
  /** Where the log ended when this one began to write it. */
  private readonly startOffset: number;

  constructor(
    private readonly partition: Partition,
    private readonly writer: ShardWriter,
    private readonly copy: Copy,
    /** A single node never has to ask twice. */
    private readonly keepsReceipts: boolean,
  ) {
    this.startOffset = partition.highWatermark;
  }

  async decide(request: WriteRequest): Promise<WriteAnswer> {
    await this.copy.reach(this.startOffset);
    const made: Change[] = [];
    const outcomes = this.earlierOutcomesOf(request) ?? this.judge(request, made);
    await this.writer.write(made);
    const offset = this.partition.highWatermark;
    this.copy.reach(offset).then(
      () => {
        for (const change of made) if (this.pending.get(change[0]) === change) this.pending.delete(change[0]);
      },
      // They then stay pending, which is still true of them.
      () => {},
    );
    return { outcomes, offset };
  }

  close(): void {}

  private earlierOutcomesOf(request: WriteRequest): Uint8Array | undefined {
    const stored = this.keepsReceipts ? this.valueOf(RECEIPT_PREFIX + request.nodeId) : null;
    if (!stored) return undefined;
    const receipt = decodeReceipt(stored);
    const order = compareSerials(request, receipt);
    if (order < 0) throw new BrokerError("OPERATION_REFUSED", "A later write of the same node came first");
    return order === 0 ? receipt.outcomes : undefined;
  }

  private judge(request: WriteRequest, made: Change[]): Uint8Array {
    const make = ([key, value]: Change): void => {
      const change = [key, value] as const;
      this.pending.set(key, change);
      made.push(change);
    };
    const outcomes = Uint8Array.from(request.writes, ({ changes, expected }) => {
      if (!expected.every((each) => this.holds(each))) return 0;
      for (const change of changes) make(change);
      return 1;
    });
    // Even if nothing was made: the commit proves that this node leads, and a late twin must not succeed.
    if (this.keepsReceipts) make([RECEIPT_PREFIX + request.nodeId, encodeReceipt({ ...request, outcomes })]);
    return outcomes;
  }

  private holds([key, value]: Change): boolean {
    const actual = this.valueOf(key);
    return actual && value ? actual.equals(value) : actual === value;
  }

  private valueOf(key: string): Buffer | null {
    const change = this.pending.get(key);
    return change ? change[1] : (this.copy.get(key) ?? null);
  }
}
