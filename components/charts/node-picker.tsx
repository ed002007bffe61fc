import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { trpc } from "../data/trpc";
import { changeView, useViewState } from "../data/view-state";
import { Select } from "../ui/field";

/** Undefined for the sum over the live nodes. */
export const usePickedNode = (): number | undefined => useViewState().count("node");

/** A single node has nothing to pick. */
export function NodePicker(): ReactNode {
  const picked = usePickedNode();
  const ids = useQuery(trpc.node.cluster.queryOptions()).data?.nodes.map(({ id }) => id) ?? [];
  if (picked !== undefined && !ids.includes(picked)) ids.push(picked);
  if (ids.length < 2) return null;
  return (
    <Select<string>
      aria-label="Node"
      value={String(picked ?? "")}
      options={[["", "All live nodes"], ...ids.map((id): [string, string] => [`${id}`, `Node ${id}`])]}
      onChange={(node) => changeView({ node: node || undefined }, "replace")}
    />
  );
}
