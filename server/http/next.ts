import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import type { Application } from "./listener";

/** The console and the API. In development they are compiled on demand and reload as they change. */
export async function loadNext({
  host,
  port,
  dev,
}: {
  host: string;
  port: number;
  dev: boolean;
}): Promise<Application> {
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
