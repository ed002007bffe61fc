/** Small state that every node must hold whole, such as queue definitions, bindings and subscriptions. */
import type { Change } from "./internal-table";

export interface SharedTableDefinition {
  /** Of its internal topic, so part of the stored format. */
  readonly name: string;
  /**
   * Called on every node for each committed change, in order, and for every entry when the table is loaded.
   * After a gap in what a node has heard, it is called for the difference. Null deletes. It must not throw.
   */
  apply(key: string, value: Buffer | null): void;
}

export interface SharedEntries {
  /** While false, this node may have missed a change whose `write` has resolved. */
  readonly isCurrent: boolean;
  /** Rejects with LEADER_NOT_READY after a few seconds. */
  /** Of its entries. */
  readonly size: number;
  whenCurrent(): Promise<void>;
  get(key: string): Buffer | undefined;

  /**
   * Commits all the changes or none, from any node, and rides out a failover. Resolves once every node that
   * is current has applied them, this one among them. Resolves with false, and changes nothing, unless each of
   * `expected` has that value (null: is absent); this node then shows the values that stood in the way.
   * The writes of one turn of the loop share a sync.
   */
  write(changes: readonly Change[], expected?: readonly Change[]): Promise<boolean>;
  close(): Promise<void>;
}
