/** Turns the mirror's settings into the engine's options, and refuses those that contradict each other. */
import { isAbsolute, relative, resolve } from "node:path";
import { messageOf } from "../../engine/common/errors";
import { locate } from "../../engine/mirror/bucket/location";
import type { MirrorOptions } from "../../engine/mirror/types";
import { cannotStart, type LoadedSettings } from "./load";

/** Plain data, since it goes to the engine's thread. */
export type MirrorPlan = Omit<MirrorOptions, "onFenced" | "onHandOver">;

const isWithin = (inner: string, outer: string): boolean => {
  const path = relative(outer, inner);
  return !isAbsolute(path) && path.split(/[\\/]/)[0] !== "..";
};

/** Gives `undefined` for a node with no mirror. */
export function planMirror({ settings, sources }: LoadedSettings): MirrorPlan | undefined {
  const { mirror: url, mirrorEndpoint: endpoint, mirrorSync: sync, mirrorKeep: keepMs } = settings;
  const { standby, mirrorLease: leaseMs } = settings;
  const ofStandby = (standby && sources.standby) || sources.mirrorLease;
  if (ofStandby && sources.etcd) {
    cannotStart(`Remove ${ofStandby}, or ${sources.etcd}: a cluster has replicas in place of a standby`);
  }
  if (url === undefined) {
    const given = ofStandby ?? sources.mirrorEndpoint ?? sources.mirrorKeep ?? (sync && sources.mirrorSync);
    if (given) cannotStart(`${given} is for a mirror: add --mirror, or remove it`);
    return undefined;
  }
  let location: ReturnType<typeof locate>;
  try {
    location = locate({ url, endpoint });
  } catch (error) {
    cannotStart(messageOf(error));
  }
  if ("folder" in location && isWithin(location.folder, resolve(settings.dataDir)))
    cannotStart(`${sources.mirror} names a place inside the data folder, which would be lost with it`);
  return { url: location.url, endpoint, sync, keepMs, leaseMs };
}
