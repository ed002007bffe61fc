/** The process that `startBroker` forks. Its first message holds the options, and a second one stops it. */
import { once } from "node:events";
import { exitWith } from "../commands/exit";
import { makeTemporaryFolder } from "../commands/temporary-folder";
import { runNode } from "../node/run-node";
import type { BrokerOptions } from ".";
import { settingsOf } from "./settings";

async function run(): Promise<never> {
  const [{ demo = false, ...options }] = (await once(process, "message")) as [BrokerOptions];
  const stopRequest = new Promise<string>((resolve) => {
    process.on("message", () => resolve("stop()"));
    process.on("disconnect", () => resolve("the parent's end"));
    if (!process.connected) resolve("the parent's end");
  });
  const dataDir = options.dataDir ?? (demo ? undefined : makeTemporaryFolder("test"));
  return runNode(await settingsOf({ ...options, dataDir }), {
    demo,
    dev: false,
    lazyConsole: true,
    stopRequest,
    // A parent that has gone is seen above.
    onReady: (ready) => process.send?.({ ready }, () => {}),
  });
}

await run().catch(exitWith);
