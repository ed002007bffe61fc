/** The references that a relay appends together: one batch for all the sessions that get the same ones. */

import { addToGroup } from "../../../common/groups";
import type { Delivery, QueueDefinition } from "../../../queues/types";
import { BatchBuilder } from "../../../records/batch-builder";
import type { QueuedTargets } from "./audience";
import { addReference, referenceBytes } from "./reference";
import type { Reference } from "./types";

/** A batch stays far below any size limit, and a round takes a few milliseconds to pack. */
const MAX_BYTES = 256 * 1024;
const MAX_ADDRESSES = 100_000;
const RECORD_OVERHEAD_BYTES = 12;

export interface Shipment {
  readonly batch: Buffer;
  readonly queues: readonly QueueDefinition[];
}

/** The sessions that are in `targets`, and in all that its ancestors name, and in no other so far. */
interface Cohort {
  readonly targets: QueuedTargets;
  readonly parent: Cohort | undefined;
}

export class Round {
  readonly deliveries: Delivery[] = [];
  private readonly entries: { readonly targets: QueuedTargets; readonly reference: Reference }[] = [];
  private readonly cohortOf = new Map<QueueDefinition, Cohort>();
  private readonly buildersOf = new Map<QueuedTargets, BatchBuilder[]>();
  private bytes = 0;
  private addresses = 0;

  get isFull(): boolean {
    return this.bytes >= MAX_BYTES || this.addresses >= MAX_ADDRESSES;
  }

  add(targets: QueuedTargets, reference: Reference): void {
    this.entries.push({ targets, reference });
    this.bytes += referenceBytes(reference) + RECORD_OVERHEAD_BYTES;
    if (!this.buildersOf.has(targets)) this.divide(targets);
  }

  /** No session is in two of them. */
  seal(): Shipment[] {
    const members = new Map<Cohort, QueueDefinition[]>();
    for (const [queue, cohort] of this.cohortOf) addToGroup(members, cohort, queue);
    const drafts = Array.from(members, ([cohort, queues]) => {
      const builder = new BatchBuilder();
      for (let each: Cohort | undefined = cohort; each; each = each.parent)
        this.buildersOf.get(each.targets)?.push(builder);
      return { builder, queues };
    });
    const timestamp = Date.now();
    for (const { targets, reference } of this.entries) {
      for (const builder of this.buildersOf.get(targets) ?? []) addReference(builder, timestamp, reference);
    }
    return drafts.map(({ builder, queues }) => ({ batch: builder.seal(), queues }));
  }

  private divide(targets: QueuedTargets): void {
    this.buildersOf.set(targets, []);
    this.addresses += targets.queues.length;
    const children = new Map<Cohort | undefined, Cohort>();
    for (const queue of targets.queues) {
      const parent = this.cohortOf.get(queue);
      const cohort = children.get(parent) ?? { targets, parent };
      children.set(parent, cohort);
      this.cohortOf.set(queue, cohort);
    }
  }
}
