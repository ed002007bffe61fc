import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";

/** Runs `sql`, in which `$file` is the path of a file that holds `bytes`. */
export async function queryFile(bytes, sql) {
  const folder = await mkdtemp(join(tmpdir(), "braidmq-duckdb-"));
  const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
  const connection = await instance.connect();
  try {
    const file = join(folder, "export");
    await writeFile(file, bytes);
    return (await connection.runAndReadAll(sql, { file })).getRowObjectsJS();
  } finally {
    connection.closeSync();
    instance.closeSync();
    await rm(folder, { recursive: true });
  }
}
