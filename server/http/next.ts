import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { format } from "node:util";
import type { Logger } from "../../engine/common/logger";
import type { Application } from "./listener";

interface NextOptions {
  readonly host: string;
  readonly port: number;
  readonly dev: boolean;
  readonly logger: Logger;
}

/** Next prints to the console, which would put plain text among the log's JSON lines. */
function sendConsoleTo(logger: Logger): void {
  const levels = { log: "debug", info: "debug", warn: "warn", error: "error" } as const;
  for (const [method, level] of Object.entries(levels)) {
    console[method as keyof typeof levels] = (...parts) =>
      logger[level]({ text: format(...parts) }, "From Next");
  }
}

/** The console's pages. In development they are compiled on demand and reload as they change. */
export async function loadNext({ host, port, dev, logger }: NextOptions): Promise<Application> {
  if (!dev) sendConsoleTo(logger);
  Object.assign(process.env, { NODE_ENV: dev ? "development" : "production", NEXT_TELEMETRY_DISABLED: "1" });
  const { default: next } = await import("next");
  // Next takes every upgrade on the server it is given. This one never listens, and gets those that we pass on.
  const upgrades = createServer();
  // This file runs from dist/.
  const dir = fileURLToPath(new URL("..", import.meta.url));
  const app = next({ dev, dir, hostname: host, port, httpServer: upgrades });
  await app.prepare();
  return {
    handle: app.getRequestHandler(),
    upgrade: dev ? (...upgrade) => upgrades.emit("upgrade", ...upgrade) : undefined,
  };
}

/** Loading Next takes longer than all the rest of a start, and many a test never asks for a page. */
export function loadedAtFirstRequest(load: () => Promise<Application>): Application {
  let loading: Promise<Application> | undefined;
  return {
    async handle(request, response) {
      loading ??= load();
      return (await loading).handle(request, response);
    },
  };
}
