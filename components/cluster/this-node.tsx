import Link from "next/link";
import type { ReactNode } from "react";
import { ENGINE_NAMES, type EngineName, type Overview } from "@/engine/admin/types";
import { Addresses } from "../connect/addresses";
import { useLive } from "../data/live";
import { withQuery } from "../data/paths";
import { formatDateTime } from "../format/time";
import { countOf, formatAge, formatBytes } from "../format/units";
import { ENGINE_DESCRIPTIONS } from "../storage/engine-choice";
import { Card, Facts } from "../ui/card";
import { colorOf, EngineLabel } from "../ui/labels";
import { Meter } from "../ui/meter";
import { LoadingRows } from "../ui/states";

function EngineSpace({ engine, overview }: { engine: EngineName; overview: Overview }): ReactNode {
  const usedBytes = overview.usedBytes[engine];
  const inMemory = engine === "memory";
  const limitBytes = inMemory ? overview.memoryBudgetBytes : overview.diskTotalBytes;
  return (
    <div className="flex flex-col gap-2 border-t p-4 lg:not-first:border-l">
      <div className="flex justify-between font-medium">
        <EngineLabel engine={engine} />
        <Link href={withQuery("/topics", { engine })} className="link font-normal">
          {countOf(overview.topicsByEngine[engine], "topic")}
        </Link>
      </div>
      <p className="text-muted">
        <strong className="font-semibold text-ink text-xl tracking-tight">{formatBytes(usedBytes)}</strong> of
        a {formatBytes(limitBytes)} {inMemory ? "budget" : "disk"}
      </p>
      <Meter label={`Space used by ${engine}`} value={usedBytes} max={limitBytes} color={colorOf(engine)} />
      <p className="text-muted text-xs">{ENGINE_DESCRIPTIONS[engine]}</p>
    </div>
  );
}

/** The node that serves this page, and the space in use. */
export function ThisNode({ clustered }: { clustered: boolean }): ReactNode {
  const { overview: node } = useLive();
  if (!node) return <LoadingRows />;
  return (
    <>
      <div className="grid gap-4 xl:grid-cols-2">
        <Card title={`Node ${node.nodeId}`} description="It serves this page.">
          <div className="border-t p-4">
            <Facts
              facts={{
                Version: node.version,
                Started: formatDateTime(node.startedAt),
                "Up for": formatAge(node.time - node.startedAt),
              }}
            />
          </div>
        </Card>
        <Addresses addresses={node.addresses} tls={node.tls} />
      </div>
      <Card
        title="Space by engine"
        description={`${clustered ? "Summed over the live nodes. " : ""}${formatBytes(node.diskFreeBytes)} of ${formatBytes(node.diskTotalBytes)} on disk is free.`}
      >
        <div className="grid lg:grid-cols-3">
          {ENGINE_NAMES.map((engine) => (
            <EngineSpace key={engine} engine={engine} overview={node} />
          ))}
        </div>
      </Card>
    </>
  );
}
