import { fileURLToPath } from "node:url";
import { KAFKA_VERSION } from "../../../bench/peers/kafka";
import { installJars, QUICK_START } from "../../../bench/peers/maven";
import type { RunningNode } from "../../support/node";
import { runClient } from "./run";

const SOURCE = fileURLToPath(new URL("Scenarios.java", import.meta.url));

/** Installs the client, and returns what `java` needs before a source file that uses it. */
export async function javaArguments(): Promise<string[]> {
  const classPath = await installJars("kafka-clients", [`org.apache.kafka:kafka-clients:${KAFKA_VERSION}`]);
  return [...QUICK_START, "-cp", classPath];
}

/** Installs the client, and returns a function that runs one scenario of `Scenarios.java`. */
export async function installJavaClient() {
  const prefix = await javaArguments();
  return (node: RunningNode, args: string[]) =>
    runClient("java", [...prefix, SOURCE, node.kafkaAddress, ...args]);
}
