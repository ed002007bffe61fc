/** DuckDB's SQL for the files under `prefix`, of the mirror at `url`. */
export function lakeQuery(url: string, prefix: string): string {
  const root = url.startsWith("file:") ? decodeURIComponent(new URL(url).pathname) : url;
  const files = `${root.replace(/\/$/, "")}/${prefix}*/*.parquet`;
  return `SELECT * FROM read_parquet('${files.replaceAll("'", "''")}', hive_partitioning = true) LIMIT 10;`;
}
