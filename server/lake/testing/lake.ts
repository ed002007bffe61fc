import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { openBucket } from "../../../engine/mirror/bucket/open";
import { temporaryFolder } from "../../../engine/testing/broker";
import { query } from "../../transfer/testing/duckdb";
import { encodeLakeFile } from "../encode";

/** As docs/lake.md has it. `$files` is the pattern. */
const LAKE_TABLE =
  "read_parquet($files, hive_partitioning = true, hive_types = {'topic': VARCHAR, 'date': DATE})";

export function lakeIn(folder: string) {
  const root = join(folder, "lake");
  const select = (sql) => query(sql.replace("LAKE", LAKE_TABLE), { files: `${root}/*/*/*.parquet` });
  const files = () =>
    (existsSync(root) ? readdirSync(root, { recursive: true }) : [])
      .filter((path) => /^topic=.*\/\d[^/]*\.parquet$/.test(path))
      .map((path) => join(root, path))
      .sort();
  const values = async () =>
    files().length === 0
      ? []
      : (await select(`SELECT value FROM LAKE ORDER BY "partition", "offset", value`)).map(
          ({ value }) => value,
        );
  return { select, files, values };
}

/** A bucket in a folder. Each of the lake's calls goes through `around`, which a test replaces to disturb it. */
export function testLake({ fileBytes = undefined } = {}) {
  const folder = temporaryFolder();
  const url = pathToFileURL(folder).href;
  const through = (key, call) => (key.startsWith("lake") ? lake.around(call) : call());
  const disturbed = (real) => ({
    ...real,
    put: (key, ...rest) => through(key, () => real.put(key, ...rest)),
    get: (key, ...rest) => through(key, () => real.get(key, ...rest)),
    delete: (keys, ...rest) => through(keys[0] ?? "", () => real.delete(keys, ...rest)),
    async *list(prefix, ...rest) {
      yield* await through(prefix, async () => real.list(prefix, ...rest));
    },
  });
  const lake = {
    ...lakeIn(folder),
    folder,
    around: (call) => call(),
    options: {
      mirror: { url, sync: false, onFenced() {} },
      lake: { encode: encodeLakeFile, fileBytes },
      openBucket: async (where) => disturbed(await openBucket(where)),
    },
    fail() {
      lake.around = () => Promise.reject(new Error("The bucket is down"));
    },
    heal() {
      lake.around = (call) => call();
    },
  };
  return lake;
}
