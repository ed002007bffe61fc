/** The commands for a node's standbys. They talk only to the bucket. */
import { formatBytes } from "../../engine/admin/words";
import { asBrokerError } from "../../engine/common/errors";
import { openBucket } from "../../engine/mirror/bucket/open";
import type { Bucket } from "../../engine/mirror/bucket/types";
import { within } from "../../engine/mirror/bucket/within";
import { nodePrefix } from "../../engine/mirror/read/manifests";
import {
  forgetStandby,
  listStandbys,
  promoteStandby,
  type Registration,
} from "../../engine/mirror/standby/orders";
import { cannotStart, type Flags, loadSettings } from "../config/load";
import { planMirror } from "../config/mirror";
import { nextStopSignal } from "./exit";

async function run(flags: Flags, command: (node: Bucket) => Promise<string>): Promise<void> {
  const loaded = await loadSettings(flags, process.env);
  const { url, endpoint } = planMirror(loaded) ?? cannotStart("Name the node's mirror, with --mirror");
  const node = within(await openBucket({ url, endpoint }), nodePrefix(loaded.settings.nodeId));
  try {
    process.stdout.write(`${await command(node)}\n`);
  } catch (error) {
    throw asBrokerError(error, "MIRROR_UNAVAILABLE");
  } finally {
    node.close();
  }
}

export const promote = (flags: Flags, wanted: string | undefined): Promise<void> =>
  run(flags, async (node) => {
    const interruption = new AbortController();
    void nextStopSignal().then(() => interruption.abort());
    const { id, wasHandedOver } = await promoteStandby(node, wanted, interruption.signal);
    const outcome = wasHandedOver
      ? "The old one handed over all that it had on disk, and has stopped."
      : "The old one did not hand over, so what it had not mirrored is lost. Make sure that it is stopped.";
    return `${id} is now the primary. ${outcome}`;
  });

export const forget = (flags: Flags, wanted: string | undefined): Promise<void> =>
  run(
    flags,
    async (node) =>
      `${await forgetStandby(node, wanted)} is unregistered. If it still runs, it registers again.`,
  );

export const list = (flags: Flags): Promise<void> =>
  run(
    flags,
    async (node) => (await listStandbys(node)).map(describe).join("\n") || "No standby is registered.",
  );

function describe({
  id,
  host,
  isAlive,
  isAcknowledged,
  manifest,
  missingBytes,
  failure,
}: Registration): string {
  const notes = [
    isAlive ? "running" : "silent",
    isAcknowledged ? "known to the primary" : "not known to the primary",
    manifest && `at manifest ${manifest}`,
    missingBytes && `${formatBytes(missingBytes)} to fetch`,
    failure && `failing: ${failure}`,
  ];
  return `${id}  ${host ?? ""}  ${notes.filter(Boolean).join(", ")}`.replace(/\p{Cc}/gu, " ");
}
