import type { ReactNode } from "react";
import type { AmqpRemoval } from "@/engine/admin/types";
import { countOf } from "../format/units";
import { ConfirmDialog, type ConfirmDialogProps } from "../ui/confirm-dialog";

/** Such as "2 queues and 1 binding", from counts that are named in the plural. */
export function listCounts(counts: Readonly<Record<string, number>>): string {
  const parts = Object.entries(counts).flatMap(([plural, count]) =>
    count > 0 ? countOf(count, plural === "vhosts" ? "virtual host" : plural.slice(0, -1)) : [],
  );
  return new Intl.ListFormat("en-GB").format(parts) || "nothing";
}

export const describeRemoval = ({ removes, warnings }: AmqpRemoval): string =>
  [`This removes ${listCounts(removes)}.`, ...warnings].join("\n");

export function RemovalDialog(props: Omit<ConfirmDialogProps<AmqpRemoval>, "children">): ReactNode {
  return <ConfirmDialog {...props}>{describeRemoval}</ConfirmDialog>;
}
