import type { ReactNode } from "react";
import { sumOf, type UnreadableRange } from "@/engine/admin/types";
import { countOf, formatOffsets } from "../format/units";
import { Notice } from "../ui/notice";

const countOffsets = (ranges: readonly UnreadableRange[]): number =>
  sumOf(ranges, ({ startOffset, endOffset }) => endOffset - startOffset);

export function UnreadableNotice({ ranges }: { ranges: readonly UnreadableRange[] }): ReactNode {
  const [first] = ranges;
  return (
    first && (
      <Notice tone="warning">
        {countOf(countOffsets(ranges), "offset")} could not be decoded and are left out, the first at{" "}
        {formatOffsets(first)} of partition {first.partition}: {first.reason}
      </Notice>
    )
  );
}
