import { LoaderCircle, Play, Square } from "lucide-react";
import type { ReactNode } from "react";
import { countOf, formatCount, formatOffsets } from "../format/units";
import { Button } from "../ui/button";
import { Meter } from "../ui/meter";
import { Popover } from "../ui/popover";
import type { Scan } from "./use-scan";

function Coverage({
  scan: { covered, scannedOffsets: done, remainingOffsets, cursor },
}: {
  scan: Scan;
}): ReactNode {
  if (done === 0) return null;
  return (
    <Popover
      trigger={
        <button
          type="button"
          className="rounded-xs text-left underline decoration-dotted underline-offset-3 hover:text-ink"
        >
          covered {cursor === null ? "all" : `${formatCount(done)} of`}{" "}
          {countOf(done + remainingOffsets, "offset")}
        </button>
      }
    >
      <ul aria-label="Offsets covered" className="max-h-72 overflow-y-auto">
        {covered.map((range) => (
          <li key={range.partition} className="flex justify-between gap-4 py-0.5">
            <span className="text-muted">Partition {range.partition}</span> {formatOffsets(range)}
          </li>
        ))}
      </ul>
    </Popover>
  );
}

/** Says how far the scan has come, so that a short list is never taken for a complete one. */
export function ScanStatus({
  scan,
  searching,
  children,
}: {
  scan: Scan;
  searching: boolean;
  children: ReactNode;
}): ReactNode {
  const { messages, scannedOffsets: done, remainingOffsets, running, interrupted } = scan;
  return (
    <div className="flex min-h-10 flex-wrap items-center gap-x-3 gap-y-1 border-b py-1.5 pr-2 pl-4 text-muted text-xs">
      <p className="flex flex-wrap items-center gap-x-1 max-sm:flex-1 max-sm:flex-col max-sm:items-start">
        {running && <LoaderCircle className="size-3.5 motion-safe:animate-spin max-sm:hidden" />}
        <span role="status" className="font-medium text-ink">
          {interrupted && "Stopped with "}
          {searching ? countOf(messages.length, "match", "matches") : countOf(messages.length, "message")}
          {running && " so far"}
          {done > 0 && ","}
        </span>{" "}
        <Coverage scan={scan} />
      </p>
      {searching && remainingOffsets > 0 && (
        <div className="w-12 sm:w-28">
          <Meter label="Scan progress" value={done} max={done + remainingOffsets} />
        </div>
      )}
      <div className="ml-auto flex gap-2">
        {((running && searching) || interrupted) && (
          <Button size="small" onClick={running ? scan.stop : scan.resume}>
            {running ? <Square /> : <Play />}
            {running ? "Stop" : "Resume"}
          </Button>
        )}
        {children}
      </div>
    </div>
  );
}
