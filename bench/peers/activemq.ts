import { dataFolder } from "../harness/folders";
import { freePort, LOOPBACK, requireLoopbackOnly, untilOpen } from "../harness/ports";
import type { Context } from "../harness/types";
import { javaSource, SERVER_OPTIONS, startJava } from "./jvm";
import { installJars } from "./maven";
import type { Server } from "./types";

export const ACTIVEMQ_VERSION = "6.3.3";

export async function startActiveMq({ scope }: Context): Promise<Server> {
  const classPath = await installJars("activemq", [
    `org.apache.activemq:activemq-broker:${ACTIVEMQ_VERSION}`,
    `org.apache.activemq:activemq-kahadb-store:${ACTIVEMQ_VERSION}`,
    "org.slf4j:slf4j-simple:2.0.17",
  ]);
  const dataDir = dataFolder(scope, "activemq");
  const port = await freePort();
  const args = [...SERVER_OPTIONS, javaSource("ActiveMqBroker"), dataDir, `tcp://${LOOPBACK}:${port}`];
  const { pid } = startJava(scope, classPath, args);
  await untilOpen(scope, port);
  requireLoopbackOnly(pid);
  return { pid, port, dataDir };
}
