/** Samples what each node takes of the machine, into memory and `usage.csv`. */
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { ClusterNode } from "../../e2e/support/cluster";
import { folderUsage } from "../harness/folders";
import { cpuSeconds, MEGABYTE, residentMb } from "../measure/process-usage";
import { SPARED_NODE } from "./faults";
import { type Level, levelOf } from "./levels";
import type { Run } from "./run";

const SAMPLE_PERIOD_MS = 10_000;

interface Gauge {
  readonly name: string;
  readonly slack: number;
  /** A restart resets it, so only the spared node's is judged. */
  readonly ofProcess: boolean;
  read(node: ClusterNode, run: Run): number;
}

export const bucketIn = (folder: string): string => join(folder, "bucket");
const megabytesIn = (path: string): number => folderUsage(path).bytes / MEGABYTE;
const countOf = ({ pid }: ClusterNode, kind: string): number => readdirSync(`/proc/${pid}/${kind}`).length;

/** The slack of the two folders is half a file of the shared log, which is freed only as a whole. */
const GAUGES: readonly Gauge[] = [
  { name: "memory MB", slack: 10, ofProcess: true, read: ({ pid }) => residentMb(pid) },
  { name: "open files", slack: 10, ofProcess: true, read: (node) => countOf(node, "fd") },
  { name: "threads", slack: 0, ofProcess: true, read: (node) => countOf(node, "task") },
  { name: "disk MB", slack: 64, ofProcess: false, read: ({ dataDir }) => megabytesIn(dataDir) },
  { name: "files on disk", slack: 20, ofProcess: false, read: ({ dataDir }) => folderUsage(dataDir).files },
  {
    name: "bucket MB",
    slack: 64,
    ofProcess: false,
    read: ({ id }, { folder }) => megabytesIn(join(bucketIn(folder), `node-${id}`)),
  },
];

export interface Finding extends Level {
  readonly name: string;
  readonly peak: number;
}

export class Usage {
  private readonly series: { node: ClusterNode; gauge: Gauge; values: number[] }[];
  private readonly cpuSecondsByPid = new Map<number, number>();

  constructor(
    private readonly run: Run,
    private readonly otherPids: readonly number[],
  ) {
    this.series = GAUGES.flatMap((gauge) => run.cluster.nodes.map((node) => ({ node, gauge, values: [] })));
    this.write(["time", ...this.series.map(({ node, gauge }) => `node ${node.id} ${gauge.name}`)]);
    run.repeat("sampling", SAMPLE_PERIOD_MS, async () => this.sample());
  }

  /** Of the nodes and the clients. */
  get cpuSeconds(): number {
    return [...this.cpuSecondsByPid.values()].reduce((sum, seconds) => sum + seconds, 0);
  }

  findings(): Finding[] {
    return this.series
      .filter(({ node, gauge }) => !gauge.ofProcess || node.id === SPARED_NODE)
      .map(({ node, gauge, values }) => ({
        name: `node ${node.id} ${gauge.name}`,
        peak: Math.max(...values),
        ...levelOf(values, gauge.slack),
      }));
  }

  private sample(): void {
    const row = this.series.map(({ node, gauge, values }) => {
      const value = node.running || !gauge.ofProcess ? Math.round(gauge.read(node, this.run)) : Number.NaN;
      if (Number.isNaN(value)) return "";
      values.push(value);
      return value;
    });
    this.write([new Date().toISOString(), ...row]);
    for (const pid of [...this.otherPids, ...this.run.cluster.running.map((node) => node.pid)]) {
      this.cpuSecondsByPid.set(pid, cpuSeconds(pid));
    }
  }

  private write(row: readonly (string | number)[]): void {
    appendFileSync(join(this.run.folder, "usage.csv"), `${row.join()}\n`);
  }
}
