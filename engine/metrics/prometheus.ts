/** Prometheus's text format. The number of series is bounded, since only topics with a history get any. */
import { BUCKET_COUNT, BUCKETS_PER_DOUBLING, bucketStartMs, Meter, type Rates } from "./meter";
import type { Metrics } from "./metrics";

type Labels = Readonly<Record<string, string>>;

export interface Family {
  readonly name: string;
  readonly type: "counter" | "gauge" | "histogram";
  readonly help: string;
  readonly samples: readonly Sample[];
}

interface Sample {
  readonly value: number;
  readonly labels?: Labels;
  readonly suffix?: string;
}

const COUNTERS: [keyof Rates, name: string, help: string][] = [
  ["messagesIn", "messages_in_total", "Messages acknowledged"],
  ["messagesOut", "messages_out_total", "Messages sent to readers"],
  ["bytesIn", "bytes_in_total", "Bytes acknowledged"],
  ["bytesOut", "bytes_out_total", "Bytes sent to readers"],
];

function formatLabels(labels: Labels = {}): string {
  const pairs = Object.entries(labels).map(
    ([name, value]) => `${name}="${value.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")}"`,
  );
  return pairs.length > 0 ? `{${pairs.join(",")}}` : "";
}

/** A number stands for one sample with no labels. */
const familyOf =
  (type: Family["type"]) =>
  (name: string, help: string, samples: number | Family["samples"], prefix = "braidmq_"): Family => ({
    name: prefix + name,
    type,
    help,
    samples: typeof samples === "number" ? [{ value: samples }] : samples,
  });

export const gauge = familyOf("gauge");
export const counter = familyOf("counter");
const histogram = familyOf("histogram");

export function formatFamily({ name, type, help, samples }: Family): string {
  const lines = samples.map(
    ({ value, labels, suffix = "" }) => `${name}${suffix}${formatLabels(labels)} ${value}\n`,
  );
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join("")}`;
}

/** One bucket for each doubling. The meter's last also holds all that is slower, so it becomes +Inf. */
function histogramSamples(meter: Meter, labels: Labels): Sample[] {
  const samples: Sample[] = [];
  let acks = 0;
  for (let end = 1; end <= BUCKET_COUNT; end++) {
    acks += meter.buckets[end - 1] as number;
    if (end % BUCKETS_PER_DOUBLING !== 0) continue;
    const le = end === BUCKET_COUNT ? "+Inf" : String(bucketStartMs(end) / 1000);
    samples.push({ suffix: "_bucket", labels: { ...labels, le }, value: acks });
  }
  return [
    ...samples,
    { suffix: "_sum", labels, value: meter.latencySumMs / 1000 },
    { suffix: "_count", labels, value: meter.acks },
  ];
}

export function trafficFamilies(metrics: Metrics): Family[] {
  const flows = metrics.flows.map(({ engine, protocol, total, current }) => {
    const meter = new Meter();
    meter.add(total);
    meter.add(current);
    return { labels: { engine, protocol }, meter };
  });
  const histories = [...metrics.histories.all()];
  return [
    ...COUNTERS.flatMap(([field, name, help]): Family[] => [
      counter(
        name,
        help,
        flows.map(({ labels, meter }) => ({ labels, value: meter[field] })),
      ),
      counter(
        `topic_${name}`,
        `${help}, for the busiest topics`,
        histories.map(({ topic, totals, series }) => ({
          labels: { topic: topic.name },
          value: totals[field] + series.current[field],
        })),
      ),
    ]),
    histogram(
      "ack_latency_seconds",
      "Time from a batch's append to its acknowledgement",
      flows.flatMap(({ labels, meter }) => histogramSamples(meter, labels)),
    ),
    histogram(
      "sync_latency_seconds",
      "Time that a sync of a file took, until the engine's thread learned of its end",
      histogramSamples(metrics.syncs, {}),
    ),
  ];
}
