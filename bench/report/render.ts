/** Results as lines for the terminal, and as a Markdown table for each scenario. */
import { formatNumber, METRIC_LABELS, METRICS } from "./format";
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

export const row = (cells: readonly string[]): string =>
  `| ${cells.map((text) => text.replace(/\s+/g, " ").replaceAll("|", "\\|")).join(" | ")} |`;

function table(results: readonly JudgedResult[]): string {
  const metrics = METRICS.filter((metric) => results.some((result) => result[metric] !== undefined));
  return [
    row(["Workload", "Subject", ...metrics.map((metric) => METRIC_LABELS[metric]), "Targets and notes"]),
    row(["---", "---", ...metrics.map(() => "--:"), "---"]),
    ...results.map((result) =>
      row([
        result.workload,
        result.subject,
        ...metrics.map((metric) => (result[metric] === undefined ? "" : formatNumber(result[metric]))),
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
