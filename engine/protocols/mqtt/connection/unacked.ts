import { Fifo } from "../../../common/fifo";
import type { Delivery } from "../../../queues/types";
import { MAX_PACKET_ID } from "../wire/constants";

/** It follows from the offset in the session's queue, so a later connection uses the same without anything being stored. */
export const packetIdOf = (offset: number): number => (offset % MAX_PACKET_ID) + 1;

/** Deliveries by packet id. Clients answer in order, which a queue serves far faster than a map, so that is the exception. */
export class Unacked {
  private readonly inOrder = new Fifo<Delivery>();
  private readonly others = new Map<number, Delivery>();

  /** Offsets only rise. */
  add(delivery: Delivery): void {
    this.inOrder.push(delivery);
  }

  /** Whether a message at `offset`, above all that were added, would need an id that is in use. */
  blocks(offset: number): boolean {
    if (offset - (this.inOrder.at(0)?.offset ?? offset) >= MAX_PACKET_ID) this.giveUpOrder();
    return this.others.size > 0 && this.others.has(packetIdOf(offset));
  }

  take(packetId: number): Delivery | undefined {
    const oldest = this.inOrder.at(0);
    if (oldest && packetIdOf(oldest.offset) === packetId) return this.inOrder.shift();
    if (!this.others.has(packetId)) this.giveUpOrder();
    const delivery = this.others.get(packetId);
    this.others.delete(packetId);
    return delivery;
  }

  /** False if it has no delivery of that offset. */
  replace(delivery: Delivery): boolean {
    this.giveUpOrder();
    const packetId = packetIdOf(delivery.offset);
    if (this.others.get(packetId)?.offset !== delivery.offset) return false;
    this.others.set(packetId, delivery);
    return true;
  }

  private giveUpOrder(): void {
    for (let each = this.inOrder.shift(); each; each = this.inOrder.shift())
      this.others.set(packetIdOf(each.offset), each);
  }
}
