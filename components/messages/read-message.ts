import type { MessageView } from "@/engine/admin/types";
import { api } from "../data/trpc";

export interface MessageRef {
  readonly name: string;
  readonly partition: number;
  readonly offset: number;
}

/** The message at exactly this offset; whole, unless `maxValueBytes` is given. */
export async function readMessage(place: MessageRef, maxValueBytes?: number): Promise<MessageView> {
  const { items } = await api.messages.read.query({ ...place, limit: 1, maxValueBytes });
  const [message] = items;
  if (message?.offset === place.offset) return message;
  throw new Error(
    `Partition ${place.partition} has no message at offset ${place.offset}. Retention or compaction may have removed it.`,
  );
}
