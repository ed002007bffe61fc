import type { Disk } from "../storage/files/disk";
import { bucketOf, type Meter } from "./meter";

/** The same disk, with the time of each sync counted in `meter`. */
export function timingSyncs(disk: Disk, meter: Meter): Disk {
  return {
    ...disk,
    async sync(fd) {
      const startedAt = performance.now();
      await disk.sync(fd);
      const latencyMs = performance.now() - startedAt;
      meter.countIn(0, 0, latencyMs, bucketOf(latencyMs));
    },
  };
}
