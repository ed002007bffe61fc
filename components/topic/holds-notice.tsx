import { type ReactNode, useState } from "react";
import type { TopicView } from "@/engine/admin/types";
import { countOf } from "../format/units";
import { Notice } from "../ui/notice";

const MAX_NAMED = 3;

/** Says why messages stay that retention or the memory budget would take. */
export function HoldsNotice({ topic }: { topic: TopicView }): ReactNode {
  const holds = topic.holds ?? [];
  // A queue that keeps up is owed something one second and nothing the next, which must not move the page.
  const [hasBeenHeld, setHasBeenHeld] = useState(false);
  if (holds.length > 0 && !hasBeenHeld) setHasBeenHeld(true);
  if (!hasBeenHeld && !topic.heldBack) return null;
  const named = holds
    .slice(0, MAX_NAMED)
    .map(({ holder, messages }) => `${countOf(messages, "message")} for ${holder}`);
  if (holds.length > MAX_NAMED) named.push("more for others");
  return (
    <Notice tone={topic.heldBack ? "warning" : "info"}>
      {topic.heldBack &&
        "Publishers are held back: this topic is pinned to memory, and unconsumed messages fill the budget. Consume them, or switch its engine. "}
      Kept until {topic.lake ? "consumed or in the lake" : "consumed"}, whatever the retention:{" "}
      {new Intl.ListFormat("en").format(named) || (topic.holds ? "nothing now" : "not known now")}.
    </Notice>
  );
}
