import type { AmqpRef, Standing } from "@/engine/admin/types";
import { amqpPath, withQuery } from "../data/paths";

export const STANDING_LABELS: Readonly<Record<Standing, string>> = {
  ready: "Waiting",
  unacked: "With a consumer",
  delayed: "Delayed",
  settled: "Acked or dropped",
  skipped: "Before its start",
};

export function queueMessagePath(
  queue: AmqpRef & { id: string },
  { partition, offset }: { partition: number; offset: number },
  format?: string,
): string {
  const [path = "", query] = amqpPath("queue", queue).split("?");
  return withQuery(path, { message: `${partition}:${offset}`, as: format }, query);
}
