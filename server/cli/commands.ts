/** The commands that talk to a running node. Each loads its code only when it runs. */
import { type Command, Option } from "commander";
import type { Client } from "../client";

/** Takes the client, the command's arguments and then its options. */
// biome-ignore lint/suspicious/noExplicitAny: commander gives them untyped
type Action = (client: Client, ...given: any[]) => Promise<void>;

const repeated = (text: string, before: string[] = []): string[] => [...before, text];
const DRY_RUN = ["--dry-run", "show what would happen, and change nothing"] as const;
const YES = ["-y, --yes", "do not ask, on a terminal"] as const;
const SEARCH = ["-s, --search <text>", "only names that hold this"] as const;
const TIME = "a date, epoch milliseconds, or an age such as 15m";

function runs(command: Command, load: () => Promise<Action>): void {
  command
    .option("--json", "print JSON")
    .option("--url <url>", "the node (default: BRAIDMQ_URL, or http://127.0.0.1:3000)")
    .addHelpText("after", "\nWhere there are users, set BRAIDMQ_TOKEN to an API token.")
    .action(async () => {
      const [{ runCommand }, action] = await Promise.all([import("./run"), load()]);
      const options = command.opts();
      await runCommand(options.url, (client) => action(client, ...command.processedArgs, options));
    });
}

/** Commander would take an unknown subcommand for an argument of the default one. */
function listOf(parent: Command): Command {
  return parent
    .command("list", { isDefault: true })
    .alias("ls")
    .allowExcessArguments()
    .hook("preAction", ({ args: [name] }) => {
      const known = parent.commands.map((each) => each.name()).join(", ");
      if (name !== undefined)
        parent.error(`${JSON.stringify(name)} is not expected here. Start with one of ${known}`);
    });
}

function withTopicFields(command: Command): Command {
  return command
    .option("-p, --partitions <count>", "can only grow")
    .option("-r, --replicas <count>", "a number, or auto")
    .option("--storage <engine>", "memory, kv, segment, or auto")
    .option("--retention <time>", "such as 7d; -1 is unlimited")
    .option(
      "-c, --config <field=value>",
      "any topic field, such as cleanupPolicy=compact; may be repeated",
      repeated,
    )
    .option(...DRY_RUN);
}

function addTopics(topics: Command): void {
  const code = () => import("./topics");
  runs(
    listOf(topics)
      .description("list topics")
      .option(...SEARCH)
      .option("--engine <engine>", "only those on memory, kv or segment")
      .option("--health <health>", "only those that are offline, under-replicated and so on")
      .option("-q, --quiet", "print only the names"),
    async () => (await code()).list,
  );
  runs(
    topics.command("describe <topic>").alias("get").description("show a topic's settings and partitions"),
    async () => (await code()).describe,
  );
  runs(
    withTopicFields(topics.command("create <topics...>").description("create topics")).option(
      "--if-not-exists",
      "leave one that exists as it is",
    ),
    async () => (await code()).create,
  );
  runs(
    withTopicFields(topics.command("alter <topics...>").alias("update").description("change topics")).option(
      ...YES,
    ),
    async () => (await code()).alter,
  );
  runs(
    topics
      .command("delete <topics...>")
      .alias("rm")
      .description("delete topics and their messages")
      .option("--if-exists", "pass over one that does not")
      .option(...DRY_RUN)
      .option(...YES),
    async () => (await code()).remove,
  );
}

function addGroups(groups: Command): void {
  const code = () => import("./groups");
  runs(
    listOf(groups)
      .description("list consumer groups and their lag")
      .option(...SEARCH)
      .option("-t, --topic <topic>", "only those that read it")
      .option("--state <state>", "stable, rebalancing or empty")
      .option("-q, --quiet", "print only the ids"),
    async () => (await code()).list,
  );
  runs(
    groups
      .command("describe <group>")
      .aliases(["get", "lag"])
      .description("show a group's members, and its lag in each partition"),
    async () => (await code()).describe,
  );
  runs(
    groups
      .command("reset <group>")
      .description("move the offsets of a group that has no members")
      .option("--to <place>", "earliest, latest, or an offset")
      .option("--to-time <time>", TIME)
      .option("--shift <count>", "move by this many; negative goes back")
      .option("-t, --topic <topic>", "only in this one")
      .option("-p, --partitions <list>", "only these of --topic, such as 0,2")
      .option(...DRY_RUN)
      .option(...YES),
    async () => (await code()).reset,
  );
  runs(
    groups
      .command("delete <groups...>")
      .alias("rm")
      .description("delete groups and their offsets")
      .option(...DRY_RUN)
      .option(...YES),
    async () => (await code()).remove,
  );
}

function addMessages(program: Command): void {
  runs(
    program
      .command("produce <topic> [values...]")
      .description("publish the values, or else each line of standard input")
      .option("-k, --key <key>", "of every message")
      .addOption(
        new Option("-K, --key-separator <text>", "each line is a key, this, and a value").conflicts("key"),
      )
      .option("-H, --header <name=value>", "of every message; may be repeated", repeated)
      .option("--tag <tag>", "of every message")
      .option("-p, --partition <number>", "(default: by the key, as Kafka's Java client picks)")
      .addOption(
        new Option("-i, --input <form>", "lines, json as `consume --json` prints it, or raw for one message")
          .choices(["lines", "json", "raw"])
          .default("lines"),
      )
      .option("-D, --delimiter <text>", "ends a line, such as \\0 or \\r\\n (default: \\n)")
      .option("-Z, --tombstones", "send an empty value as a tombstone"),
    async () => (await import("./produce")).produce,
  );
  runs(
    program
      .command("consume <topic>")
      .description("print a topic's messages, up to its present end")
      .option("-f, --follow", "go on with new messages")
      .option(
        "-o, --offset <offset>",
        "in each partition: start, end, a number, or -N for the last N (default: start)",
      )
      .option("--from <time>", TIME)
      .option("--to <time>", TIME)
      .option("-p, --partition <list>", "only these, such as 0,2")
      .option("-n, --count <count>", "stop after this many")
      .option("-k, --key <key>", "only those with this key")
      .option("--tag <tag>", "only those with this tag")
      .option("--id <id>", "only those with this id")
      .option("--contains <text>", "only those that hold this text")
      .addOption(
        new Option(
          "-F, --format <format>",
          "%v value, %k key, %h headers, %t topic, %p partition, %o offset, %T timestamp, %d date (default: %v\\n)",
        ).conflicts("json"),
      ),
    async () => (await import("./consume")).consume,
  );
}

export function addClientCommands(program: Command): void {
  program.commandsGroup("With a running node:");
  addTopics(program.command("topics").description("list, describe, create, alter and delete topics"));
  addMessages(program);
  addGroups(program.command("groups").description("list, describe, reset and delete consumer groups"));
  runs(
    program.command("dump").description("print topics, queues, exchanges, bindings, users and rules as YAML"),
    async () => (await import("./dump")).dump,
  );
  runs(
    program
      .command("apply <file>")
      .description("create and change what differs from such a file; - is standard input")
      .option(...DRY_RUN)
      .option("--prune", "also delete what the file's lists lack, and reset the fields that it leaves out")
      .option("--allow-data-loss", "also make the changes that remove messages"),
    async () => (await import("./apply")).apply,
  );
}
