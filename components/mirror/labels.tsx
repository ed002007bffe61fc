import { Cloud, CloudCheck, HardDrive } from "lucide-react";
import type { ReactNode } from "react";
import type { FilePlace, NodeMirrorView } from "@/engine/admin/types";
import { StatusLabel } from "../ui/labels";

/** The tail is mirrored about once a second, so a busy node is always a little behind. */
const KEEPING_UP_MS = 5_000;

export const MODES = {
  off: { label: "Off", detail: "Nothing is mirrored" },
  "read-only": { label: "Read-only", detail: "Nothing new is mirrored" },
  async: { label: "Async", detail: "Acks do not wait for it" },
  sync: { label: "Sync", detail: "Acks wait for the bucket" },
} as const;

export function MirrorState({ failure, lagMs, leaseLapsed }: Omit<NodeMirrorView, "id">): ReactNode {
  if (leaseLapsed) return <StatusLabel good={false}>No lease</StatusLabel>;
  if (failure) return <StatusLabel good={false}>Failing</StatusLabel>;
  if (lagMs === null) return <StatusLabel good="partly">Incomplete</StatusLabel>;
  if (lagMs > KEEPING_UP_MS) return <StatusLabel good="partly">Behind</StatusLabel>;
  return <StatusLabel good>Keeping up</StatusLabel>;
}

const PLACES = {
  disk: { Icon: HardDrive, label: "Disk" },
  both: { Icon: CloudCheck, label: "Disk and bucket" },
  bucket: { Icon: Cloud, label: "Bucket only" },
} as const;

export function PlaceLabel({ place }: { place: FilePlace | "memory" }): ReactNode {
  if (place === "memory") return "Memory";
  const { Icon, label } = PLACES[place];
  return (
    <span className="flex items-center gap-1.5">
      <Icon className="size-3.5 shrink-0 text-muted" />
      <span className="max-sm:sr-only">{label}</span>
    </span>
  );
}
