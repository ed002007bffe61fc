/** One RabbitMQ node, with a port mapper of its own. Both listen on loopback only, and end with the scope. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startChild } from "../harness/child";
import { dataFolder } from "../harness/folders";
import { freePort, LOOPBACK, requireLoopbackOnly, untilOpen } from "../harness/ports";
import type { Context } from "../harness/types";
import { installFromConda } from "./conda";
import { propertiesText } from "./jvm";
import type { Endpoint } from "./types";

export const RABBITMQ_VERSION = "4.2.5";
const ERLANG_VERSION = "27.3.4";

function configOf(protocol: "amqp" | "mqtt", address: string): Record<string, string | number | boolean> {
  const common = {
    "log.console": true,
    "log.connection.level": "critical",
    "log.channel.level": "critical",
    "log.file": false,
  };
  if (protocol === "amqp") return { ...common, "listeners.tcp.1": address };
  return {
    ...common,
    "listeners.tcp": "none",
    "mqtt.listeners.tcp.1": address,
    // By default it sends 10 messages before it waits for an ack, and drops at QoS 0 what passes 200.
    "mqtt.prefetch": 1000,
    "mqtt.mailbox_soft_limit": 0,
  };
}

export async function startRabbitMq(
  { scope }: Pick<Context, "scope">,
  protocol: "amqp" | "mqtt",
  definitionsFile?: string,
): Promise<Endpoint> {
  const prefix = await installFromConda([`rabbitmq-server=${RABBITMQ_VERSION}`, `erlang=${ERLANG_VERSION}`]);
  const dataDir = dataFolder(scope, "rabbitmq");
  const mapperPort = await freePort();
  const mapper = startChild(scope, join(prefix, "bin", "epmd"), [
    "-address",
    LOOPBACK,
    "-port",
    `${mapperPort}`,
  ]);
  await untilOpen(scope, mapperPort);
  requireLoopbackOnly(mapper.pid);

  const port = await freePort();
  const config = configOf(protocol, `${LOOPBACK}:${port}`);
  if (definitionsFile) config.load_definitions = definitionsFile;
  writeFileSync(join(dataDir, "rabbitmq.conf"), propertiesText(config));
  writeFileSync(join(dataDir, "plugins"), protocol === "mqtt" ? "[rabbitmq_mqtt]." : "[].");
  const env = {
    NODE_ENV: process.env.NODE_ENV,
    PATH: `${join(prefix, "bin")}:${process.env.PATH}`,
    HOME: dataDir,
    LANG: "C.UTF-8",
    ERL_EPMD_PORT: `${mapperPort}`,
    // Also reaches the short-lived node that RabbitMQ starts to make sure of a port mapper.
    ERL_AFLAGS: "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
    // The script then becomes the server, so the child's pid is the one to measure and to kill.
    RUNNING_UNDER_SYSTEMD: "true",
    RABBITMQ_NODENAME: "rabbit@localhost",
    RABBITMQ_DIST_PORT: `${await freePort()}`,
    RABBITMQ_CONFIG_FILE: join(dataDir, "rabbitmq.conf"),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(dataDir, "plugins"),
    RABBITMQ_MNESIA_BASE: join(dataDir, "data"),
    RABBITMQ_LOG_BASE: join(dataDir, "log"),
  };
  const server = join(prefix, "lib", "rabbitmq", "sbin", "rabbitmq-server");
  const child = startChild(scope, server, [], { cwd: dataDir, env });
  // Its port opens a little sooner, and a queue that is deleted in between is taken for dead.
  await scope.until(() => child.output.includes("Server startup complete"));
  requireLoopbackOnly(child.pid);
  return { pid: child.pid, port };
}
