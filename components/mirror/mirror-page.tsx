"use client";

import { useQuery } from "@tanstack/react-query";
import { CloudUpload } from "lucide-react";
import type { ReactNode } from "react";
import type { MirrorView } from "@/engine/admin/types";
import { POLLED, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { formatBytes } from "../format/units";
import { MirrorAlerts } from "../overview/attention";
import { Card } from "../ui/card";
import { CommandLine } from "../ui/copy";
import { Meter } from "../ui/meter";
import { EmptyState, Loaded } from "../ui/states";
import { LakeCard } from "./lake-card";
import { MirrorFigures } from "./mirror-figures";
import { NodeMirrors } from "./node-mirrors";
import { StandbyCard } from "./standby-card";

const LAKE_PAGE_SIZE = 20;

function NoMirror(): ReactNode {
  return (
    <Card>
      <EmptyState
        icon={CloudUpload}
        title="Nothing is mirrored"
        description="With a mirror in a bucket or a mounted folder, a node survives the loss of its disk, and topics can keep old segments there or be queried as Parquet. Start the node with one of these:"
      >
        <CommandLine command="braidmq serve --mirror s3://BUCKET/PREFIX" />
        <CommandLine command="braidmq serve --mirror file:///mnt/backup" />
      </EmptyState>
    </Card>
  );
}

function RestoreProgress({ localBytes, arrivingBytes }: MirrorView): ReactNode {
  return (
    <Card
      title="Restoring"
      description={`${formatBytes(arrivingBytes)} of older files are still to arrive. Everything can be read already, straight from the bucket if need be.`}
    >
      <div className="px-4 pb-4">
        <Meter label="Restored" value={localBytes} max={localBytes + arrivingBytes} />
      </div>
    </Card>
  );
}

export function MirrorPage(): ReactNode {
  const query = useQuery(
    trpc.mirror.get.queryOptions({ limit: LAKE_PAGE_SIZE, cursor: useViewState().text("lake") }, POLLED),
  );
  return (
    <Loaded query={query}>
      {(mirror) => {
        const isOn = mirror.nodes.some(({ mode }) => mode !== "off");
        return (
          <>
            {isOn ? <MirrorFigures mirror={mirror} /> : <NoMirror />}
            <MirrorAlerts />
            {mirror.arrivingBytes > 0 && <RestoreProgress {...mirror} />}
            {isOn && <NodeMirrors mirror={mirror} />}
            {mirror.nodes.length === 1 && mirror.lagBytes !== null && <StandbyCard mirror={mirror} />}
            {(isOn || mirror.lake.items.length > 0) && <LakeCard mirror={mirror} />}
          </>
        );
      }}
    </Loaded>
  );
}
