/** The demo's clients, on a thread of their own so that they slow neither the engine nor the console. */
import type { Settings } from "../config/settings";
import type { Endpoints } from "../demo/topic-driver";
import { startDemoTraffic } from "../demo/traffic";
import { createLogger } from "../logger";
import { serveThread } from "./bridge";

export interface DemoThread {
  start(options: Endpoints & Pick<Settings, "logLevel">): Promise<void>;
  stop(): Promise<void>;
}

let starting: ReturnType<typeof startDemoTraffic> | undefined;

serveThread({
  async start({ logLevel, ...endpoints }) {
    starting = startDemoTraffic(endpoints, createLogger(logLevel));
    await starting;
  },
  async stop() {
    const stopTraffic = await starting;
    await stopTraffic?.();
  },
} satisfies DemoThread);
