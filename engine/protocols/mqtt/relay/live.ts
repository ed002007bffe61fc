/** Gives relayed records to those who get them at QoS 0, on whichever node they are connected. */

import { addToGroup } from "../../../common/groups";
import { RecordCursor } from "../../../records/record-cursor";
import type { Grant } from "../subscriptions/types";
import type { LiveTarget } from "./audience";
import type { RelayContext } from "./context";

const METHOD = "mqtt.relay.live";
const CALL_TIMEOUT_MS = 5_000;
/** A node that is this far behind misses messages, and holds up nobody. */
const MAX_UNANSWERED_BYTES = 16 * 1024 * 1024;
const PARCEL_OVERHEAD_BYTES = 64;

interface Addressee {
  readonly sessionId: string;
  readonly filter: string;
  readonly grant: Grant;
}

interface Parcel {
  readonly mqttTopic: string;
  readonly record: Buffer;
  readonly offset: number;
  readonly timestamp: number;
  /** Parcels share these lists, and a call carries each once. */
  readonly to: readonly Addressee[];
}

const sizeOf = ({ record }: Parcel): number => record.length + PARCEL_OVERHEAD_BYTES;

export class LiveDelivery {
  dropped = 0;
  private readonly cursor = RecordCursor.loose();
  private readonly addressees = new WeakMap<readonly LiveTarget[], Map<number, Addressee[]>>();
  private readonly outgoing = new Map<number, Parcel[]>();
  private readonly unansweredBytes = new Map<number, number>();

  constructor(private readonly context: RelayContext) {
    context.cluster.serve(METHOD, (parcels: Parcel[]) => this.receive(parcels));
  }

  /** `targets` are of the present version of the subscriptions. */
  send(mqttTopic: string, record: RecordCursor, targets: readonly LiveTarget[]): void {
    const { bytes, recordStart, recordEnd, offset, timestamp } = record;
    for (const { subscriber, grant } of targets)
      subscriber.client?.sendRelayed(
        mqttTopic,
        this.cursor.standOn(bytes, recordStart, offset, timestamp),
        grant,
      );
    if (!this.context.cluster.isClustered) return;
    for (const [nodeId, to] of this.addresseesOf(targets))
      this.post(nodeId, { mqttTopic, record: bytes.subarray(recordStart, recordEnd), offset, timestamp, to });
  }

  private addresseesOf(targets: readonly LiveTarget[]): Map<number, Addressee[]> {
    let byNode = this.addressees.get(targets);
    if (byNode) return byNode;
    byNode = new Map();
    for (const { subscriber, filter, grant } of targets) {
      const { node, sessionId } = subscriber;
      if (node === undefined || node === this.context.nodeId) continue;
      const addressee = { sessionId, filter, grant };
      addToGroup(byNode, node, addressee);
    }
    this.addressees.set(targets, byNode);
    return byNode;
  }

  private post(nodeId: number, parcel: Parcel): void {
    if ((this.unansweredBytes.get(nodeId) ?? 0) > MAX_UNANSWERED_BYTES) {
      this.dropped += parcel.to.length;
      return;
    }
    this.charge(nodeId, sizeOf(parcel));
    if (this.outgoing.size === 0) queueMicrotask(() => this.flush());
    addToGroup(this.outgoing, nodeId, parcel);
  }

  private charge(nodeId: number, bytes: number): void {
    this.unansweredBytes.set(nodeId, (this.unansweredBytes.get(nodeId) ?? 0) + bytes);
  }

  private flush(): void {
    for (const [nodeId, parcels] of this.outgoing) {
      void this.context.cluster
        .call(nodeId, METHOD, parcels, CALL_TIMEOUT_MS)
        .catch(() => {
          for (const { to } of parcels) this.dropped += to.length;
        })
        .then(() => this.charge(nodeId, -parcels.reduce((sum, parcel) => sum + sizeOf(parcel), 0)));
    }
    this.outgoing.clear();
  }

  private receive(parcels: readonly Parcel[]): void {
    for (const { mqttTopic, record, offset, timestamp, to } of parcels) {
      for (const { sessionId, filter, grant } of to) {
        const client = this.context.subscriptions.find(sessionId, filter)?.subscriber.client;
        client?.sendRelayed(mqttTopic, this.cursor.standOn(record, 0, offset, timestamp), grant);
      }
    }
  }
}
