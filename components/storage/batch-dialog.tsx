import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { PartitionRef } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { trpc } from "../data/trpc";
import { formatTimestamp } from "../format/time";
import { countOf, formatBytes, formatCount, formatHex32, formatOffsets } from "../format/units";
import { MessageList } from "../messages/message-list";
import { Facts } from "../ui/card";
import { Dialog } from "../ui/dialog";
import { Loaded } from "../ui/states";

const TRANSACTION_LABELS = {
  pending: "Pending: not readable yet",
  committed: "Committed",
  aborted: "Aborted: readers skip it",
  "commit marker": "Commit marker",
  "abort marker": "Abort marker",
};

export function BatchDialog({
  onClose,
  ...place
}: PartitionRef & { offset: number; onClose(): void }): ReactNode {
  const query = useQuery(trpc.segments.batch.queryOptions(place));
  return (
    <Dialog
      title={`Batch at offset ${place.offset} of partition ${place.partition}`}
      className="max-w-5xl"
      curl={apiCall("segments.batch", place)}
      onClose={onClose}
    >
      <Loaded query={query}>
        {(batch) => (
          <>
            <div className="p-5">
              <Facts
                facts={{
                  Offsets: formatOffsets({ startOffset: batch.baseOffset, endOffset: batch.endOffset }),
                  Records: formatCount(batch.recordCount),
                  "Stored size": formatBytes(batch.size),
                  Compression: batch.compression,
                  "CRC-32C": <span className="font-mono text-xs">{formatHex32(batch.checksum)}</span>,
                  "Latest time": formatTimestamp(batch.maxTimestamp),
                  "Leader epoch": batch.leaderEpoch,
                  Producer:
                    batch.producerId < 0
                      ? "Not idempotent"
                      : `${batch.producerId}, epoch ${batch.producerEpoch}`,
                  "Base sequence": batch.baseSequence < 0 ? "–" : batch.baseSequence,
                  Transaction: batch.transaction ? TRANSACTION_LABELS[batch.transaction] : "None",
                }}
              />
            </div>
            {batch.messages.length > 0 && (
              <div className="border-t">
                <MessageList topicName={place.name} messages={batch.messages} />
              </div>
            )}
            <p className="border-t px-4 py-3 text-muted text-xs">
              {batch.transaction?.endsWith("marker")
                ? "A marker ends its producer's transaction. It takes an offset and holds no message."
                : `Showing ${batch.messages.length} of ${countOf(batch.recordCount, "record")}.`}
            </p>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
