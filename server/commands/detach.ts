import { fromOutcome } from "../../engine/admin/calls";
import { type Flags, loadSettings } from "../config/load";
import { startThread } from "../threads/bridge";
import type { VerifyThread } from "../threads/verify.thread";
import { exitWith } from "./exit";

export async function detach(flags: Flags): Promise<never> {
  const { dataDir } = (await loadSettings(flags, process.env)).settings;
  const nodeId = fromOutcome(await startThread<VerifyThread>("verify", exitWith).detach(dataDir));
  console.log(
    `${dataDir} has left its cluster. Serve it with --node-id ${nodeId}: alone, or as the first node under an unused --etcd-prefix.`,
  );
  process.exit(0);
}
