/** Writes the declarations of `braidmq/client` as one file, which imports nothing but tRPC. */
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { root } from "./run.mjs";

const ROUTER_IMPORT = /^import type \{ router \} from .*\n/m;

export function writeClientTypes(outFile) {
  mkdirSync(dirname(outFile), { recursive: true });
  // Within the checkout, so that the compiler finds its packages.
  const folder = mkdtempSync(join(root, "node_modules", ".client-types-"));
  try {
    const compilerOptions = {
      noEmit: false,
      noCheck: true,
      declaration: true,
      emitDeclarationOnly: true,
      rootDir: root,
      outDir: folder,
    };
    const project = {
      extends: join(root, "tsconfig.json"),
      compilerOptions,
      include: [],
      files: [join(root, "server/client/index.ts")],
    };
    writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(project));
    const compiler = join(root, "node_modules/typescript/bin/tsc");
    execFileSync(process.execPath, [compiler, "--project", folder], { stdio: "inherit" });
    const emitted = (name) => readFileSync(join(folder, "server/client", `${name}.d.ts`), "utf8");
    const router = emitted("procedures").replace("export declare const router", "declare const router");
    const text = `${emitted("index").replace(ROUTER_IMPORT, "")}${router}export {};\n`;
    const foreign = /(?:from |import\()"(?!@trpc\/(?:client|server)")[^"]*"/.exec(text);
    if (foreign) throw new Error(`The client's types refer to what a user does not have: ${foreign[0]}`);
    writeFileSync(outFile, text);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
