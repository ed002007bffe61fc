/**
 * Group members on each real client, behind one interface. A program hosts any number of them. It takes the lines
 * `start NAME GROUP TOPIC [SETTING=VALUE...]` and `stop NAME`, and prints `NAME read VALUE`, `NAME revoked COUNT`,
 * `NAME failed REASON` and `NAME stopped`. A topic that starts with `^` is a pattern.
 */
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import kafkajs from "kafkajs";
import { afterAll, vi } from "vitest";
import { buildGoClient } from "./go";
import { javaArguments } from "./java";
import { pythonCommand } from "./python";

export interface Member {
  /** Also its client id. */
  readonly name: string;
  readonly values: string[];
  /** How many partitions it lost, each time it lost any. */
  readonly revocations: number[];
  readonly failures: string[];
  stop(): Promise<void>;
}

export type StartMember = (name: string, group: string, topic: string, settings?: string[]) => Member;

const beside = (file: string): string => fileURLToPath(new URL(file, import.meta.url));
const memberOf = (name: string, stop: Member["stop"]): Member => ({
  name,
  values: [],
  revocations: [],
  failures: [],
  stop,
});

function hostedBy([command, ...args]: string[]): StartMember {
  const child = spawn(command, args);
  afterAll(() => void child.kill("SIGKILL"));
  const members = new Map<string, Member>();
  const stopped = new Set<string>();
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  child.on("exit", () => {
    for (const { failures } of members.values()) failures.push(`The client has ended:\n${log}`);
  });
  createInterface({ input: child.stdout }).on("line", (line) => {
    const [name, event, ...rest] = line.split(" ");
    const member = members.get(name) as Member;
    if (event === "read") member.values.push(rest.join(" "));
    else if (event === "revoked") member.revocations.push(Number(rest[0]));
    else if (event === "failed") member.failures.push(rest.join(" "));
    else stopped.add(name);
  });
  return (name, group, topic, settings = []) => {
    const member = memberOf(name, async () => {
      child.stdin.write(`stop ${name}\n`);
      await vi.waitUntil(() => stopped.delete(name), { timeout: 60_000 });
    });
    members.set(name, member);
    child.stdin.write(`${["start", name, group, topic, ...settings].join(" ")}\n`);
    return member;
  };
}

function kcatMembers(bootstrap: string): StartMember {
  const stops: (() => void)[] = [];
  afterAll(() => stops.forEach((stop) => void stop()));
  return (name, group, topic) => {
    const child = spawn("kcat", ["-b", bootstrap, "-u", "-E", "-X", `client.id=${name}`, "-G", group, topic]);
    const exited = new Promise<void>((resolve) => child.on("close", () => resolve()));
    stops.push(() => child.kill("SIGKILL"));
    const member = memberOf(name, () => {
      child.kill("SIGTERM");
      return exited;
    });
    createInterface({ input: child.stdout }).on("line", (line) => member.values.push(line));
    createInterface({ input: child.stderr }).on("line", (line) => {
      const revoked = line.split("revoked: ")[1];
      if (revoked) member.revocations.push(revoked.split(",").length);
    });
    return member;
  };
}

function kafkaJsMembers(bootstrap: string): StartMember {
  const members: Member[] = [];
  afterAll(() => Promise.all(members.map((member) => member.stop())));
  return (name, groupId, topic) => {
    const kafka = new kafkajs.Kafka({
      brokers: bootstrap.split(","),
      clientId: name,
      logLevel: kafkajs.logLevel.NOTHING,
    });
    const consumer = kafka.consumer({ groupId });
    const member = memberOf(name, () => consumer.disconnect());
    let owned = 0;
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      if (owned > 0) member.revocations.push(owned);
      owned = payload.memberAssignment[topic]?.length ?? 0;
    });
    consumer.on(
      consumer.events.CRASH,
      ({ payload }) => payload.restart || member.failures.push(`${payload.error}`),
    );
    consumer
      .connect()
      .then(() => consumer.subscribe({ topic }))
      .then(() =>
        consumer.run({ eachMessage: async ({ message }) => void member.values.push(`${message.value}`) }),
      )
      .catch((error) => member.failures.push(`${error}`));
    members.push(member);
    return member;
  };
}

/** Call these at the top of a test file. Their processes end with it. */
export const MEMBER_HOSTS = {
  java: async (bootstrap: string) =>
    hostedBy(["java", ...(await javaArguments(beside("Members.java"))), bootstrap]),
  python: async (bootstrap: string) => hostedBy([...(await pythonCommand(beside("members.py"))), bootstrap]),
  franz: async (bootstrap: string) => hostedBy([await buildGoClient("members"), bootstrap]),
  kcat: kcatMembers,
  kafkajs: kafkaJsMembers,
};
