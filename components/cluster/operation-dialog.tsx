import type { ReactNode } from "react";
import type { Operation } from "@/engine/admin/types";
import { countOf, formatBytes } from "../format/units";
import { PreviewDialog, type PreviewDialogProps } from "../ui/confirm-dialog";
import { Cautions, Notice } from "../ui/notice";

/** Only what takes a typed word is shown as a danger. */
export function OperationDialog<Outcome extends { warnings: string[] }>(
  props: PreviewDialogProps<Outcome>,
): ReactNode {
  const preview = (outcome: Outcome): ReactNode => (
    <>
      {props.preview(outcome)}
      <Cautions warnings={outcome.warnings} />
    </>
  );
  return <PreviewDialog {...props} isHarmless={!props.confirmation} preview={preview} />;
}

export const changesNothing = ({ groups }: Operation): boolean => groups === 0;

export function previewOperation({ groups, bytes }: Operation): ReactNode {
  if (groups === 0) return <Notice tone="good">No replica group needs to change.</Notice>;
  return (
    <Notice tone="info">
      This changes <strong className="font-semibold">{countOf(groups, "replica group")}</strong>, and copies{" "}
      {bytes > 0 ? `about ${formatBytes(bytes)}` : "no messages"}.
    </Notice>
  );
}
