/** Merges settings: flags beat the environment, which beats the file. */
import { readFile } from "node:fs/promises";
import { MAX_PASSWORD_BYTES } from "../../engine/access/limits";
import { BrokerError, messageOf } from "../../engine/common/errors";
import {
  keyOf,
  SECRET_NAMES,
  SETTINGS,
  type Secrets,
  type SettingName,
  type Settings,
  settingEntries,
  variableOf,
} from "./settings";

export type Flags = Readonly<Record<string, string | undefined>>;
export type Environment = Readonly<Record<string, string | undefined>>;

/** A setting's text, and how to name where it came from. */
interface Given {
  readonly name: string;
  readonly text: string;
  readonly source: string;
}

export interface LoadedSettings {
  readonly settings: Settings;
  /** Where each setting that is not at its default came from. */
  readonly sources: Partial<Record<SettingName, string>>;
  readonly secrets: Secrets;
  readonly unknownVariables: string[];
}

const NAMES = Object.keys(SETTINGS);
const KNOWN_VARIABLES = new Set([...NAMES, ...SECRET_NAMES, "config", "url", "token"].map(variableOf));

export function cannotStart(message: string): never {
  throw new BrokerError("CANNOT_START", message);
}

async function readYaml(file: string): Promise<unknown> {
  const { parse } = await import("yaml");
  try {
    // The failsafe schema leaves every scalar as text, so a file takes just what a flag takes.
    return parse(await readFile(file, "utf8"), { schema: "failsafe", logLevel: "error" }) || {};
  } catch (error) {
    return cannotStart(`Cannot read ${file}: ${messageOf(error).replace(/:?\n.*/s, "")}`);
  }
}

async function givenInFile(file: string): Promise<Given[]> {
  const document = await readYaml(file);
  if (typeof document !== "object" || Array.isArray(document)) {
    cannotStart(`${file} must hold settings, such as "http-port: 3000"`);
  }
  const given: Given[] = [];
  for (const [key, value] of Object.entries(document as object)) {
    const source = `${JSON.stringify(key)} in ${file}`;
    const secret = SECRET_NAMES.find((known) => keyOf(known) === keyOf(key));
    if (secret) cannotStart(`Remove ${source}: a secret is given only as ${variableOf(secret)}`);
    const name = NAMES.find((known) => keyOf(known) === keyOf(key));
    if (!name) cannotStart(`Unknown setting ${source}`);
    if (given.some((other) => other.name === name)) cannotStart(`${source} is given twice`);
    const list = settingEntries.some(([known, setting]) => known === name && setting.list);
    const items: unknown[] = list ? [value].flat() : [value];
    if (items.some((item) => typeof item !== "string")) {
      cannotStart(`${source} must be a value${list ? " or a list of values" : ""}`);
    }
    given.push({ name, text: items.join(","), source });
  }
  return given;
}

function givenBy(textOf: (name: string) => string | undefined, sourceOf: (name: string) => string): Given[] {
  return NAMES.flatMap((name) => {
    const text = textOf(name);
    return text === undefined ? [] : [{ name, text, source: sourceOf(name) }];
  });
}

export async function loadSettings(flags: Flags, environment: Environment): Promise<LoadedSettings> {
  const file = flags.config ?? (environment[variableOf("config")] || undefined);
  const given = [
    ...givenBy(
      (name) => flags[name],
      (name) => `--${keyOf(name)}`,
    ),
    // An empty variable counts as unset, as compose files and shells leave them.
    ...givenBy((name) => environment[variableOf(name)] || undefined, variableOf),
    ...(file === undefined ? [] : await givenInFile(file)),
  ];

  const settings: Record<string, unknown> = {};
  const sources: LoadedSettings["sources"] = {};
  for (const [name, { parse, fallback }] of settingEntries) {
    const { text = fallback, source } = given.find((candidate) => candidate.name === name) ?? {};
    try {
      settings[name] = text === undefined ? undefined : parse(text);
    } catch (error) {
      const shown = text?.replace(/\/\/[^/]*@/g, "//***@");
      cannotStart(`${source} cannot be ${JSON.stringify(shown)}: ${messageOf(error)}`);
    }
    if (source) sources[name] = source;
  }

  const unknownVariables = Object.keys(environment).filter(
    (variable) => variable.startsWith("BRAIDMQ_") && !KNOWN_VARIABLES.has(variable),
  );
  const secrets = Object.fromEntries(
    SECRET_NAMES.map((name) => [name, environment[variableOf(name)] || undefined]),
  ) as Secrets;
  if (Buffer.byteLength(secrets.adminPassword ?? "") > MAX_PASSWORD_BYTES)
    cannotStart(`BRAIDMQ_ADMIN_PASSWORD has more than ${MAX_PASSWORD_BYTES} bytes`);
  return { settings: settings as Settings, sources, secrets, unknownVariables };
}
