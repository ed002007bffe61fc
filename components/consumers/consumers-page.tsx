"use client";

import type { ReactNode } from "react";
import { CONSUMER_GROUP_STATES } from "@/engine/admin/types";
import { useViewState } from "../data/view-state";
import { optionsOf } from "../ui/field";
import { ListFilter, ListSearch } from "../ui/list-search";
import { NotFound } from "../ui/states";
import { GroupList, NoGroups } from "./group-list";
import { STATE_LABELS } from "./labels";

function NoMatch(): ReactNode {
  return <NotFound title="No group matches" list={["/consumers", "groups"]} />;
}

export function ConsumersPage(): ReactNode {
  const view = useViewState();
  const search = view.text("search");
  const state = view.oneOf("state", CONSUMER_GROUP_STATES);
  return (
    <>
      <div className="flex flex-wrap items-center gap-2">
        <ListSearch label="Search groups" placeholder="Search groups" search={search} />
        <ListFilter label="State" name="state" any="Any state" options={optionsOf(STATE_LABELS)} />
      </div>
      <GroupList
        filter={{ search, state }}
        empty={search || state ? <NoMatch /> : <NoGroups title="No consumer groups yet" topic="greetings" />}
      />
    </>
  );
}
