import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { afterAll } from "vitest";
import { installKafka } from "../../../bench/peers/kafka";
import { compiledProgram } from "./compiled";

const SOURCE = fileURLToPath(new URL("Tools.java", import.meta.url));
const MAIN_CLASSES = {
  topics: "org.apache.kafka.tools.TopicCommand",
  configs: "org.apache.kafka.tools.ConfigCommand",
  cluster: "org.apache.kafka.tools.ClusterTool",
  "get-offsets": "org.apache.kafka.tools.GetOffsetShell",
  "log-dirs": "org.apache.kafka.tools.LogDirsCommand",
  "delete-records": "org.apache.kafka.tools.DeleteRecordsCommand",
  "consumer-groups": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
};

/** Returns a function that runs a line such as `topics --list` as `kafka-topics.sh` would. Run one at a time. */
export async function startTools(bootstrapServer: string) {
  const program = await compiledProgram(await installKafka(), SOURCE);
  const quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=off";
  const child = spawn("java", [quiet, ...program], { stdio: ["pipe", "pipe", "inherit"] });
  afterAll(() => void child.kill("SIGKILL"));
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();

  return async (command: string): Promise<{ status: number; output: string }> => {
    const [tool, ...args] = command.split(" ");
    child.stdin.write(`${[MAIN_CLASSES[tool], ...args, "--bootstrap-server", bootstrapServer].join("\t")}\n`);
    for (let output = ""; ; ) {
      const { value: line, done } = await lines.next();
      if (done) throw new Error(`Kafka's tools have ended:\n${output}`);
      if (/^exit \d+$/.test(line))
        return { status: Number(line.slice("exit ".length)), output: output.trim() };
      output += `${line}\n`;
    }
  };
}
