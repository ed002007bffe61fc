/** A node's part of the list of sessions: those of the shards that it leads. */

import type { Claim } from "../../access/types";
import { sumOf } from "../../common/lists";
import { Pacer } from "../../common/pacer";
import type { SessionRecords } from "../../protocols/mqtt/sessions/session-records";
import type { SessionShard } from "../../protocols/mqtt/sessions/session-shard";
import type { SessionRecord } from "../../protocols/mqtt/sessions/stored";
import type { Sight } from "../gate/sight";
import type { Part } from "./sorted-parts";
import type { SessionListRequest } from "./types";

const STEPS_PER_LOOK = 1_000;

export interface SessionQuestion extends Pick<SessionListRequest, "search" | "state" | "limit"> {
  readonly from: string;
  readonly claim: Claim | undefined;
}

export interface SessionPart extends Part<SessionRecord> {
  readonly total: number;
}

export function connectedCountOf({ byProcess }: SessionRecords): number {
  return sumOf(byProcess.values(), ({ size }) => size);
}

/** Only a search, or a list of one user's, walks them all, since it must count its matches. */
export async function sessionPartOf(
  { records }: SessionShard,
  question: SessionQuestion,
  sight: Sight,
): Promise<SessionPart> {
  const { state, from, limit } = question;
  const search = question.search?.toLowerCase();
  const counts = Boolean(search) || !sight.isTotal;
  const connected = connectedCountOf(records);
  const inState = { connected, offline: records.byClient.size - connected, any: records.byClient.size }[
    state ?? "any"
  ];
  const matches = ({ clientId, userName, owner, connection }: SessionRecord): boolean =>
    sight.hasClientOf(owner?.user) &&
    (!state || (state === "connected") === (connection !== undefined)) &&
    (!search || clientId.toLowerCase().includes(search) || (userName ?? "").toLowerCase().includes(search));

  const pacer = new Pacer();
  const entries: [string, SessionRecord][] = [];
  let found = 0;
  let at: string | undefined = inState === 0 ? undefined : counts ? "" : from;
  while (at !== undefined && (counts || entries.length <= limit)) {
    const walk: Iterable<[string, SessionRecord]> = records.byClient.entriesFrom(at);
    let steps = 0;
    at = undefined;
    for (const [clientId, record] of walk) {
      if (steps++ === STEPS_PER_LOOK) {
        at = clientId;
        break;
      }
      if (!matches(record)) continue;
      found++;
      if (clientId >= from && entries.length <= limit)
        entries.push([clientId, { ...record, will: undefined }]);
    }
    if (pacer.due) await pacer.rest();
  }
  return { entries: entries.slice(0, limit), next: entries[limit]?.[0], total: counts ? found : inState };
}
