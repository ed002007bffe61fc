import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";

export async function query(sql, values = {}) {
  const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
  const connection = await instance.connect();
  try {
    return (await connection.runAndReadAll(sql, values)).getRowObjectsJS();
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

/** Runs `sql`, in which `$file` is the path of a file that holds `bytes`. */
export async function queryFile(bytes, sql) {
  const folder = await mkdtemp(join(tmpdir(), "braidmq-duckdb-"));
  try {
    const file = join(folder, "export");
    await writeFile(file, bytes);
    return await query(sql, { file });
  } finally {
    await rm(folder, { recursive: true });
  }
}
