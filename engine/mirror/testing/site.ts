/** A mirror in a folder, with faults, and the brokers that write it or come from it. */
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { onTestFinished } from "vitest";
import {
  openTestBroker,
  type TestBroker,
  type TestBrokerOptions,
  temporaryFolder,
} from "../../testing/broker";
import { openBucket } from "../bucket/open";
import { within } from "../bucket/within";
import { readNewestCut, type StoredCut } from "../read/manifests";
import { type RestoreOptions, restoreFolder } from "../restore/restore";
import type { MirrorOptions } from "../types";
import { Faults } from "./faults";
import { withFaults } from "./faulty-bucket";

export type SiteBroker = TestBroker & { faults: Faults; fenced: string[] };
type ServeOptions = Omit<TestBrokerOptions, "mirror"> & {
  mirror?: Partial<MirrorOptions> | false;
  faults?: Faults;
};

export class Site {
  readonly folder = temporaryFolder();
  readonly url = pathToFileURL(this.folder).href;

  /** Each broker has faults of its own, so that one can be cut off for good. */
  async serve({ mirror, faults = new Faults(), ...options }: ServeOptions = {}): Promise<SiteBroker> {
    const fenced: string[] = [];
    onTestFinished(() => faults.end());
    const onFenced = (reason: string) => fenced.push(reason);
    const broker = await openTestBroker({
      ...options,
      openBucket: async (where) => withFaults(await openBucket(where), faults),
      mirror: mirror === false ? undefined : { url: this.url, sync: false, roundMs: 20, onFenced, ...mirror },
    });
    return { ...broker, faults, fenced };
  }

  async restore(options: Partial<RestoreOptions> = {}, faults = new Faults()) {
    const { url } = this;
    const dataDir = options.dataDir ?? temporaryFolder();
    const bucket = withFaults(await openBucket({ url }), faults);
    return { dataDir, ...(await restoreFolder(bucket, { url, dataDir, nodeId: 1, ...options })) };
  }

  async serveRestored(options: ServeOptions = {}): Promise<SiteBroker> {
    return this.serve({ ...options, dataDir: (await this.restore()).dataDir });
  }

  /** As far as the mirror can tell, its machine is gone. */
  async lose(broker: SiteBroker): Promise<void> {
    broker.faults.fault = "down";
    await broker.close();
  }

  async newestCut(): Promise<StoredCut> {
    return (await readNewestCut(within(await openBucket({ url: this.url }), "node-1"))) as StoredCut;
  }

  pathOf(key: string): string {
    return join(this.folder, "node-1", key);
  }

  keys(folder: "data" | "manifests"): string[] {
    return readdirSync(this.pathOf(folder))
      .filter((name) => !name.startsWith("."))
      .sort()
      .map((name) => `${folder}/${name}`);
  }

  flipBit(key: string, position = 10): void {
    const bytes = readFileSync(this.pathOf(key));
    bytes[position] ^= 1;
    writeFileSync(this.pathOf(key), bytes);
  }
}

export function logBytesIn(folder: string): number {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".log"))
    .reduce((sum, name) => sum + (statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0), 0);
}
