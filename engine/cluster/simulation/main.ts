/** `npm run simulate`: many seeds, or one with its trace. */
import { parseArgs } from "node:util";
import { Violation } from "./checks/violation";
import { simulate } from "./simulate";

const { values } = parseArgs({
  options: {
    seeds: { type: "string", default: "10000" },
    from: { type: "string", default: "0" },
    trace: { type: "string" },
  },
});

function wholeNumber(name: string, text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  console.error(`--${name} takes a whole number, not ${JSON.stringify(text)}`);
  process.exit(2);
}

const first =
  values.trace === undefined ? wholeNumber("from", values.from) : wholeNumber("trace", values.trace);
const count = values.trace === undefined ? wholeNumber("seeds", values.seeds) : 1;
const totals = { events: 0, acknowledged: 0, elections: 0, failures: 0 };
const startedAt = Date.now();

for (let seed = first; seed < first + count; seed++) {
  try {
    const outcome = await simulate(seed, values.trace === undefined ? undefined : console.log);
    for (const name of ["events", "acknowledged", "elections"] as const) totals[name] += outcome[name];
  } catch (error) {
    totals.failures++;
    console.log(`Seed ${seed}:`, error instanceof Violation ? error.message : error);
  }
}

const { events, acknowledged, elections, failures } = totals;
const seconds = Math.round((Date.now() - startedAt) / 1_000);
console.log(`${failures} of ${count} seeds failed, in ${seconds} s.`);
console.log(
  `The others ran ${events} events, ${acknowledged} acknowledged writes and ${elections} elections.`,
);
process.exitCode = failures > 0 ? 1 : 0;
