/** `build.mjs [server] [assets] [console]` builds those parts, or all, and skips any whose sources are unchanged. */
import { createHash } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { run } from "./run.mjs";
import { LIBRARY_BUILDS, SERVER_BUILD } from "./server-build.mjs";

const SHARED_SOURCES = ["package.json", "package-lock.json", "tsconfig.json", "scripts/build.mjs"];
const SWAGGER = "public/vendor/swagger-ui";

const PARTS = {
  server: {
    output: "dist",
    sources: ["server", "engine", "scripts/server-build.mjs"],
    async make() {
      rmSync("dist", { recursive: true, force: true });
      await Promise.all([SERVER_BUILD, ...LIBRARY_BUILDS].map(build)).catch(() => process.exit(1));
    },
  },
  assets: {
    output: SWAGGER,
    sources: [],
    make() {
      for (const file of ["swagger-ui-bundle.js", "swagger-ui.css", "LICENSE", "NOTICE"]) {
        cpSync(join("node_modules/swagger-ui-dist", file), join(SWAGGER, file));
      }
    },
  },
  console: {
    output: process.env.NEXT_DIST_DIR ?? ".next",
    sources: ["app", "components", "server", "engine", "next.config.mjs", "postcss.config.mjs"],
    make: () => run("next", ["build"], { env: { ...process.env, NODE_ENV: "production" } }),
  },
};

function filesIn(path) {
  if (!statSync(path).isDirectory()) return /\.test\.tsx?$/.test(path) ? [] : [path];
  return readdirSync(path)
    .sort()
    .flatMap((name) => filesIn(join(path, name)));
}

function fingerprint(sources) {
  const hash = createHash("sha256");
  for (const file of sources.filter(existsSync).flatMap(filesIn))
    hash.update(`${file}\0`).update(readFileSync(file));
  return hash.digest("hex");
}

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) {
  const { output, sources, make } = PARTS[name];
  const stampFile = join(output, ".sources");
  const stamp = fingerprint([...SHARED_SOURCES, ...sources]);
  if (existsSync(stampFile) && readFileSync(stampFile, "utf8") === stamp) continue;
  await make();
  writeFileSync(stampFile, stamp);
}
