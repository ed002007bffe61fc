/** Publishing and reading through REST and tRPC, and whole files in and out. No peer does these, so none has a target. */
import { getGlobalDispatcher } from "undici";
import { type Context, cell, type Measurement, type Scenario } from "../harness/types";
import { Meter } from "../measure/meter";
import { measureLoad, observe } from "../measure/runs";
import { type BraidMq, startBraidMq } from "../peers/braidmq";

const CLIENTS = 8;
const VALUE_BYTES = 100;
const TRANSFER_TIME_MS = 90_000;

type Interface = "REST" | "tRPC";
type Send = () => Promise<void>;

async function call(url: string, body?: string | Blob): Promise<Response> {
  const headers = typeof body === "string" ? { "content-type": "application/json" } : undefined;
  const response = await fetch(url, body === undefined ? {} : { method: "POST", headers, body });
  if (!response.ok) throw new Error(`${url} gave ${response.status}: ${await response.text()}`);
  return response;
}

/** Resolves once the whole answer has come. `fetch` would cost more than the node's answer does. */
function sender(origin: string, path: string, json?: string): Send {
  const body = json === undefined ? null : Buffer.from(json);
  const headers = { "accept-encoding": "gzip, deflate", ...(body && { "content-type": "application/json" }) };
  return () =>
    new Promise((resolve, reject) => {
      getGlobalDispatcher().dispatch(
        { origin, path, method: body ? "POST" : "GET", headers, body },
        {
          onConnect() {},
          onHeaders(status) {
            if (status !== 200) reject(new Error(`${path} gave ${status}`));
            return true;
          },
          onData: () => true,
          onComplete: () => resolve(),
          onError: reject,
        },
      );
    });
}

const messagesOf = (count: number, valueBytes: number): object[] =>
  Array.from({ length: count }, (_, index) => ({
    key: `key-${index}`,
    value: `${index}`.padEnd(valueBytes, "v"),
  }));

let topicCount = 0;

async function createTopic({ httpUrl }: BraidMq): Promise<string> {
  const name = `http-${topicCount++}`;
  await call(`${httpUrl}/api/v1/topics`, JSON.stringify({ name }));
  return name;
}

function publisher({ httpUrl }: BraidMq, via: Interface, name: string, messages: object[]): Send {
  const path = via === "REST" ? `/api/v1/topics/${name}/messages` : "/api/trpc/messages.publish";
  const body = JSON.stringify(via === "REST" ? { messages } : { name, messages });
  return sender(httpUrl, path, body);
}

function reader({ httpUrl }: BraidMq, via: Interface, name: string, limit: number): Send {
  const input = new URLSearchParams({ input: JSON.stringify({ name, limit }) });
  const path = via === "REST" ? `v1/topics/${name}/messages?limit=${limit}` : `trpc/messages.read?${input}`;
  return sender(httpUrl, `/api/${path}`);
}

function repeat(
  node: BraidMq,
  context: Context,
  count: number,
  request: Send,
  valueBytes = VALUE_BYTES,
): Promise<Measurement> {
  const { scope } = context;
  const meter = new Meter();
  async function runClient(): Promise<void> {
    while (!scope.signal.aborted) {
      const startedAt = performance.now();
      await request();
      meter.recordLatency(performance.now() - startedAt);
      meter.count(count, valueBytes);
    }
  }
  for (let client = 0; client < CLIENTS; client++) runClient().catch((error: unknown) => scope.fail(error));
  return measureLoad(context, node, meter);
}

export async function measureRestPublish(
  node: BraidMq,
  context: Context,
  count: number,
  valueBytes = VALUE_BYTES,
): Promise<Measurement> {
  return repeat(node, context, count, await restPublisher(node, count, valueBytes), valueBytes);
}

export const restPublisher = async (node: BraidMq, count: number, valueBytes: number): Promise<Send> =>
  publisher(node, "REST", await createTopic(node), messagesOf(count, valueBytes));

const calls = (["REST", "tRPC"] as const).flatMap((via) =>
  [1, 1000].flatMap((count) =>
    (["publish", "read"] as const).map((action) =>
      cell({
        workload: `${via} ${action} ${count}x100B`,
        subject: "braidmq",
        fixture: startBraidMq,
        async run(node, context) {
          const name = await createTopic(node);
          const publish = publisher(node, via, name, messagesOf(count, VALUE_BYTES));
          await publish();
          return repeat(
            node,
            context,
            count,
            action === "publish" ? publish : reader(node, via, name, count),
          );
        },
      }),
    ),
  ),
);

const FILES = [
  { title: "200,000x100B", batches: 200, count: 1000, valueBytes: VALUE_BYTES },
  { title: "100x1MB", batches: 100, count: 1, valueBytes: 1e6 },
];
const TRANSFERS = ["export jsonl", "export csv", "export parquet", "import jsonl", "import csv"];

const transfers = FILES.flatMap(({ title, batches, count, valueBytes }) =>
  TRANSFERS.map((transfer) =>
    cell({
      workload: `${transfer} ${title}`,
      subject: "braidmq",
      fixture: startBraidMq,
      extraTimeMs: TRANSFER_TIME_MS,
      async run(node, { settings }) {
        const [direction, format] = transfer.split(" ");
        const source = await createTopic(node);
        const publish = publisher(node, "REST", source, messagesOf(count, valueBytes));
        const batchCount = settings.smoke ? 2 : batches;
        for (let batch = 0; batch < batchCount; batch++) await publish();
        const urlOf = (name: string, action: string): string =>
          `${node.httpUrl}/api/v1/topics/${name}/${action}?format=${format}`;
        const download = async (): Promise<Blob> => (await call(urlOf(source, "export"))).blob();
        const file = direction === "import" ? await download() : undefined;
        const target = await createTopic(node);
        const meter = new Meter();
        return observe(node.pid, meter, async () => {
          await (file ? call(urlOf(target, "import"), file) : download());
          meter.count(batchCount * count, valueBytes);
        });
      },
    }),
  ),
);

export const http: Scenario = {
  name: "http",
  summary: "publish and read through REST and tRPC; export and import",
  targets: [],
  cells: [...calls, ...transfers],
};
