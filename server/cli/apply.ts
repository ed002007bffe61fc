import type { Client, Outputs } from "../client";
import { readSetupFile } from "../setup/file";
import { lossOf, printJson, printLines, warn } from "./output";
import { codeOf } from "./run";

type Report = Outputs["setup"]["update"];

interface Options {
  json?: boolean;
  dryRun?: boolean;
  prune?: boolean;
  allowDataLoss?: boolean;
}

const SIGNS = { create: "+", update: "~", delete: "-" } as const;
const MAX_VALUE_LENGTH = 120;

const shortened = (value: string | null): string =>
  value && value.length > MAX_VALUE_LENGTH ? `${value.slice(0, MAX_VALUE_LENGTH)}…` : `${value}`;

function linesOf(change: Report["changes"][number]): string[] {
  const { action, kind, name, vhost, fields, removes, losesData, warnings } = change;
  const details = [
    ...fields.map(
      ({ name, from, to }) =>
        `${name}: ${from === null ? "" : `${shortened(from)} → `}${shortened(to ?? "(new)")}`,
    ),
    ...(losesData ? [removes.messages > 0 ? `LOSES ${lossOf(removes)}` : "MAY LOSE messages"] : []),
    ...warnings,
  ];
  const heading = `${SIGNS[action]} ${kind} ${name}${vhost === null ? "" : ` in ${vhost}`}`;
  return [heading, ...details.map((detail) => `    ${detail}`)];
}

function summaryOf({ dryRun, changes, unchanged, removes }: Report): string[] {
  if (changes.length === 0) return [`No changes: ${unchanged} in place.`];
  const [created, updated, deleted] = Object.keys(SIGNS).map(
    (action) => changes.filter((change) => change.action === action).length,
  );
  if (!dryRun) return [`${created} created, ${updated} changed, ${deleted} deleted, ${unchanged} unchanged.`];
  const loss = removes.messages > 0 ? `would lose ${lossOf(removes)}` : "may lose messages";
  return [
    `Dry run: ${created} to create, ${updated} to change, ${deleted} to delete, ${unchanged} unchanged.`,
    ...(changes.some(({ losesData }) => losesData) ? [`It ${loss}, and so needs --allow-data-loss.`] : []),
  ];
}

export async function apply(client: Client, path: string, options: Options): Promise<void> {
  const { dryRun, prune, allowDataLoss } = options;
  const { setup, locate } = await readSetupFile(path);
  const report = await client.setup.update
    .mutate({ ...setup, dryRun, prune, allowDataLoss })
    .catch((error: Error) => {
      error.message = locate(error.message);
      if (codeOf(error) === "PAYLOAD_TOO_LARGE")
        error.message += ". Split the file, or give it to serve --apply";
      throw error;
    });
  warn(report.warnings);
  await (options.json
    ? printJson(report)
    : printLines([...report.changes.flatMap(linesOf), ...summaryOf(report)]));
}
