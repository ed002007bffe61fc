/** Declarations for `import ... from "braidmq"`, as one file that needs no other package's types. */
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { tsImport } from "tsx/esm/api";
import { run } from "./run.mjs";

const SCRATCH = "dist/types/scratch";

function typeOf({ list, isSwitch }) {
  if (isSwitch) return "boolean";
  return list ? "string | readonly string[]" : "string | number";
}

async function settingOptions() {
  const { settingEntries, SECRET_NAMES, keyOf, variableOf } = await tsImport(
    "../server/config/settings.ts",
    import.meta.url,
  );
  const field = (name, type, comment) =>
    `    /** ${comment} */\n    readonly ${name}?: ${type} | undefined;\n`;
  const fields = [
    ...settingEntries.map(([name, setting]) =>
      field(name, typeOf(setting), `\`--${keyOf(name)}\`: ${setting.description}`),
    ),
    ...SECRET_NAMES.map((name) => field(name, "string", `\`${variableOf(name)}\``)),
  ];
  return `interface SettingOptions {\n${fields.join("")}}`;
}

export async function writeLibraryTypes(outFile) {
  const oneFile = ["--ignoreConfig", "--noCheck", "--noResolve", "--declaration", "--emitDeclarationOnly"];
  run("tsc", ["server/embedded/index.ts", ...oneFile, "--outDir", SCRATCH]);
  const emitted = readFileSync(`${SCRATCH}/index.d.ts`, "utf8");
  rmSync(SCRATCH, { recursive: true });
  const options = await settingOptions();
  const whole = emitted.replace(/^import type \{ SettingOptions \}.*$/m, () => options);
  writeFileSync(outFile, `/// <reference lib="esnext.disposable" />\n${whole}`);
}
