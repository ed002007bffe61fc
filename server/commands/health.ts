/** A health check for images that have no curl. It finds the node by the variables and file that `serve` reads. */
import { BrokerError, messageOf } from "../../engine/common/errors";
import { formatAddress } from "../address";
import { planListeners } from "../config/listeners";
import { type Flags, loadSettings } from "../config/load";
import { requestOwn } from "../own-clients";

const ANSWER_LIMIT_MS = 5_000;

export async function health(flags: Flags, asksReady: boolean): Promise<void> {
  const { settings } = await loadSettings(flags, process.env);
  const { localHost, port } = planListeners(settings, true).http;
  const origin = `${settings.tlsCert ? "https" : "http"}://${formatAddress(localHost, port)}`;
  const url = `${origin}/api/v1/${asksReady ? "ready" : "health"}`;
  const { ok, text } = await requestOwn(url, {
    agent: false,
    signal: AbortSignal.timeout(ANSWER_LIMIT_MS),
  }).catch((error: Error) => ({ ok: false, text: messageOf(error.cause ?? error) }));
  if (!ok) throw new BrokerError("NOT_READY", `${url}: ${text}`);
  process.stdout.write(`${text}\n`);
}
