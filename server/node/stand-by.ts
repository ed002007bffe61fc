/** The HTTP port of a node that is a standby: it is healthy, not ready, and serves nothing else. */
import { fromOutcome } from "../../engine/admin/calls";
import { UNKNOWN_POLICY } from "../../engine/admin/gate/logins";
import type { Binding } from "../config/listeners";
import { createGuard } from "../http/guard";
import { type Application, type Door, HttpListener } from "../http/listener";
import { createLogger } from "../logger";
import type { EngineThread } from "../threads/engine.thread";
import type { NodeCertificates } from "../tls/node-certificates";
import type { StoreOptions } from "./open-store";

export { hasTakenOver } from "../../engine/mirror/standby/standby-folder";

const STANDBY_MESSAGE = "BraidMQ is a standby";

const NO_DOOR: Door = { takes: () => false, refusalOf: () => undefined, upgrade() {} };

const STANDING_BY: Application = {
  async handle({ url = "" }, response) {
    const [status, body] = /^\/api\/v1\/health(\?|$)/.test(url)
      ? [200, { status: "ok", role: "standby" }]
      : [503, { code: "NOT_READY", message: "This node is a standby. Use the primary" }];
    // Or a client would keep a connection that the takeover cuts.
    response.writeHead(status, { "content-type": "application/json", connection: "close" });
    response.end(JSON.stringify(body));
  },
};

/** Resolves with the HTTP port, free again, once the node has taken over. A signal ends the process. */
export async function standBy(
  engine: EngineThread,
  store: StoreOptions,
  binding: Binding,
  certificates: NodeCertificates,
  stopSignal: Promise<string>,
): Promise<number> {
  const { settings, mirror } = store;
  const logger = createLogger(settings.logLevel);
  const guard = createGuard(settings, binding.advertisedHost, async () => ({
    ...UNKNOWN_POLICY,
    http: true,
  }));
  const http = await HttpListener.open(binding, guard, NO_DOOR, {
    transport: certificates.transports.of("http"),
    logger,
  });
  const { port: httpPort } = http;
  http.serve(STANDING_BY);
  certificates.follow(async () => {}, logger, http.draining);
  logger.child({}, { level: "info" }).info({ httpPort, mirror: mirror?.url }, STANDBY_MESSAGE);

  const tookOver = engine.standBy(store).then(fromOutcome);
  const outcome = await Promise.race([tookOver, stopSignal]);
  if (typeof outcome === "string") {
    logger.info({ signal: outcome }, "Stopping");
    await engine.stop();
    logger.info("Stopped");
    process.exit(0);
  }
  http.close();
  return httpPort;
}
