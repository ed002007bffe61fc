import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT_DIR = fileURLToPath(new URL("..", import.meta.url));
export const BENCH_DIR = join(ROOT_DIR, "bench");
export const CACHE_DIR = join(ROOT_DIR, ".cache", "bench");
