/** A topic's fields, from the options of `topics create` and `topics alter`. The node checks names and ranges. */
import type { Inputs } from "../client";
import { amountParserOf } from "../config/units";
import { listOf, type Parser } from "../config/values";
import { pair, parsed } from "./values";

export interface FieldOptions {
  partitions?: string;
  replicas?: string;
  storage?: string;
  retention?: string;
  config?: string[];
}

/** Kafka's names, where they are more than ours with dots. */
const KAFKA_NAMES: Readonly<Record<string, string>> = {
  "min.insync.replicas": "minInSyncReplicas",
  "delete.retention.ms": "tombstoneRetentionMs",
};

const plain: Parser<unknown> = (text) =>
  /^(-?(0|[1-9]\d*)|true|false)$/.test(text) ? JSON.parse(text) : text;

export function fieldsOf(options: FieldOptions): Omit<Inputs["topics"]["create"], "name" | "dryRun"> {
  const given: [option: string, field: string, text: string | undefined][] = [
    ["--partitions", "partitions", options.partitions],
    ["--replicas", "replicas", options.replicas],
    ["--storage", "storage", options.storage],
    ["--retention", "retentionMs", options.retention],
  ];
  for (const setting of options.config ?? []) {
    const [name = "", text] = parsed("--config", setting, pair) ?? [];
    given.push([
      name,
      KAFKA_NAMES[name] ?? name.replace(/[.-](\w)/g, (_, first) => first.toUpperCase()),
      text,
    ]);
  }
  const fields = new Map<string, unknown>();
  for (const [option, field, text] of given) {
    if (text === undefined) continue;
    if (field === "name" || field === "dryRun") throw new Error(`--config cannot set ${field}`);
    if (fields.has(field)) throw new Error(`${field} is given twice`);
    const parse: Parser<unknown> =
      field === "mqttFilters" ? listOf(String) : (amountParserOf(field) ?? plain);
    fields.set(field, parsed(option, text, parse));
  }
  return Object.fromEntries(fields);
}
