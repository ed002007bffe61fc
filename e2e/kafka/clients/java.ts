import { fileURLToPath } from "node:url";
import { KAFKA_VERSION } from "../../../bench/peers/kafka";
import { installJars } from "../../../bench/peers/maven";
import type { RunningNode } from "../../support/node";
import { compiledProgram } from "./compiled";
import { runClient } from "./run";

const SOURCE = fileURLToPath(new URL("Scenarios.java", import.meta.url));

/** Installs the client, and returns what `java` needs to run a source file that uses it. */
export async function javaArguments(source: string): Promise<string[]> {
  const classPath = await installJars("kafka-clients", [`org.apache.kafka:kafka-clients:${KAFKA_VERSION}`]);
  return compiledProgram(classPath, source);
}

/** Installs the client, and returns a function that runs one scenario of `Scenarios.java`. */
export async function installJavaClient() {
  const prefix = await javaArguments(SOURCE);
  return (node: RunningNode, args: string[]) => runClient("java", [...prefix, node.kafkaAddress, ...args]);
}
