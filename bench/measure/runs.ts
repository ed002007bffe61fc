/** Turns a running load into figures: a warm-up, several runs, and the median of each figure. */
import type { Context, Figures, Measurement, Metric, Settings } from "../harness/types";
import type { StoppableLoad } from "../load/senders";
import type { Server } from "../peers/types";
import { type Meter, percentiles } from "./meter";
import { cpuSeconds, MEGABYTE, type Pids, residentMb } from "./process-usage";

export type Measured = Pick<Server, "startProfile"> & { readonly pid: Pids };

/** As a share of one run. */
const WARM_UP_SHARE = 0.5;

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

export async function medianOfRuns(
  { runs }: Pick<Settings, "runs">,
  run: (index: number) => Promise<Figures>,
): Promise<Figures> {
  const results: Figures[] = [];
  for (let index = 0; index < runs; index++) results.push(await run(index));
  const metrics = new Set(results.flatMap((figures) => Object.keys(figures) as Metric[]));
  return Object.fromEntries(
    [...metrics].map((metric) => [metric, median(results.flatMap((figures) => figures[metric] ?? []))]),
  );
}

export async function timed(work: () => Promise<unknown>): Promise<{ durationMs: number }> {
  const startedAt = performance.now();
  await work();
  return { durationMs: performance.now() - startedAt };
}

/** What `meter` counted, and what the broker and the generator spent, while `work` lasted. */
export async function observe(
  pid: Pids,
  meter: Meter,
  work: () => Promise<unknown>,
  generatorPid = process.pid,
): Promise<Figures> {
  const before = { ...meter, brokerCpu: cpuSeconds(pid), generatorCpu: cpuSeconds(generatorPid) };
  meter.takeLatencies();
  const seconds = (await timed(work)).durationMs / 1000;
  const messages = meter.messages - before.messages;
  const brokerCpu = cpuSeconds(pid) - before.brokerCpu;
  const isOwnProcess = [pid].flat().length > 0;
  return {
    messagesPerSecond: messages / seconds,
    ...(brokerCpu > 0 && { messagesPerCpuSecond: messages / brokerCpu }),
    megabytesPerSecond: (meter.bytes - before.bytes) / MEGABYTE / seconds,
    ...percentiles(meter.takeLatencies()),
    ...(isOwnProcess && { memoryMb: residentMb(pid), brokerCpuPercent: (100 * brokerCpu) / seconds }),
    generatorCpuPercent: (100 * (cpuSeconds(generatorPid) - before.generatorCpu)) / seconds,
  };
}

export async function measureLoad(
  context: Context,
  server: Measured,
  meter: Meter,
  generatorPid?: number,
): Promise<Figures> {
  const { scope, settings } = context;
  const runMs = settings.seconds * 1000;
  await scope.until(() => meter.messages > 0);
  await scope.sleep(runMs * WARM_UP_SHARE);
  return profiled(context, server, () =>
    medianOfRuns(settings, () => observe(server.pid, meter, () => scope.sleep(runMs), generatorPid)),
  );
}

export async function measureAndStop(
  context: Context,
  server: Measured,
  load: StoppableLoad,
  generatorPid?: number,
): Promise<Figures> {
  const figures = await measureLoad(context, server, load.meter, generatorPid);
  await load.stop();
  return figures;
}

/** Times one call in each run. The first may load code or sort names, so it is shown apart from the runs. */
export function measureCalls(
  context: Context,
  server: Measured,
  call: (index: number) => Promise<void>,
): Promise<Measurement> {
  return profiled(context, server, async () => {
    const first = await timed(() => call(0));
    const figures = await medianOfRuns(context.settings, (run) => timed(() => call(run + 1)));
    return { ...figures, note: `the first call took ${first.durationMs.toFixed(0)} ms` };
  });
}

export async function profiled<Value>(
  { scope, settings, label }: Context,
  server: Measured,
  work: () => Promise<Value>,
): Promise<Value> {
  const save = settings.profile ? await server.startProfile?.(scope, label) : undefined;
  const value = await work();
  await save?.();
  return value;
}

/** Longer than the pause that the key indexer takes between passes. */
const IDLE_MS = 1500;
const IDLE_CPU_SHARE = 0.05;

/** Waits until the process has stopped working in the background. */
export function untilIdle({ scope }: Context, pid: Pids): Promise<void> {
  return scope.until(async () => {
    const before = cpuSeconds(pid);
    await scope.sleep(IDLE_MS);
    return cpuSeconds(pid) - before < (IDLE_CPU_SHARE * IDLE_MS) / 1000;
  }, 0);
}
