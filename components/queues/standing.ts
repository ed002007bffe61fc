import type { Standing } from "@/engine/admin/types";

export const STANDING_LABELS: Readonly<Record<Standing, string>> = {
  ready: "Waiting",
  unacked: "With a consumer",
  delayed: "Delayed",
  settled: "Acked or dropped",
  skipped: "Before its start",
};
