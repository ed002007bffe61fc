import { levelEnd } from "../../../common/mqtt-filter";
import { keyAfter } from "../../../common/sorted-map";

/** The character after the slash, and the one after the dollar sign. */
const PAST_SLASH = "0";
const PAST_DOLLAR = "%";

/**
 * For a topic that a filter does not match: a string above it, below which no later topic matches either.
 * Undefined if none does at all. So a walk in sorted order leaps over all that a named level rules out.
 */
export function nextCandidate(levels: readonly string[], topic: string): string | undefined {
  let start = 0;
  for (const level of levels) {
    if (start > topic.length) return keyAfter(topic);
    const end = levelEnd(topic, start);
    if (level === "+" || level === "#") {
      if (start === 0 && topic[0] === "$") return PAST_DOLLAR;
    } else if (end - start !== level.length || !topic.startsWith(level, start)) {
      const wanted = topic.slice(0, start) + level;
      if (topic < wanted) return wanted;
      if (topic < `${wanted}/`) return `${wanted}/`;
      return start === 0 ? undefined : topic.slice(0, start - 1) + PAST_SLASH;
    }
    start = end + 1;
  }
  return topic.slice(0, start - 1) + PAST_SLASH;
}
