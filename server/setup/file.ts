/** Reads a setup file, for `apply` and for `serve --apply`. */
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { z } from "zod";
import { BrokerError, messageOf } from "../../engine/common/errors";
import { isObject } from "../../engine/common/json";
import { describeIssue, nameOfPath } from "../api/issues";
import { setup, userEntry } from "../api/schemas/setup";
import { amountParserOf } from "../config/units";
import { encodingOf } from "../transfer/import/spool";
import { type Path, YamlSource } from "./yaml-source";

const MAX_FILE_BYTES = 16 * 1024 * 1024;
const MAX_PROBLEMS_SHOWN = 20;

/** Templates tend to put numbers in quotes. */
const COUNT_FIELD = /^(version|partitions|replicas|minInSyncReplicas|connections|messagesPerSecond)$/;

const fileUser = userEntry.extend({
  password: z.never("a password is given by passwordEnv or passwordFile, and never in this file").optional(),
  passwordEnv: z.string().optional(),
  passwordFile: z.string().optional(),
});
const fileSchema = setup.extend({ users: z.array(fileUser).optional() });

type User = z.output<typeof userEntry> & { password?: string };
type Complain = (path: Path, message: string) => void;

export interface SetupFile {
  readonly setup: Omit<z.output<typeof setup>, "users"> & { users?: User[] };
  /** Puts lines of the file in place of what a node's refusal names, such as `topics[3]`. */
  locate(message: string): string;
}

async function textOf(path: string, name: string): Promise<string> {
  try {
    const bytes = await (path === "-" ? buffer(process.stdin) : readFile(path));
    if (bytes.length > MAX_FILE_BYTES) throw new Error("it is over 16 MiB. Split it");
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch (error) {
    const reason = error instanceof TypeError ? "it is not UTF-8. Save it as UTF-8" : messageOf(error);
    throw new BrokerError("INVALID_ARGUMENT", `Cannot read ${name}: ${reason}`);
  }
}

/** Copies, since an alias makes two entries one object. */
function withAmounts(value: unknown, path: Path, complain: Complain): unknown {
  if (Array.isArray(value)) return value.map((item, at) => withAmounts(item, [...path, at], complain));
  const field = String(path.at(-1));
  if (isObject(value) && field !== "arguments" && field !== "policy") {
    const converted = ([key, part]: [string, unknown]) => [key, withAmounts(part, [...path, key], complain)];
    return Object.fromEntries(Object.entries(value).map(converted));
  }
  if (typeof value === "string" && COUNT_FIELD.test(field) && /^\d+$/.test(value)) return Number(value);
  try {
    return typeof value === "string" ? (amountParserOf(field)?.(value) ?? value) : value;
  } catch (error) {
    complain(path, `${nameOfPath(path)}: ${messageOf(error)}, not ${JSON.stringify(value)}`);
    return 1;
  }
}

async function passwordOf(
  { passwordEnv, passwordFile }: z.output<typeof fileUser>,
  folder: string,
): Promise<string | undefined> {
  if (passwordEnv !== undefined && passwordFile !== undefined)
    throw new Error("Give passwordEnv or passwordFile, not both");
  if (passwordFile !== undefined)
    return (await textOf(resolve(folder, passwordFile), passwordFile)).replace(/\n$/, "");
  if (passwordEnv !== undefined && !process.env[passwordEnv])
    throw new Error(`The variable ${passwordEnv} is not set`);
  return passwordEnv && process.env[passwordEnv];
}

function locatorOf(source: YamlSource): SetupFile["locate"] {
  const placeOf = (list: string, at?: string, field?: string): string =>
    source.placeOf(at === undefined ? [list] : [list, Number(at), field ?? ""]);
  // A reason that is about one field starts with its name.
  return (message) =>
    message
      .replace(/^([a-z]+)(?:\[(\d+)\])?(?=: (\w*))/gm, (_all, list, at, field) => placeOf(list, at, field))
      .replace(/(?<=also given at )([a-z]+)\[(\d+)\]/g, (_all, list, at) => placeOf(list, at));
}

/** `-` is standard input. */
export async function readSetupFile(path: string): Promise<SetupFile> {
  const name = path === "-" ? "stdin" : path;
  const source = new YamlSource(name, await textOf(path, name));
  if (!isObject(source.value)) {
    const found = source.value === null ? "is empty" : "is no setup file";
    throw new BrokerError("INVALID_ARGUMENT", `${name} ${found}. It should hold lists such as "topics:"`);
  }
  const problems: string[] = [];
  const complain: Complain = (at, message) =>
    void problems.push(problems.length < MAX_PROBLEMS_SHOWN ? `${source.placeOf(at)}: ${message}` : "");

  // Keys that start with x- are a place for anchors. A list with no value counts as left out, and is not pruned.
  const lists = Object.entries(source.value).filter(
    ([key, list]) => !key.startsWith("x-") && (list !== null || !(key in setup.shape)),
  );
  const { data, error } = fileSchema.safeParse(withAmounts(Object.fromEntries(lists), [], complain));
  for (const issue of error?.issues ?? [])
    complain(
      [...issue.path, ...(issue.code === "unrecognized_keys" ? issue.keys : [])],
      describeIssue(issue),
    );

  const users: User[] = [];
  for (const [at, user] of data?.users?.entries() ?? []) {
    const { passwordEnv, passwordFile, ...entry } = user;
    const password = await passwordOf(user, dirname(path)).catch(
      (cause) => void complain(["users", at, passwordEnv ? "passwordEnv" : "passwordFile"], messageOf(cause)),
    );
    users.push({ ...entry, password });
  }
  if (!data || problems.length > 0) {
    const more =
      problems.length > MAX_PROBLEMS_SHOWN ? [`And ${problems.length - MAX_PROBLEMS_SHOWN} more`] : [];
    throw new BrokerError(
      "INVALID_ARGUMENT",
      ["Nothing was changed.", ...problems.filter(Boolean), ...more].join("\n"),
    );
  }
  return { setup: { ...data, users: data.users && users }, locate: locatorOf(source) };
}
