import type { RunningNode } from "../../support/node";
import { runClient } from "./run";

export function kcat(node: RunningNode, args: string[], input: string[] = []): Promise<string[]> {
  const { child, lines } = runClient("kcat", ["-b", node.kafkaAddress, ...args]);
  child.stdin?.end(input.length > 0 ? `${input.join("\n")}\n` : undefined);
  return lines;
}

/** Reads to the end. A short wait only lets kcat see that end sooner. */
export function kcatConsume(node: RunningNode, topic: string, args: string[] = []): Promise<string[]> {
  return kcat(node, [
    "-C",
    "-t",
    topic,
    "-e",
    "-X",
    "fetch.wait.max.ms=10",
    "-X",
    "check.crcs=true",
    ...args,
  ]);
}
