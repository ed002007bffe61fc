"use client";

import { useQuery } from "@tanstack/react-query";
import { History, Trash2 } from "lucide-react";
import { usePathname } from "next/navigation";
import { type ReactNode, useState } from "react";
import type { ConsumerGroupView } from "@/engine/admin/types";
import { RangePicker } from "../charts/history";
import { groupOfPath } from "../data/paths";
import { api, POLL_MS, trpc } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { countOf } from "../format/units";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Tabs } from "../ui/choice";
import { Notice } from "../ui/notice";
import { ErrorNotice, Loaded, NotFound } from "../ui/states";
import { causeInGroup } from "./causes";
import { DeleteGroupDialog } from "./delete-group-dialog";
import { GroupFigures } from "./group-figures";
import { MemberTable, PartitionTable } from "./group-tables";
import { LagCharts } from "./lag-charts";
import { ResetDialog } from "./reset-dialog";

const TABS = [
  ["partitions", "Partitions"],
  ["members", "Members"],
] as const;

function GroupDetail({ group }: { group: ConsumerGroupView }): ReactNode {
  const tab = useViewState().oneOf("tab", ["members"]) ?? "partitions";
  const [dialog, setDialog] = useState<"reset" | "delete">();
  const close = (): void => setDialog(undefined);
  const { id, lag } = group;
  const cause = causeInGroup(group);
  return (
    <>
      {cause && <Notice tone="warning">{cause}</Notice>}
      {group.unavailablePartitions > 0 && (
        <Notice tone="warning">
          The lag leaves out {countOf(group.unavailablePartitions, "partition")} whose leader did not answer.
        </Notice>
      )}
      <div className="flex flex-wrap items-center gap-2">
        <Button needs="operate" onClick={() => setDialog("reset")}>
          <History />
          Reset offsets
        </Button>
        <Button needs="operate" className="mr-auto" onClick={() => setDialog("delete")}>
          <Trash2 />
          Delete
        </Button>
        <RangePicker />
      </div>
      <LagCharts
        of={`group ${id}`}
        load={(range) => api.groups.history.query({ id, range })}
        now={lag === null ? undefined : { ...group, lag }}
      />
      <Tabs
        label="Views of the group"
        value={tab}
        options={TABS}
        onChange={(next) => changeView({ tab: next === "members" ? next : undefined, cursor: undefined })}
      >
        {tab === "members" ? <MemberTable group={group} /> : <PartitionTable group={group} />}
      </Tabs>
      {dialog === "reset" && <ResetDialog group={group} onClose={close} />}
      {dialog === "delete" && <DeleteGroupDialog group={group} onClose={close} />}
    </>
  );
}

export function GroupPage(): ReactNode {
  const id = groupOfPath(usePathname()) ?? "";
  const query = useQuery(
    trpc.groups.get.queryOptions(
      { id },
      {
        // The answer lists every partition, so a very wide group is asked about less often.
        refetchInterval: ({ state }) => Math.max(POLL_MS, 2 * (state.data?.partitions.length ?? 0)),
        enabled: id !== "",
      },
    ),
  );

  if (query.error?.data?.brokerCode === "GROUP_NOT_FOUND") {
    return (
      <Card>
        <NotFound
          title="There is no group of this name"
          description="It may have been deleted, or have expired."
          list={["/consumers", "groups"]}
        />
      </Card>
    );
  }
  return (
    <>
      <GroupFigures group={query.data} />
      {/* The node answers and the coordinator does not, which nothing else on the page would show. */}
      {query.data && query.error?.data && <ErrorNotice error={query.error} />}
      <Loaded query={query}>{(group) => <GroupDetail group={group} />}</Loaded>
    </>
  );
}
