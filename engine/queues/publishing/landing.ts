import type { BrokerError } from "../../common/errors";
import type { AppendListener, Partition, Protocol } from "../../topics/types";
import type { QueueContext } from "../context";

export type Failure = readonly [index: number, error: BrokerError];

/** One batch on its way into partitions that this node leads. */
export abstract class Landing implements AppendListener {
  /** False while a failure means that nothing was stored. */
  protected wasTaken = false;
  private left: number;
  private failures: Failure[] | undefined;

  constructor(
    private readonly context: QueueContext,
    private readonly batch: Buffer,
    protected readonly partitions: readonly Partition[],
    readonly mayBeVolatile: boolean | undefined,
  ) {
    this.left = partitions.length;
  }

  start(protocol: Protocol): void {
    if (this.left === 0) this.onLanded(undefined);
    else this.context.topics.appendToMany(this.partitions, this.batch, protocol, this);
    this.wasTaken = true;
  }

  onAppended(index: number, baseOffset: number): void {
    this.context.hot.onCommitted(this.partitions[index] as Partition, this.batch, baseOffset);
    if (--this.left === 0) this.onLanded(this.failures);
  }

  onAppendFailed(index: number, error: BrokerError): void {
    this.failures ??= [];
    this.failures.push([index, this.explain(this.partitions[index] as Partition, error)]);
    if (--this.left === 0) this.onLanded(this.failures);
  }

  protected explain(_partition: Partition, error: BrokerError): BrokerError {
    return error;
  }

  protected abstract onLanded(failures: readonly Failure[] | undefined): void;
}
