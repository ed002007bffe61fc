/** Results as lines for the terminal, and as Markdown tables: the ranking, and one for each scenario. */
import type { Metric, Result } from "../harness/types";
import { formatNumber, METRIC_LABELS, METRICS } from "./format";
import { type Rank, ratioOf } from "./ranking";
import type { JudgedResult } from "./verdicts";

/** The generator is one thread. Near this share of a core, the figure is its limit and not the broker's. */
const GENERATOR_BOUND_PERCENT = 85;

function remarks({ error, note, generatorCpuPercent = 0, verdicts }: JudgedResult): string[] {
  return [
    ...(error === undefined ? [] : [`FAILED: ${error}`]),
    ...verdicts.map(({ outcome, text }) => `${outcome === "missed" ? "MISSED" : outcome}: ${text}`),
    ...(generatorCpuPercent >= GENERATOR_BOUND_PERCENT ? ["generator-bound"] : []),
    ...(note ? [note] : []),
  ];
}

export function terminalLines(result: JudgedResult): string {
  const figures = METRICS.flatMap((metric) => {
    const value = result[metric];
    return value === undefined ? [] : `${METRIC_LABELS[metric]} ${formatNumber(value)}`;
  });
  const title = `${result.scenario}: ${result.workload}`.padEnd(42);
  return [`${title} ${result.subject.padEnd(8)} ${figures.join(" | ")}`, ...remarks(result)].join("\n    ");
}

const row = (cells: readonly string[]): string =>
  `| ${cells.map((text) => text.replace(/\s+/g, " ").replaceAll("|", "\\|")).join(" | ")} |`;

const figureOf = (result: Result, metric: Metric): string => {
  const value = result[metric];
  return value === undefined ? "" : formatNumber(value);
};

const times = (ratio = Number.NaN): string => (Number.isFinite(ratio) ? `${formatNumber(ratio)}×` : "");

function rankingCells({ own, by, equal, lessDurable, nearestLimit }: Rank<JudgedResult>): string[] {
  const peerFigure = (peer: Result): string => `${peer.subject} ${by && figureOf(peer, by)}`;
  return [
    own.scenario,
    own.workload,
    by ? `${figureOf(own, by)} ${METRIC_LABELS[by].replace("time ", "")}` : "",
    equal ? peerFigure(equal.peer) : "",
    times(equal?.ratio),
    times(equal && ratioOf(own, equal.peer, "messagesPerCpuSecond")),
    lessDurable ? `${peerFigure(lessDurable.peer)} (${times(lessDurable.ratio)})` : "",
    nearestLimit ? `${nearestLimit.name} ${Math.round(100 * nearestLimit.share)}%` : "",
    remarks(own).join("; "),
  ];
}

export function rankingTable(ranks: readonly Rank<JudgedResult>[]): string {
  const figures = ["BraidMQ", "Fastest equal peer", "Ratio", "Per CPU", "Less durable peer", "Nearest limit"];
  return [
    row(["Scenario", "Workload", ...figures, "Targets and notes"]),
    row(["---", "---", ...figures.map(() => "--:"), "---"]),
    ...ranks.map((each) => row(rankingCells(each))),
  ].join("\n");
}

function table(results: readonly JudgedResult[]): string {
  const metrics = METRICS.filter((metric) => results.some((result) => result[metric] !== undefined));
  return [
    row(["Workload", "Subject", ...metrics.map((metric) => METRIC_LABELS[metric]), "Targets and notes"]),
    row(["---", "---", ...metrics.map(() => "--:"), "---"]),
    ...results.map((result) =>
      row([
        result.workload,
        result.subject,
        ...metrics.map((metric) => figureOf(result, metric)),
        remarks(result).join("; "),
      ]),
    ),
  ].join("\n");
}

export function markdown(heading: string, results: readonly JudgedResult[]): string {
  const scenarios = [...new Set(results.map(({ scenario }) => scenario))];
  const sections = scenarios.map(
    (name) => `### ${name}\n\n${table(results.filter(({ scenario }) => scenario === name))}`,
  );
  return `${[heading, ...sections].join("\n\n")}\n`;
}

export function tally(results: readonly JudgedResult[]): string {
  const verdicts = results.flatMap((result) => result.verdicts);
  const counts = (["met", "missed", "unjudged"] as const).map(
    (outcome) => `${verdicts.filter((verdict) => verdict.outcome === outcome).length} ${outcome}`,
  );
  const failed = results.filter(({ error }) => error !== undefined).length;
  return `${results.length} cells, ${failed} failed. Targets: ${counts.join(", ")}.`;
}
