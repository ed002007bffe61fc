import { createRequire } from "node:module";
import type { RunningBroker } from "../../server/embedded";
import { type Cell, cell, type Scenario } from "../harness/types";
import { medianOfRuns, timed } from "../measure/runs";
import { noFixture } from "./shared";

/** From the call, through the built package, until `use` is done. */
function timeStart(workload: string, use?: (broker: RunningBroker) => Promise<unknown>): Cell {
  return cell({
    workload,
    subject: "braidmq",
    fixture: noFixture,
    run: (_, context) =>
      medianOfRuns(context.settings, () =>
        context.scope.within(30_000, (scope) =>
          timed(async () => {
            const built: typeof import("../../server/embedded") = createRequire(import.meta.url)("braidmq");
            const broker = await built.startBroker();
            scope.defer(broker.stop);
            await use?.(broker);
          }),
        ),
      ),
  });
}

export const embedded: Scenario = {
  name: "start-broker",
  summary: "the time that startBroker() takes in a user's test",
  targets: [{ workload: /listener/, anyOf: [{ metric: "durationMs", relation: "<", value: 500 }] }],
  cells: [
    timeStart("until every listener serves"),
    timeStart("until the first API call is answered", async ({ httpUrl }) => {
      const response = await fetch(`${httpUrl}/api/v1/topics`);
      if (!response.ok) throw new Error(await response.text());
    }),
  ],
};
