import type { ReactNode } from "react";
import type { TopicOutcome } from "@/engine/admin/types";
import { countOf, formatBytes } from "../format/units";
import { Cautions, Notice } from "../ui/notice";

/** What a dry run says would be lost. */
export function Consequences({ outcome }: { outcome: TopicOutcome }): ReactNode {
  const { removes, messagesEstimated } = outcome;
  return (
    <>
      {removes.messages > 0 ? (
        <Notice tone="critical">
          This removes {messagesEstimated && "up to "}
          <strong className="font-semibold">
            {countOf(removes.messages, "message")} ({formatBytes(removes.bytes)})
          </strong>
          . They cannot be brought back.
        </Notice>
      ) : (
        <Notice tone="good">No stored message is removed now.</Notice>
      )}
      <Cautions warnings={outcome.warnings} />
    </>
  );
}
