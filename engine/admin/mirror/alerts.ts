/** What is wrong with this node's mirror and its part of the lake. Every id starts with `mirror:`. */
import type { LakeTopicStatus } from "../../mirror/lake/types";
import type { MirrorStatus } from "../../mirror/types";
import type { Alert } from "../types";
import { counted, formatBytes, formatSeconds, namesListed } from "../words";

/** A single failed request is retried, and is nobody's business. */
const FAILING_MS = 3_000;
const LAGGING_MS = 30_000;
const CRITICAL_MS = 5 * 60_000;
const LAKE_FAILING_MS = 10_000;
const LAKE_BEHIND_MS = 15 * 60_000;
const MISSED_SHOWN_MS = 24 * 60 * 60_000;

const alert = (
  id: string,
  severity: Alert["severity"],
  message: string,
  topic: string | null = null,
): Alert => ({
  id: `mirror:${id}`,
  severity,
  message,
  topic,
});

const formatMs = (ms: number): string => formatSeconds(ms / 1000);
const sentence = (text: string): string => (/[.?]$/.test(text) ? text : `${text}.`);

function progressAlerts(status: MirrorStatus, now: number): Alert[] {
  const { mode, failure, lagBytes, lagMs, leaseLapsed } = status;
  const atRisk = `${formatBytes(lagBytes)} would be lost with this disk`;
  if (failure && now - failure.since >= FAILING_MS) {
    const failingMs = now - failure.since;
    const holdsWrites = mode === "sync" || leaseLapsed;
    const effect = holdsWrites
      ? "Writes are not acknowledged until it works again"
      : `The broker goes on and keeps trying${lagBytes > 0 ? `, but ${atRisk}` : ""}`;
    const severity = holdsWrites || failingMs >= CRITICAL_MS ? "critical" : "warning";
    const message = `The mirror has been failing for ${formatMs(failingMs)}. ${effect}. ${sentence(failure.message)}`;
    return [alert("failing", severity, message)];
  }
  if (lagMs < LAGGING_MS) return [];
  const message = `The mirror is ${formatMs(lagMs)} behind, so ${atRisk}. It is still making its first copy, or the bucket is slower than the writes.`;
  return [alert("lagging", "warning", message)];
}

function damageAlerts({ damagedObjects: keys }: MirrorStatus): Alert[] {
  if (keys.length === 0) return [];
  const message =
    `The mirror has lost ${counted(keys.length, "object")} to damage or deletion: ${namesListed(keys)}. ` +
    "The messages that were only there cannot be read. If the bucket keeps versions, put the earlier ones back.";
  return [alert("damaged", "critical", message)];
}

function restoreAlerts({ mode, url, arrivingBytes }: MirrorStatus): Alert[] {
  const arriving = formatBytes(arrivingBytes);
  if (mode === "read-only") {
    const message =
      `This node still needs ${arriving} from ${url}, but runs without --mirror, so nothing new is mirrored. ` +
      "Keep the bucket until that has arrived, or restart with --mirror.";
    return [alert("read-only", "warning", message)];
  }
  if (arrivingBytes === 0) return [];
  const message = `${arriving} of older files are still arriving from the mirror. Reading them is slower until then.`;
  return [alert("arriving", "info", message)];
}

function standbyAlerts({ standbys, leaseLapsed }: MirrorStatus, now: number): Alert[] {
  const alerts = standbys.flatMap(({ id, host, isAlive, seenAt, failure }) => {
    const gone =
      `has been silent for ${formatMs(now - seenAt)}, so it would not take over. While it is registered, an outage of ` +
      `the bucket stops writes. Start it again, or run \`braidmq forget-standby ${id}\` with this node's --mirror.`;
    // This node learns of it through the bucket, so without a lease it cannot tell.
    const problem = isAlive ? failure && `does not keep up. ${sentence(failure)}` : !leaseLapsed && gone;
    return problem ? alert(`standby:${id}`, "warning", `The standby on ${host} ${problem}`) : [];
  });
  const lapsed =
    "This node has not renewed its lease in the bucket, so a standby may take over. It acknowledges nothing until it has.";
  return leaseLapsed ? [alert("lease", "critical", lapsed), ...alerts] : alerts;
}

export const mirrorAlerts = (status: MirrorStatus, now: number): Alert[] =>
  [standbyAlerts, progressAlerts, damageAlerts, restoreAlerts].flatMap((find) => find(status, now));

/** One of each kind, however many topics it is true of. */
export function lakeAlerts(topics: readonly LakeTopicStatus[], now: number): Alert[] {
  const about = (
    id: string,
    severity: Alert["severity"],
    found: readonly LakeTopicStatus[],
    say: (names: string, first: LakeTopicStatus) => string,
  ): Alert[] => {
    const [first] = found;
    const names = namesListed(found.map(({ name }) => JSON.stringify(name)));
    return first ? [alert(id, severity, say(names, first), found.length === 1 ? first.name : null)] : [];
  };
  const isFailing = ({ failure }: LakeTopicStatus): boolean =>
    failure !== undefined && now - failure.since >= LAKE_FAILING_MS;
  const behind = topics.filter((topic) => !isFailing(topic) && topic.lagMs >= LAKE_BEHIND_MS);
  const missing = topics.filter(({ missed }) => missed && now - missed.at < MISSED_SHOWN_MS);
  const waits = "Retention waits for it while the disk has room.";
  return [
    ...about(
      "lake-failing",
      "warning",
      topics.filter(isFailing),
      (names, { failure }) =>
        `The lake of ${names} cannot be written. ${waits} ${sentence(failure?.message ?? "")}`,
    ),
    ...about(
      "lake-behind",
      "warning",
      behind.sort((a, b) => b.lagMs - a.lagMs),
      (names, { lagMs }) => `The lake of ${names} is up to ${formatMs(lagMs)} behind. ${waits}`,
    ),
    ...about(
      "lake-missed",
      "critical",
      missing,
      (names) =>
        `The lake lacks some messages of ${names}, which were removed or unreadable before they were written. The log names their offsets.`,
    ),
  ];
}
