import type { Client, Inputs, Outputs } from "../client";
import { expected } from "../config/values";
import { counted, forEachName, printJson, printLines, tableOf, warn } from "./output";
import { confirm, pagesOf, wouldAsk } from "./run";
import { parsed, partitions, signed, time } from "./values";

type Filter = Pick<Extract<Inputs["groups"]["list"], object>, "search" | "topic" | "state">;
type Target = Pick<Inputs["groups"]["reset"], "to" | "time" | "shift" | "offset">;

interface Options extends Filter {
  json?: boolean;
  quiet?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  to?: string;
  toTime?: string;
  shift?: string;
  partitions?: string;
}

const secondsOf = (seconds: number | null): string | null =>
  seconds === null ? null : `${Math.round(seconds)}s`;

export async function list(client: Client, { search, topic, state, json, quiet }: Options): Promise<void> {
  const groups: Outputs["groups"]["list"]["items"] = [];
  let isIncomplete = false;
  for await (const page of pagesOf((rest) => client.groups.list.query({ search, topic, state, ...rest }))) {
    groups.push(...page.items);
    isIncomplete ||= page.incomplete;
  }
  if (isIncomplete) warn(["Groups may be missing, since a coordinator is loading or did not answer."]);
  if (json) return printJson(groups);
  if (quiet) return printLines(groups.map(({ id }) => id));
  const rows = groups.map((each) => [
    ...[each.id, each.state, each.memberCount, each.lag],
    ...[secondsOf(each.secondsBehind), each.topics.join()],
  ]);
  await printLines(tableOf([["GROUP", "STATE", "MEMBERS", "LAG", "BEHIND", "TOPICS"], ...rows]));
}

export async function describe(client: Client, id: string, { json }: Options): Promise<void> {
  const group = await client.groups.get.query({ id });
  if (group.unavailablePartitions > 0)
    warn([`The lag leaves out ${counted(group.unavailablePartitions, "partition")} with no leader.`]);
  if (json) return printJson(group);
  const offsets = group.partitions.map((each) => [
    ...[each.topic, each.partition, each.offset, each.endOffset, each.lag],
    ...[secondsOf(each.secondsBehind), each.memberId],
  ]);
  const members = group.members.map(({ memberId, clientId, clientHost, assignment }) => [
    ...[memberId, clientId, clientHost],
    assignment.map((each) => `${each.topic}:${each.partitions.join()}`).join(" "),
  ]);
  await printLines([
    ...tableOf([
      ["group", id],
      ["state", group.state],
      ["coordinator", group.coordinator],
      ["assignor", group.assignor],
      ["lag", group.lag],
    ]),
    "",
    ...tableOf([["TOPIC", "PARTITION", "OFFSET", "END", "LAG", "BEHIND", "MEMBER"], ...offsets]),
    ...(members.length > 0 ? ["", ...tableOf([["MEMBER", "CLIENT", "HOST", "ASSIGNMENT"], ...members])] : []),
  ]);
}

function placeOf(text: string): Target {
  if (/^(earliest|start|beginning)$/.test(text)) return { to: "earliest" };
  if (/^(latest|end)$/.test(text)) return { to: "latest" };
  return /^\d{1,15}$/.test(text)
    ? { to: "exact", offset: Number(text) }
    : expected("earliest, latest, or an offset");
}

function targetOf({ to, toTime, shift }: Options): Target {
  const [target, another] = [
    parsed("--to", to, placeOf),
    parsed("--to-time", toTime, (text): Target => ({ to: "time", time: time(text) })),
    parsed("--shift", shift, (text): Target => ({ to: "shift", shift: signed(text) })),
  ].filter((each) => each !== undefined);
  if (!target || another) throw new Error("Give one of --to, --to-time and --shift");
  return target;
}

export async function reset(client: Client, id: string, options: Options): Promise<void> {
  const { topic, dryRun, json } = options;
  const request = {
    id,
    topic,
    partitions: parsed("--partitions", options.partitions, partitions),
    ...targetOf(options),
  };
  const effectOf = ({ skipped, replayed }: Outputs["groups"]["reset"]): string =>
    `skip ${counted(skipped, "message")} and read ${replayed} again`;
  if (wouldAsk(options))
    await confirm(
      `The group will ${effectOf(await client.groups.reset.mutate({ ...request, dryRun: true }))}. Go on?`,
    );
  const outcome = await client.groups.reset.mutate({ ...request, dryRun });
  warn(outcome.warnings);
  if (json) return printJson(outcome);
  const rows = outcome.partitions.map((each) => [each.topic, each.partition, each.from, each.to, each.lag]);
  await printLines([
    ...tableOf([["TOPIC", "PARTITION", "FROM", "TO", "LAG"], ...rows]),
    "",
    `The group ${dryRun ? "would" : "will"} ${effectOf(outcome)}.`,
  ]);
}

export function remove(client: Client, ids: string[], options: Options): Promise<void> {
  const { dryRun } = options;
  const named = ({ id, removes }: Outputs["groups"]["delete"]): string =>
    `${JSON.stringify(id)} and its ${counted(removes.offsets, "offset")}`;
  return forEachName(ids, options, async (id) => {
    if (wouldAsk(options))
      await confirm(`Delete ${named(await client.groups.delete.mutate({ id, dryRun: true }))}?`);
    const outcome = await client.groups.delete.mutate({ id, dryRun });
    return [outcome, `${dryRun ? "Would delete" : "Deleted"} ${named(outcome)}`];
  });
}
