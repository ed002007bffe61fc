import type { Partition } from "../../../topics/types";
import type { RequestContext } from "../context";
import type { RequestOf, ResponseOf } from "../wire/apis";
import { PartitionFetch } from "./partition-fetch";

/** The partitions that one Fetch is about. */
export interface FetchScope {
  /** Those worth a look, in the order in which they share the response. */
  candidates(): readonly PartitionFetch[];
  /** Resolves to false when the time ran out, and sooner when a partition changed. */
  wait(timeoutMs: number): Promise<boolean>;
  finish(): ResponseOf<"Fetch">;
}

/** A Fetch outside any session: it looks at every partition that it names, and answers for each. */
export function wholeRequest(request: RequestOf<"Fetch">, context: RequestContext): FetchScope {
  const fetches: PartitionFetch[] = [];
  const watched: Partition[] = [];
  const topics = request.topics.map(({ name, partitions }) => ({
    name,
    fetches: partitions.map((asked) => {
      const each = new PartitionFetch(context, name, asked, request.isolationLevel);
      fetches.push(each);
      if (each.partition) watched.push(each.partition);
      return each;
    }),
  }));
  return {
    candidates: () => fetches,
    wait: (timeoutMs) => context.longPoll.wait(watched, timeoutMs),
    finish: () => ({
      topics: topics.map(({ name, fetches }) => ({ name, partitions: fetches.map((each) => each.finish()) })),
    }),
  };
}
