/** A mirror that an earlier release wrote must restore whole in this one. Never rewrite one: add the next. */
import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../testing/broker";
import { filesIn } from "../../testing/folders";
import { recordingLogger } from "../../testing/log";
import { partitionOf, send, valuesOf } from "../../testing/messages";
import { Site } from "../testing/site";

const SAMPLE = new URL("../../testing/stored/format-1-mirror/", import.meta.url);
const VALUES = [...Array.from({ length: 12 }, (_, at) => `value-${at}`.padEnd(100, ".")), "tail"];

async function restored(site) {
  const { dataDir, damage, missingBytes } = await site.restore();
  expect([damage, missingBytes > 0]).toEqual([[], true]);
  // A restore leaves out an index that it cannot read, and would hide a change to its format.
  expect(filesIn(dataDir, /\.index$|CURRENT$/)).toHaveLength(8);
  return dataDir;
}

function copied() {
  const dataDir = temporaryFolder();
  cpSync(new URL("folder", SAMPLE), dataDir, { recursive: true });
  return dataDir;
}

test.each([
  ["a restore", restored],
  ["its own folder", copied],
])("a mirror of format 1 serves and goes on from %s", async (_, folderOf) => {
  const site = new Site();
  cpSync(new URL("bucket", SAMPLE), site.folder, { recursive: true });
  const dataDir = await folderOf(site);
  expect(filesIn(dataDir, /\.remote$/).length).toBeGreaterThan(1);
  const logger = recordingLogger();
  const now = () => Date.UTC(2027, 0, 1, 1);
  const broker = await site.serve({ dataDir, logger, now });
  for (const name of ["kv", "segment", "cold"]) {
    expect(await valuesOf(partitionOf(broker, name))).toEqual(VALUES);
    await send(partitionOf(broker, name), "new");
  }
  await expect.poll(() => broker.mirror.status().arrivingBytes).toBe(0);
  expect(broker.mirror.status().coldBytes).toBeGreaterThan(1_500);
  expect(logger.lines).toEqual([]);
  await broker.close();

  const next = await site.serveRestored({ now });
  for (const name of ["kv", "segment", "cold"])
    expect(await valuesOf(partitionOf(next, name))).toEqual([...VALUES, "new"]);
});
