import { join } from "node:path";
import { startChild } from "../harness/child";
import { freePort, LOOPBACK, requireLoopbackOnly, untilOpen } from "../harness/ports";
import { cell, type Scenario } from "../harness/types";
import { connectStream } from "../load/stream-socket";
import { Meter } from "../measure/meter";
import { measureLoad } from "../measure/runs";
import { BENCH_DIR } from "../paths";
import { noFixture } from "./shared";

export const LOOPBACK_RATE = { scenario: "loopback", workload: "1MiB writes", subject: "loopback" };

export const loopback: Scenario = {
  name: "loopback",
  summary: "the rate of one TCP connection between two processes that do nothing else",
  targets: [],
  cells: [
    cell({
      workload: LOOPBACK_RATE.workload,
      subject: LOOPBACK_RATE.subject,
      fixture: noFixture,
      async run(_, context) {
        const { scope } = context;
        const port = await freePort();
        const script = join(BENCH_DIR, "peers", "source-server.mjs");
        const { pid } = startChild(scope, process.execPath, [script, `${port}`, LOOPBACK]);
        await untilOpen(scope, port);
        requireLoopbackOnly(pid);
        const meter = new Meter();
        function discard(_bytes: Buffer, filled: number): number {
          meter.count(1, filled);
          return filled;
        }
        connectStream(scope, { port }, discard, 2 ** 20);
        return { megabytesPerSecond: (await measureLoad(context, { pid }, meter)).megabytesPerSecond };
      },
    }),
  ],
};
