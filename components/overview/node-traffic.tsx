import type { ReactNode } from "react";
import type { NodeTrafficPoint } from "@/engine/admin/types";
import { RangePicker, useHistory } from "../charts/history";
import { NodePicker, usePickedNode } from "../charts/node-picker";
import { TimeChart } from "../charts/time-chart";
import { ENGINE_CHARTS, PROTOCOL_CHARTS, TOTAL_CHARTS } from "../charts/traffic-charts";
import { useLive } from "../data/live";
import { api } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { Segmented } from "../ui/choice";

const CHARTS = { total: TOTAL_CHARTS, engine: ENGINE_CHARTS, protocol: PROTOCOL_CHARTS };

export function NodeTraffic(): ReactNode {
  const split = useViewState().oneOf("by", ["engine", "protocol"]) ?? "total";
  const node = usePickedNode();
  const sum = useLive().overview?.traffic;
  const history = useHistory({
    key: `node ${node}`,
    load: (range) => api.node.history.query({ range, node }),
    live: node === undefined ? sum : undefined,
  });
  return (
    <>
      <div className="mt-2 flex flex-wrap items-center gap-2">
        <h2 className="flex-1 font-semibold text-[0.9375rem] max-sm:basis-full">Traffic</h2>
        <NodePicker />
        <Segmented
          label="Split"
          value={split}
          options={[
            ["total", "Total"],
            ["engine", "By engine"],
            ["protocol", "By protocol"],
          ]}
          onChange={(by) => changeView({ by: by === "total" ? undefined : by }, "replace")}
        />
        <RangePicker />
      </div>
      <div className="grid gap-4 lg:grid-cols-3">
        {CHARTS[split].map((spec) => (
          <TimeChart<NodeTrafficPoint> key={`${split} ${spec.title}`} spec={spec} history={history} />
        ))}
      </div>
    </>
  );
}
