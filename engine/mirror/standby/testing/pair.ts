import { expect, onTestFinished } from "vitest";
import { silentLogger } from "../../../common/logger";
import { within as inTime } from "../../../common/patience";
import { temporaryFolder } from "../../../testing/broker";
import { createPartition, send } from "../../../testing/messages";
import { openBucket } from "../../bucket/open";
import { within } from "../../bucket/within";
import { Faults } from "../../testing/faults";
import { withFaults } from "../../testing/faulty-bucket";
import { Site, type SiteBroker } from "../../testing/site";
import { Ledger } from "../ledger";
import { standBy } from "../standby";

export const leaseMs = 400;
export const until = (check: () => unknown) => expect.poll(check, { interval: 10 }).toBeTruthy();
export const NEVER = new AbortController().signal;

/** A primary with one message in `orders`, and what it takes to give it standbys. */
export async function startSite(mirror = {}) {
  const site = new Site();
  const { url } = site;
  const node = within(await openBucket({ url }), "node-1");
  const ledger = new Ledger(node);
  const serve = (options: Parameters<Site["serve"]>[0] = {}) =>
    site.serve({ ...options, mirror: { leaseMs, ...mirror, ...options.mirror } });
  const primary = await serve();
  const orders = await createPartition(primary, { name: "orders", storage: "segment" });
  await send(orders, "a");
  await primary.mirror.catchUp();
  const newestEntry = async () => ledger.entry((await ledger.look()).newest);

  async function startStandby({ dataDir = temporaryFolder(), faults = new Faults() } = {}) {
    const stopping = new AbortController();
    const options = { url, dataDir, nodeId: 1, leaseMs, logger: silentLogger, signal: stopping.signal };
    const tookOver = standBy(withFaults(await openBucket({ url }), faults), options);
    const stop = async () => {
      stopping.abort();
      await tookOver.catch(() => {});
    };
    onTestFinished(() => {
      faults.end();
      return stop();
    });
    /** Resolves when it has had the time to take over twice, and has not. */
    const outwait = async () => {
      const looks = () =>
        faults.calls.filter(({ kind, key }) => kind === "list" && /standby/.test(key)).length;
      const before = looks();
      await until(() => looks() > before + 18);
      expect(await inTime(0, tookOver)).toBe(false);
    };
    const promoted = async () => (await tookOver) && serve({ dataDir });
    return { dataDir, faults, tookOver, stop, outwait, promoted: promoted as () => Promise<SiteBroker> };
  }

  async function addStandby() {
    const count = (await newestEntry())?.standbys.length ?? 0;
    const standby = await startStandby();
    await until(async () => (await newestEntry())?.standbys.length === count + 1);
    return standby;
  }
  return { site, node, ledger, primary, orders, serve, newestEntry, startStandby, addStandby };
}

export const isLeaseWrite = ({ kind, key }) => kind === "put" && key.includes("/lease/");
export const isManifestWrite = ({ kind, key }) => kind === "put" && key.includes("/manifests/");
