import { type ReactNode, useReducer } from "react";
import type { TopicView } from "@/engine/admin/types";
import { changeView, useViewState } from "../data/view-state";
import { emptyDraft } from "./draft";
import { readFilter } from "./filter";
import { FilterChips } from "./filter-chips";
import { ImportDialog } from "./import-dialog";
import { LinkedMessage } from "./linked-message";
import { LiveTail } from "./live-tail";
import { MessageBrowser } from "./message-browser";
import { PublishDialog } from "./publish-dialog";
import { ReplayDialog, ReplayProgressDialog } from "./replay-dialog";
import { SchemaDialog } from "./schema-dialog";
import { Toolbar } from "./toolbar";

export function MessagesTab({ topic }: { topic: TopicView }): ReactNode {
  const view = useViewState();
  const { mode, filter } = readFilter(view);
  const [refreshes, refresh] = useReducer((count: number) => count + 1, 0);
  const jobId = view.text("job");
  const linkedOffset = view.count("message");

  if (linkedOffset !== undefined) {
    return <LinkedMessage name={topic.name} partition={filter.partition ?? 0} offset={linkedOffset} />;
  }
  return (
    <>
      <Toolbar topic={topic} mode={mode} filter={filter} />
      <FilterChips filter={filter} />
      {mode === "live" ? (
        <LiveTail
          key={filter.partition}
          topicName={topic.name}
          partition={filter.partition}
          hasGaps={topic.messagesEstimated}
        />
      ) : (
        <MessageBrowser
          key={JSON.stringify([mode, filter, refreshes])}
          topic={topic}
          filter={filter}
          order={mode}
          onRefresh={refresh}
        />
      )}
      {view.text("publish") && (
        <PublishDialog
          topic={topic}
          initial={emptyDraft(filter.partition)}
          onPublished={refresh}
          onClose={() => changeView({ publish: undefined }, "replace")}
        />
      )}
      {view.text("schema") && (
        <SchemaDialog name={topic.name} onClose={() => changeView({ schema: undefined }, "replace")} />
      )}
      {view.text("replay") && (
        <ReplayDialog
          topicName={topic.name}
          filter={filter}
          onClose={() => changeView({ replay: undefined }, "replace")}
        />
      )}
      {jobId && (
        <ReplayProgressDialog
          id={jobId}
          target={view.text("target")}
          onClose={() => changeView({ job: undefined, target: undefined }, "replace")}
        />
      )}
      {view.text("import") && (
        <ImportDialog
          topicName={topic.name}
          onImported={refresh}
          onClose={() => changeView({ import: undefined }, "replace")}
        />
      )}
    </>
  );
}
