/**
 * esbuild turns each top-level `const` and class into a `var`. V8 must then load and check it at every use, which
 * costs the hot paths about a fifth of their time. This plugin declares them `const` again.
 */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";

/** esbuild adds a number to a name that two files have. */
const stemOf = (name) => name.replace(/\d+$/, "");

/** Every word of a top-level `let` counts, so that none of several names is missed. */
const variablesIn = (source) =>
  (source.match(/^(export )?(let|var) [^;]*/gm) ?? []).flatMap((declaration) => declaration.match(/[\w$]+/g));

export const keepConstants = {
  name: "keep-constants",
  setup({ initialOptions, onEnd }) {
    Object.assign(initialOptions, { metafile: true, write: false });
    onEnd(({ metafile, outputFiles = [] }) => {
      const sourceOf = (path) => readFileSync(resolve(initialOptions.absWorkingDir, path), "utf8");
      const sources = Object.keys(metafile?.inputs ?? {}).map(sourceOf);
      const variables = new Set(sources.flatMap(variablesIn).map(stemOf));
      const declare = (line, name) => (variables.has(stemOf(name)) ? line : `const ${name} = `);
      for (const { path, text } of outputFiles) {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, path.endsWith(".js") ? text.replace(/^var ([\w$]+) = /gm, declare) : text);
      }
    });
  },
};
