import type { ReactNode } from "react";
import type { TopicView } from "@/engine/admin/types";
import { changeView, useViewState } from "../data/view-state";
import { BatchDialog } from "./batch-dialog";
import { EngineOverride } from "./engine-override";
import { SegmentBrowser } from "./segment-browser";
import { SpanTimeline } from "./span-timeline";

export function StorageTab({ topic }: { topic: TopicView }): ReactNode {
  const view = useViewState();
  const partition = topic.partitions[view.count("partition") ?? 0]?.id ?? 0;
  const batchOffset = view.count("batch");
  return (
    <>
      <EngineOverride topic={topic} />
      <SpanTimeline topic={topic} selected={partition} />
      <SegmentBrowser name={topic.name} partition={partition} />
      {batchOffset !== undefined && (
        <BatchDialog
          name={topic.name}
          partition={partition}
          offset={batchOffset}
          onClose={() => changeView({ batch: undefined }, "replace")}
        />
      )}
    </>
  );
}
