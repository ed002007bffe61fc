import { ArrowDownToLine, Check, Crown, Hourglass, LogOut, X } from "lucide-react";
import type { ReactNode } from "react";
import type { MemberView } from "@/engine/admin/types";
import { formatAge, formatBytes } from "../format/units";

const LOOKS = {
  leader: { Icon: Crown, label: "Leader", style: "bg-accent/12 font-medium text-accent" },
  "in-sync": { Icon: Check, label: "In sync", style: "bg-good/8 text-good" },
  lagging: { Icon: Hourglass, label: "Lagging", style: "bg-amber-400/15 font-medium text-warning" },
  copying: {
    Icon: ArrowDownToLine,
    label: "Copying",
    style: "border border-accent/50 border-dashed text-accent",
  },
  offline: { Icon: X, label: "Offline", style: "bg-danger/10 font-medium text-danger" },
};

const shortAge = (ageMs: number): string =>
  formatAge(ageMs)
    .replace(/seconds?/, "s")
    .replace(/minutes?/, "min");

/** A replica's state has a colour, an icon and a word. A phone has room for the first two. */
export function ReplicaCell({ member }: { member: MemberView | undefined }): ReactNode {
  if (!member) return <span className="sr-only">No replica</span>;
  const { state, move, lagBytes, lagMs } = member;
  const { Icon, label, style } = LOOKS[state === "lagging" && move === "joining" ? "copying" : state];
  const age = state === "lagging" && move !== "joining" && lagMs ? shortAge(lagMs) : "";
  // A leader knows the bytes only while the replica is connected to it.
  const behind = state === "lagging" && lagBytes ? ` ${formatBytes(lagBytes)}` : age && ` ${age}`;
  const since = age && lagBytes ? `, for ${age}` : "";
  return (
    <span
      title={`${label}${behind}${since}${move === "leaving" ? ", moving away" : ""}`}
      className={`flex h-7 items-center gap-1.5 rounded-md px-2 text-xs max-sm:justify-center max-sm:px-0 ${style}`}
    >
      <Icon className="size-3.5 shrink-0" />
      <span className="truncate max-sm:sr-only">
        {label}
        {behind}
      </span>
      {move === "leaving" && (
        <LogOut
          role="img"
          aria-hidden={false}
          aria-label="moving away"
          className="size-3 shrink-0 sm:ml-auto"
        />
      )}
    </span>
  );
}

export function ReplicaLegend(): ReactNode {
  return (
    <p className="flex flex-wrap gap-x-3 gap-y-1 px-4 pb-3 text-muted text-xs sm:hidden">
      {Object.values(LOOKS).map(({ Icon, label }) => (
        <span key={label} className="flex items-center gap-1">
          <Icon className="size-3" />
          {label}
        </span>
      ))}
    </p>
  );
}
