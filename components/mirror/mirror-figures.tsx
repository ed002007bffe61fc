import type { ReactNode } from "react";
import type { MirrorView } from "@/engine/admin/types";
import { countOf, formatAge, formatBytes } from "../format/units";
import { Figure, FigureStrip } from "../ui/figures";
import { MirrorState, MODES } from "./labels";

function describeLag({ lagBytes, lagMs, silentNodes }: MirrorView): string {
  if (lagMs === null) return silentNodes.length > 0 ? "A node does not answer" : "A node mirrors nothing";
  return lagBytes === 0 ? "Nothing is missing" : `${formatAge(lagMs)} of writes`;
}

export function MirrorFigures({ mirror }: { mirror: MirrorView }): ReactNode {
  const { mode, lagBytes, failure, manifest, time } = mirror;
  const since = failure
    ? `For ${formatAge(time - failure.since)}`
    : manifest && `Written ${formatAge(time - manifest.writtenAt)} ago`;
  return (
    <FigureStrip label="Now">
      <Figure label="State" value={<MirrorState {...mirror} />} detail={since} />
      <Figure
        label="Lag"
        value={lagBytes === null ? "–" : formatBytes(lagBytes)}
        detail={describeLag(mirror)}
      />
      <Figure label="Mode" value={MODES[mode].label} detail={MODES[mode].detail} />
      <Figure
        label="In the bucket"
        value={formatBytes(mirror.storedBytes)}
        detail={`In ${countOf(mirror.objectCount, "object")}`}
      />
      <Figure label="Only in the bucket" value={formatBytes(mirror.coldBytes)} detail="By local retention" />
      <Figure label="On disk" value={formatBytes(mirror.localBytes)} detail="Of log files" />
    </FigureStrip>
  );
}
