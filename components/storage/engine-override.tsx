import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { TopicOutcome, TopicView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { useDryRun } from "../data/dry-run";
import { queryClient, trpc } from "../data/trpc";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Curl } from "../ui/curl";
import { Cautions, Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";
import { EngineChoice, type EngineRequest } from "./engine-choice";

function describeSwitch({ storage: before }: TopicView, { storage: after }: TopicOutcome): string {
  const effect =
    before.engine === after.engine
      ? `The topic stays on ${after.engine}.`
      : `New messages will go to ${after.engine}. Stored ones stay where they are, and clients notice nothing.`;
  return after.source === "policy" ? `${effect}\n${after.reason}` : effect;
}

export function EngineOverride({ topic }: { topic: TopicView }): ReactNode {
  const { name, storage } = topic;
  const current = storage.source === "override" ? storage.engine : "auto";
  const [picked, setPicked] = useState<EngineRequest>();
  const request = picked && picked !== current ? { name, engine: picked } : undefined;
  const preview = useDryRun("setStorage", request);
  const apply = useMutation(
    trpc.topics.setStorage.mutationOptions({
      onSuccess: (switched) => {
        queryClient.setQueryData(trpc.topics.get.queryKey({ name }), switched);
        setPicked(undefined);
      },
    }),
  );

  function pick(engine: EngineRequest | undefined): void {
    apply.reset();
    setPicked(engine);
  }

  return (
    <Card title="Engine" description={`Writing to ${storage.engine}. ${storage.reason}`}>
      <div className="flex flex-col gap-2 px-4 pb-4">
        <EngineChoice value={picked ?? current} onChange={pick} />
        {preview.outcome && (
          <>
            <Notice tone="info">{describeSwitch(topic, preview.outcome)}</Notice>
            <Cautions warnings={preview.outcome.warnings} />
          </>
        )}
        <ErrorNotice error={apply.error ?? preview.error} />
        {request && (
          <div className="flex flex-wrap justify-end gap-2">
            <Button onClick={() => pick(undefined)}>Cancel</Button>
            <Button
              needs="operate"
              tone="primary"
              busy={apply.isPending}
              disabled={!preview.current}
              onClick={() => apply.mutate(request)}
            >
              {request.engine === "auto" ? "Let the policy pick" : `Switch to ${request.engine}`}
            </Button>
            <Curl of={apiCall("topics.setStorage", request)} />
          </div>
        )}
      </div>
    </Card>
  );
}
