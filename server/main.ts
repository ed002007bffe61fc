/** The `braidmq` command. */
import { Command, Option } from "commander";
import { version } from "../package.json";
import { addClientCommands } from "./cli/commands";
import { exitWith } from "./commands/exit";
import { keyOf, settingEntries } from "./config/settings";

const CONFIG_FLAG = ["--config <file>", "a YAML file of settings"] as const;

const program = new Command("braidmq")
  .description(
    "A message broker with three storage engines, Kafka, MQTT and AMQP listeners and a built-in console",
  )
  .version(version)
  .configureOutput({
    outputError: (text, write) =>
      write(
        `braidmq: ${text
          .replace(/^error: /, "")
          .trim()
          .replaceAll("\n", " ")}\n`,
      ),
  });

const serveCommand = program
  .command("serve")
  .description("run a node")
  .option("--demo", "add sample topics and live traffic, in a temporary data folder")
  .option(...CONFIG_FLAG)
  .addOption(new Option("--dev", "compile the console on demand, with hot reload").hideHelp())
  .addHelpText(
    "after",
    "\nEach setting is also a variable, such as BRAIDMQ_DATA_DIR. Flags beat variables, which beat the file.",
  )
  .action(async ({ demo = false, dev = false, ...flags }) =>
    (await import("./commands/serve")).serve(flags, { demo, dev }),
  );

for (const [name, { placeholder, description, fallback, list, isSwitch }] of settingEntries) {
  const option = new Option(
    `--${keyOf(name)} ${isSwitch ? `[${placeholder}]` : `<${placeholder}>`}`,
    fallback ? `${description} (default: ${fallback})` : description,
  );
  if (isSwitch) option.preset("true");
  if (list) option.argParser((text, before?: string) => (before ? `${before},${text}` : text));
  serveCommand.addOption(option);
}

program
  .command("cluster")
  .description("run three nodes and the etcd on PATH, to try failover")
  .option("--data-dir <folder>", "holds the data of all four (default: a temporary folder)")
  .option("--http-port <port>", "the first of three; 0 picks free ones (default: 3000)")
  .option("--kafka-port <port>", "the first of three; 0 picks free ones (default: 9092)")
  .option("--mqtt-port <port>", "the first of three; 0 picks free ones (default: 1883)")
  .option("--amqp-port <port>", "the first of three; 0 picks free ones (default: 5672)")
  .option("--tls-cert <file>", "one certificate for all three, which turns on TLS")
  .option("--tls-key <file>", "its key")
  .option("--tls-ca <file>", "its authority")
  .option("--log-level <level>", "of the nodes (default: warn)")
  .option("--restart-after <time>", "how long a process that ends stays down", "10s")
  .action(async ({ restartAfter, ...flags }) =>
    (await import("./commands/cluster/cluster")).cluster(flags, restartAfter),
  );

program
  .command("health")
  .description("ask the node that these settings describe whether it serves; exits with 1 if not")
  .option("--ready", "ask whether it takes traffic")
  .option("--host <host>", "as given to serve (default: 127.0.0.1)")
  .option("--http-port <port>", "as given to serve (default: 3000)")
  .option(...CONFIG_FLAG)
  .action(async ({ ready = false, ...flags }) => (await import("./commands/health")).health(flags, ready));

program
  .command("verify")
  .description("check a stopped node's files")
  .option("--data-dir <folder>", "the node's data folder (default: ./data)")
  .option("--rebuild-indexes", "also rebuild every index from the logs")
  .option(...CONFIG_FLAG)
  .action(async ({ rebuildIndexes = false, ...flags }) =>
    (await import("./commands/verify")).verify(flags, rebuildIndexes),
  );

program
  .command("restore")
  .description("rebuild a node in an empty folder, from its mirror")
  .option("--data-dir <folder>", "the new data folder (default: ./data)")
  .option("--mirror <url>", "as given to serve")
  .option("--mirror-endpoint <url>", "as given to serve")
  .option("--node-id <id>", "as given to serve (default: 1)")
  .option("--all", "download and check every byte now, and not while the node serves")
  .option("--manifest <number>", "an earlier cut than the newest")
  .option("--skip-damaged", "go on past damaged objects; their messages cannot be read")
  .option(...CONFIG_FLAG)
  .action(async ({ all = false, skipDamaged = false, manifest, ...flags }) =>
    (await import("./commands/restore")).restore(flags, { all, skipDamaged, manifest }),
  );

const standbyCommand = (usage: string, description: string): Command =>
  program
    .command(usage)
    .description(description)
    .option("--mirror <url>", "as given to serve")
    .option("--mirror-endpoint <url>", "as given to serve")
    .option("--node-id <id>", "as given to serve (default: 1)")
    .option(...CONFIG_FLAG);
standbyCommand("standbys", "list a node's standbys, from its mirror").action(async (flags) =>
  (await import("./commands/standby")).list(flags),
);
standbyCommand("promote [standby]", "make a standby the primary; one that runs hands over, and stops").action(
  async (id, flags) => (await import("./commands/standby")).promote(flags, id),
);
standbyCommand("forget-standby [standby]", "unregister a standby that is gone for good").action(
  async (id, flags) => (await import("./commands/standby")).forget(flags, id),
);

program
  .command("reset-password")
  .description("set an admin's password, from BRAIDMQ_ADMIN_PASSWORD or a prompt; the node may be running")
  .option("--data-dir <folder>", "the node's data folder (default: ./data)")
  .option("--user <name>", "is made, or made an admin, if need be", "admin")
  .option(...CONFIG_FLAG)
  .action(async ({ user, ...flags }) =>
    (await import("./commands/reset-password")).resetPassword(flags, user),
  );

program
  .command("detach")
  .description("take a stopped node's folder out of a cluster whose etcd is lost; it cannot rejoin")
  .requiredOption("--data-dir <folder>", "the node's data folder")
  .action(async (flags) => (await import("./commands/detach")).detach(flags));

addClientCommands(program);

await program.parseAsync().catch(exitWith);
