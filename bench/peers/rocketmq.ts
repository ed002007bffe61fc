/** One RocketMQ broker with synchronous flush. The load goes straight to it, so it needs no name server. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { dataFolder } from "../harness/folders";
import { freePort, LOOPBACK, requireLoopbackOnly } from "../harness/ports";
import type { Context } from "../harness/types";
import { javaSource, propertiesText, SERVER_OPTIONS, startJava } from "./jvm";
import { installJars } from "./maven";
import type { Server } from "./types";

export const ROCKETMQ_VERSION = "5.5.1";

const OPENED_PACKAGES = ["java.nio", "sun.nio.ch", "jdk.internal.ref", "jdk.internal.misc", "java.lang"];

export async function startRocketMq({ scope }: Context): Promise<Server> {
  const classPath = await installJars("rocketmq", [
    `org.apache.rocketmq:rocketmq-broker:${ROCKETMQ_VERSION}`,
  ]);
  const dataDir = dataFolder(scope, "rocketmq");
  // The broker also listens two ports below this one.
  const port = await freePort();
  const config = join(dataDir, "broker.conf");
  writeFileSync(
    config,
    propertiesText({
      rocketmqHome: dataDir,
      storePathRootDir: join(dataDir, "store"),
      flushDiskType: "SYNC_FLUSH",
      bindAddress: LOOPBACK,
      brokerIP1: LOOPBACK,
      brokerIP2: LOOPBACK,
      listenPort: port,
      haListenPort: 0,
      fetchNamesrvAddrByAddressServer: false,
      fetchNameSrvAddrByDnsLookup: false,
      // Under full load it should queue requests, not refuse them.
      brokerFastFailureEnable: false,
      // Delayed messages are not measured, and their threads poll.
      timerWheelEnable: false,
    }),
  );
  const child = startJava(scope, classPath, [
    ...SERVER_OPTIONS,
    ...OPENED_PACKAGES.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`),
    "-Drocketmq.serialize.type=ROCKETMQ",
    `-Duser.home=${dataDir}`,
    javaSource("RocketMqBroker"),
    "-c",
    config,
  ]);
  await scope.until(() => child.output.includes("boot success"));
  requireLoopbackOnly(child.pid);
  return { pid: child.pid, port, dataDir };
}
