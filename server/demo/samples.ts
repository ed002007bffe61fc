/** The demo's topics: a small online shop. */
import { randomInt, randomUUID } from "node:crypto";
import type { EngineName, Protocol, TopicFields } from "../../engine/admin/types";
import type { Compression } from "../../engine/records/compression";

export interface Sample {
  key: string;
  /** Null is a tombstone. */
  value: object | null;
  tag?: string;
  id?: string;
}

export interface SampleTopic {
  readonly name: string;
  readonly fields: TopicFields;
  /** Engines to switch to in turn while the topic is first filled. */
  readonly switches?: readonly EngineName[];
  readonly writer: Protocol;
  readonly reader?: Protocol;
  readonly compression?: Compression;
  /** On average. At 0 the topic is only filled at the start. */
  readonly messagesPerSecond: number;
  next(): Sample;
}

const MIB = 1024 * 1024;
const COUNTRIES = ["DE", "FR", "JP", "BR", "US", "IN", "NG"];
const PAGES = ["/", "/search", "/product", "/cart", "/checkout", "/account"];

const pick = <Item>(items: readonly Item[]): Item => items[randomInt(items.length)] as Item;
export const around = (mean: number, spread: number): number =>
  Number((mean + spread * (2 * Math.random() - 1)).toFixed(2));
const sku = (): string => `sku-${randomInt(1000, 1200)}`;
let lastOrder = 100_000;

function order(): Sample {
  const status = pick(["placed", "placed", "paid", "paid", "shipped", "cancelled"]);
  const orderId = `order-${status === "placed" ? ++lastOrder : lastOrder - randomInt(50)}`;
  const items = Array.from({ length: randomInt(1, 4) }, () => ({ sku: sku(), quantity: randomInt(1, 4) }));
  const value = {
    orderId,
    status,
    customer: `customer-${randomInt(5000)}`,
    country: pick(COUNTRIES),
    items,
    total: around(80, 70),
  };
  return { key: orderId, value, tag: status, id: randomUUID() };
}

function payment(): Sample {
  const orderId = `order-${lastOrder - randomInt(50)}`;
  const outcome = Math.random() < 0.93 ? "captured" : "declined";
  const value = {
    orderId,
    amount: around(80, 70),
    currency: "EUR",
    method: pick(["card", "wallet", "invoice"]),
    outcome,
  };
  return { key: orderId, value, tag: outcome, id: randomUUID() };
}

function click(): Sample {
  const device = pick(["phone", "desktop", "tablet"]);
  const value = {
    page: pick(PAGES),
    sku: sku(),
    device,
    country: pick(COUNTRIES),
    loadMs: randomInt(40, 900),
  };
  return { key: `session-${randomInt(3000)}`, value, tag: device };
}

function stockLevel(): Sample {
  const value = { inStock: randomInt(400), warehouse: pick(["north", "south", "harbour"]) };
  return { key: sku(), value: Math.random() < 0.02 ? null : value };
}

function freezer(number: number): SampleTopic {
  const key = `freezer-${String(number).padStart(2, "0")}`;
  return {
    name: `devices.${key}`,
    fields: { storage: "kv", retentionBytes: MIB },
    writer: "kafka",
    messagesPerSecond: number / 3,
    next: () => ({ key, value: { celsius: around(-19, 2), doorOpen: Math.random() < 0.03 }, tag: "reading" }),
  };
}

/** The vans publish to it over MQTT. */
export const FLEET_TOPIC = {
  name: "fleet",
  partitions: 3,
  mqttFilters: ["fleet/+/telemetry"],
  retentionBytes: 16 * MIB,
  segmentBytes: 4 * MIB,
};

/** Each has a size limit, so that a demo left running does not fill the disk. */
export const SAMPLE_TOPICS: readonly SampleTopic[] = [
  {
    name: "orders",
    fields: { partitions: 6, segmentBytes: MIB, retentionBytes: 32 * MIB },
    writer: "kafka",
    reader: "kafka",
    messagesPerSecond: 300,
    next: order,
  },
  {
    name: "clickstream",
    fields: { partitions: 3, segmentBytes: 4 * MIB, retentionBytes: 64 * MIB },
    writer: "kafka",
    reader: "kafka",
    compression: "zstd",
    messagesPerSecond: 1500,
    next: click,
  },
  {
    name: "payments",
    fields: { storage: "kv", dedupWindowMs: 600_000, segmentBytes: 4 * MIB, retentionBytes: 64 * MIB },
    switches: ["memory", "segment"],
    writer: "http",
    reader: "kafka",
    messagesPerSecond: 90,
    next: payment,
  },
  {
    name: "inventory",
    fields: { storage: "kv", cleanupPolicy: "compact" },
    writer: "http",
    reader: "http",
    messagesPerSecond: 60,
    next: stockLevel,
  },
  {
    name: "courier-positions",
    fields: { storage: "memory", partitions: 2, retentionBytes: 8 * MIB },
    writer: "kafka",
    reader: "http",
    messagesPerSecond: 400,
    next: () => ({
      key: `van-${randomInt(80)}`,
      value: { lat: around(52.5, 0.2), lon: around(13.4, 0.3), speedKmh: randomInt(70) },
    }),
  },
  {
    name: "price-changes",
    fields: { retentionMs: -1 },
    writer: "http",
    messagesPerSecond: 0,
    next: () => ({
      key: sku(),
      value: { price: around(40, 35), currency: "EUR" },
      tag: pick(["sale", "regular"]),
    }),
  },
  ...Array.from({ length: 8 }, (_, index) => freezer(index + 1)),
];
