/** `build.mjs [server] [types] [assets] [console]` builds those parts, or all, and skips any whose sources are unchanged. */
import { createHash } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { writeClientTypes } from "./client-types.mjs";
import { writeLibraryTypes } from "./library-types.mjs";
import { run } from "./run.mjs";
import { LIBRARY_BUILDS, RELEASE_BUILDS } from "./server-build.mjs";

const SHARED_SOURCES = ["package.json", "package-lock.json", "tsconfig.json", "scripts/build.mjs"];
const NEXT_DIR = process.env.NEXT_DIST_DIR ?? ".next";
const SWAGGER = "public/vendor/swagger-ui";

const PARTS = {
  server: {
    output: "dist",
    sources: ["server", "engine", "scripts/server-build.mjs", "scripts/constants.mjs"],
    async make() {
      rmSync("dist", { recursive: true, force: true });
      await Promise.all([...RELEASE_BUILDS, ...LIBRARY_BUILDS].map(build)).catch(() => process.exit(1));
    },
  },
  types: {
    output: "dist/types",
    sources: ["server", "engine", "scripts"],
    async make() {
      await writeLibraryTypes("dist/types/index.d.cts");
      await writeClientTypes("dist/types/client.d.ts");
      cpSync("dist/types/client.d.ts", "dist/types/client.d.cts");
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
    output: NEXT_DIR,
    sources: ["app", "components", "server", "engine", "next.config.mjs", "postcss.config.mjs"],
    make() {
      run("next", ["build"], { env: { ...process.env, NODE_ENV: "production" } });
      restorePackageNames();
    },
  },
};

function filesIn(path) {
  if (!statSync(path).isDirectory()) return /\.test\.tsx?$/.test(path) ? [] : [path];
  return readdirSync(path)
    .sort()
    .flatMap((name) => filesIn(join(path, name)));
}

/** Next names a package that it does not bundle `NAME-HASH`, and makes a link of that name, which `npm pack` drops. */
function restorePackageNames() {
  const links = join(NEXT_DIR, "node_modules");
  if (!existsSync(links)) return;
  const aliases = readdirSync(links).flatMap((name) =>
    name.startsWith("@") ? readdirSync(join(links, name)) : [name],
  );
  for (const file of filesIn(join(NEXT_DIR, "server")).filter((name) => name.endsWith(".js"))) {
    const code = readFileSync(file, "utf8");
    const restored = aliases.reduce(
      (text, alias) => text.replaceAll(alias, alias.replace(/-\w+$/, "")),
      code,
    );
    if (restored !== code) writeFileSync(file, restored);
  }
  rmSync(links, { recursive: true });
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
