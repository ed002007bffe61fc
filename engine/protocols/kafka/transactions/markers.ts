import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import { forEachConcurrently } from "../../../common/serial";
import { type Marker, markerBatch } from "../../../records/marker";
import { LeaderMethod } from "../../../topics/routing/leader-method";
import type { Partition } from "../../../topics/types";
import { appendBatch } from "../../../topics/writes/publish";
import type { Broker } from "../../../types";
import type { GroupMarkers } from "./group-markers";
import { participantOf } from "./participants";
import type { Ending } from "./producer";

const MARKERS_AT_ONCE = 1_024;
const CALL_TIMEOUT_MS = 10_000;
const FIRST_PAUSE_MS = 10;
const MAX_PAUSE_MS = 250;
/** Later than any failover takes. */
const WARN_AT_ATTEMPT = 60;

/** On the partition's leader. Resolves when this marker is committed, or an earlier copy of it. */
export async function appendMarker(partition: Partition, marker: Marker): Promise<void> {
  await appendBatch(partition, markerBatch(marker, Date.now()), "kafka");
}

/** Brings a decided transaction's markers to its participants, wherever they are led and however long it takes. */
export class MarkerSender {
  private readonly method: LeaderMethod<Marker, void>;

  constructor(
    private readonly broker: Broker,
    private readonly groups: GroupMarkers,
    private readonly logger: Logger,
  ) {
    this.method = new LeaderMethod(broker, "transactions.marker", CALL_TIMEOUT_MS, appendMarker);
  }

  deliver({ participants, marker }: Ending, signal: AbortSignal): Promise<void> {
    const concurrency = Math.min(participants.size, MARKERS_AT_ONCE);
    return forEachConcurrently(participants, concurrency, (name) => this.insist(name, marker, signal));
  }

  private async insist(participant: string, marker: Marker, signal: AbortSignal): Promise<void> {
    for (let attempt = 0; ; attempt++) {
      signal.throwIfAborted();
      try {
        return await this.send(participant, marker);
      } catch (error) {
        // A later epoch has written there, which it could only after this marker.
        if (hasCode(error, "STALE_PRODUCER_EPOCH")) return;
        if (attempt === WARN_AT_ATTEMPT) {
          const fields = {
            producerId: marker.producerId,
            ...participantOf(participant),
            error: messageOf(error),
          };
          this.logger.warn(
            fields,
            "A transaction cannot end until its marker is written, which is tried again",
          );
        }
      }
      await sleep(Math.min(MAX_PAUSE_MS, FIRST_PAUSE_MS * 2 ** attempt), undefined, { ref: false });
    }
  }

  private async send(name: string, marker: Marker): Promise<void> {
    const participant = participantOf(name);
    if ("groupId" in participant) return this.groups.send(participant.groupId, marker);
    const { topics } = this.broker;
    // A topic that is really gone needs no marker.
    if (!topics.findById(participant.topicId)) await topics.catchUp();
    const topic = topics.findById(participant.topicId);
    if (!topic) return;
    if (participant.index >= topic.partitionCount) await topics.catchUp();
    await this.method.call(topics.partition(topic, participant.index) as Partition, marker);
  }
}
