/** Turns a call's route and input into a request, as server/api/rest.ts reads one, and that into a shell's line. */

import { CA_FILE, CERTIFICATE_FILE, type HttpTarget, KEY_FILE, shellQuote } from "../format/commands";
import { encodeName, type QueryValues, withQuery } from "./paths";

export interface RestRequest {
  /** Such as `PATCH /topics/{name}`. */
  readonly route: string;
  readonly input: object;
  /** The body, if it is a file. The input then goes in the query. */
  readonly file?: { readonly name: string; readonly type: string };
}

/** The shell variable that stands for each field that holds a secret. */
const SECRET_VARIABLES: Readonly<Record<string, string>> = {
  password: "NEW_PASSWORD",
  current: "CURRENT_PASSWORD",
};

/** Linux takes 128 KiB in one argument, and a character has up to three bytes. */
const MAX_ARGUMENT_LENGTH = 40_000;

type Field = [name: string, value: unknown];

function split({ route, input, file }: RestRequest): { method: string; url: string; body: Field[] } {
  const [method = "", template = ""] = route.split(" ");
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = template.replace(/\{(\w+)\}/g, (_, name: string) => {
    const text = encodeName(String(fields.get(name)));
    fields.delete(name);
    return text;
  });
  const usesQuery = file !== undefined || method === "GET" || method === "DELETE";
  const isInQuery = ([, value]: Field): boolean => usesQuery && typeof value !== "object";
  const query = Object.fromEntries([...fields].filter(isInQuery)) as QueryValues;
  return {
    method,
    url: withQuery(`/api/v1${path}`, query),
    body: [...fields].filter((field) => !isInQuery(field)),
  };
}

export const urlOf = (request: RestRequest): string => split(request).url;

const isSecret = ([name, value]: Field): boolean => name in SECRET_VARIABLES && typeof value === "string";

/** The variables that a line reads in place of typed secrets. */
export function secretVariablesOf({ input }: Pick<RestRequest, "input">): string[] {
  return Object.entries(input).flatMap((field) => (isSecret(field) && SECRET_VARIABLES[field[0]]) || []);
}

/** JSON holds no raw NUL, so one marks where the quotes open for a variable. `:?` stops the shell if it is unset. */
function quotedJson(body: readonly Field[]): string {
  const members = body.map(
    (field) =>
      `${JSON.stringify(field[0])}:${isSecret(field) ? `"\0${SECRET_VARIABLES[field[0]]}\0"` : JSON.stringify(field[1])}`,
  );
  return `{${members.join()}}`
    .split("\0")
    .map((part, at) => (at % 2 === 0 ? shellQuote(part) : `"\${${part}:?}"`))
    .join("");
}

export function curlLine(
  request: RestRequest,
  { origin, tls, needsCertificate, needsLogin }: HttpTarget,
): string {
  const { method, url, body } = split(request);
  const { file } = request;
  const words = ["curl", ...(method === "GET" ? [] : ["-X", method]), shellQuote(origin + url)];
  if (tls) words.push("--cacert", CA_FILE);
  if (needsCertificate) words.push("--cert", CERTIFICATE_FILE, "--key", KEY_FILE);
  if (needsLogin) words.push('-H "authorization: Bearer $BRAIDMQ_TOKEN"');
  if (!file && body.length === 0) return words.join(" ");
  words.push("-H", shellQuote(`content-type: ${file?.type ?? "application/json"}`));
  if (file) return [...words, "--data-binary", shellQuote(`@${file.name}`)].join(" ");
  const json = quotedJson(body);
  return json.length > MAX_ARGUMENT_LENGTH
    ? `printf %s ${json} | ${words.join(" ")} --data-binary @-`
    : `${words.join(" ")} -d ${json}`;
}

export interface OpenApiPaths {
  paths: Record<string, Record<string, { operationId?: string }>>;
}

/** By procedure. The OpenAPI document names each operation after its procedure, with dashes for dots. */
export function routesOf({ paths }: OpenApiPaths): Record<string, string> {
  return Object.fromEntries(
    Object.entries(paths).flatMap(([path, operations]) =>
      Object.entries(operations).map(([method, { operationId = "" }]) => [
        operationId.replaceAll("-", "."),
        `${method.toUpperCase()} ${path}`,
      ]),
    ),
  );
}
