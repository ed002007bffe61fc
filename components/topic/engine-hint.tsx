import { type ReactNode, useState } from "react";
import type { TopicView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { topicPath } from "../data/paths";
import { showView } from "../data/view-state";
import { Button } from "../ui/button";
import { ConfirmDialog } from "../ui/confirm-dialog";
import { Notice } from "../ui/notice";

/** For a topic that has outgrown `kv`. The switch leads to the spans, where the old one can be seen to go. */
export function EngineHint({ topic: { name, hint } }: { topic: TopicView }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      {hint && (
        <Notice
          tone="info"
          action={
            <Button needs="operate" size="small" onClick={() => setAsking(true)}>
              Move to segment…
            </Button>
          }
        >
          {hint}
        </Notice>
      )}
      {isAsking && (
        <ConfirmDialog
          title={`Move ${name} to segment?`}
          action="Move to segment"
          call={apiCall("topics.setStorage", { name, engine: "segment" })}
          isHarmless
          onDone={() => {
            setAsking(false);
            showView(topicPath(name, { tab: "storage" }));
          }}
          onClose={() => setAsking(false)}
        >
          {({ warnings }) =>
            [
              "New messages go to segment at once. Stored ones stay on kv until retention removes them. Nothing is copied, and clients notice nothing.",
              ...warnings,
            ].join("\n")
          }
        </ConfirmDialog>
      )}
    </>
  );
}
