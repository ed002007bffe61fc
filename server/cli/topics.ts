import type { Client, Inputs, Outputs } from "../client";
import {
  type Cell,
  counted,
  forEachName,
  lossOf,
  printJson,
  printLines,
  sizeOf,
  tableOf,
  warn,
} from "./output";
import { codeOf, confirm, pagesOf, wouldAsk } from "./run";
import { type FieldOptions, fieldsOf } from "./topic-fields";

type Topic = Outputs["topics"]["get"];
type Filter = Pick<Extract<Inputs["topics"]["list"], object>, "search" | "engine" | "health">;

interface Options extends FieldOptions, Filter {
  json?: boolean;
  quiet?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  ifExists?: boolean;
  ifNotExists?: boolean;
}

/** What `describe` shows in other ways, or not at all. */
const NO_SETTING =
  /^(name|createdAt|storage|origin|holds|heldBack|replicas|autoReplicas|partition.*|unavailable.*|messages.*|bytes|health|rates|sparkline|hint)$/;

const quoted = (name: string): string => JSON.stringify(name);

export async function list(client: Client, { search, engine, health, json, quiet }: Options): Promise<void> {
  const topics: Topic[] = [];
  const rows: Cell[][] = [["NAME", "PARTITIONS", "REPLICAS", "ENGINE", "MESSAGES", "SIZE", "HEALTH"]];
  const filter = { search, engine, health, brief: true };
  for await (const { items } of pagesOf((page) => client.topics.list.query({ ...filter, ...page }))) {
    if (json) topics.push(...items);
    else if (quiet) await printLines(items.map(({ name }) => name));
    else
      for (const { name, partitionCount, replicas, storage, messages, bytes, health } of items)
        rows.push([name, partitionCount, replicas, storage.engine, messages, sizeOf(bytes), health]);
  }
  if (json) await printJson(topics);
  else if (!quiet) await printLines(tableOf(rows));
}

export async function describe(client: Client, name: string, { json }: Options): Promise<void> {
  const topic = await client.topics.get.query({ name });
  if (json) return printJson(topic);
  const { storage, replicas, autoReplicas, health, hint } = topic;
  const settings = Object.entries(topic).filter(([field]) => !NO_SETTING.test(field));
  const partitions = topic.partitions.map((each): Cell[] => [
    ...[each.id, each.leader < 0 ? null : each.leader, each.replicas.join(), each.isr.join()],
    ...[each.startOffset, each.endOffset, each.bytes === null ? null : sizeOf(each.bytes)],
    each.spans.map(({ engine }) => engine).join(),
  ]);
  await printLines([
    ...tableOf([
      ["name", name],
      ["health", health],
      ["holds", lossOf(topic)],
      ["storage", `${storage.engine} (${storage.source})`],
      ["replicas", `${replicas}${autoReplicas ? " (auto)" : ""}`],
      ...settings.map(([field, value]) => [field, `${value ?? ""}`]),
    ]),
    "",
    ...tableOf([["PARTITION", "LEADER", "REPLICAS", "ISR", "START", "END", "SIZE", "SPANS"], ...partitions]),
    ...(hint ? ["", hint] : []),
  ]);
}

export function create(client: Client, names: string[], options: Options): Promise<void> {
  const { dryRun, ifNotExists } = options;
  const fields = fieldsOf(options);
  return forEachName<Topic>(names, options, async (name) => {
    try {
      const topic = await client.topics.create.mutate({ ...fields, name, dryRun });
      warn(topic.warnings);
      const shape = `${counted(topic.partitionCount, "partition")} on ${topic.storage.engine}`;
      return [topic, `${dryRun ? "Would create" : "Created"} ${quoted(name)}, with ${shape}`];
    } catch (error) {
      if (!ifNotExists || codeOf(error) !== "TOPIC_EXISTS") throw error;
      return [await client.topics.get.query({ name }), `${quoted(name)} exists`];
    }
  });
}

export function alter(client: Client, names: string[], options: Options): Promise<void> {
  const { dryRun } = options;
  const fields = fieldsOf(options);
  if (Object.keys(fields).length === 0) throw new Error("Say what to change, such as --retention 7d");
  return forEachName(names, options, async (name) => {
    const preview = wouldAsk(options)
      ? await client.topics.update.mutate({ ...fields, name, dryRun: true })
      : undefined;
    if (preview && (preview.removes.messages > 0 || preview.warnings.length > 0)) {
      warn(preview.warnings);
      const loss = preview.removes.messages > 0 ? `, and lose ${lossOf(preview.removes)}` : "";
      await confirm(`Change ${quoted(name)}${loss}?`);
    }
    const topic = await client.topics.update.mutate({ ...fields, name, dryRun });
    if (!preview) warn(topic.warnings);
    const loss = topic.removes.messages > 0 ? `, which removes ${lossOf(topic.removes)}` : "";
    return [topic, `${dryRun ? "Would change" : "Changed"} ${quoted(name)}${loss}`];
  });
}

export function remove(client: Client, names: string[], options: Options): Promise<void> {
  const { dryRun, ifExists } = options;
  return forEachName<Topic | null>(names, options, async (name) => {
    try {
      const preview = wouldAsk(options)
        ? await client.topics.delete.mutate({ name, dryRun: true })
        : undefined;
      warn(preview?.warnings ?? []);
      if (preview) await confirm(`Delete ${quoted(name)} and its ${lossOf(preview.removes)}?`);
      const topic = await client.topics.delete.mutate({ name, dryRun });
      if (!preview) warn(topic.warnings);
      return [
        topic,
        `${dryRun ? "Would delete" : "Deleted"} ${quoted(name)} and its ${lossOf(topic.removes)}`,
      ];
    } catch (error) {
      if (!ifExists || codeOf(error) !== "TOPIC_NOT_FOUND") throw error;
      return [null, `${quoted(name)} does not exist`];
    }
  });
}
