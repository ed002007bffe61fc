/** The alert rules and the dashboard in `deploy/`, against a node's metrics and the real promtool. */
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { Metrics } from "../../metrics/metrics";
import { Site } from "../../mirror/testing/site";
import { temporaryFolder } from "../../testing/broker";
import { adminOf } from "../testing/admins";
import { findPromtool } from "./testing/promtool";

const RULES_FILE = join(import.meta.dirname, "../../../deploy/prometheus/alerts.yml");
const rules = parse(readFileSync(RULES_FILE, "utf8")).groups.flatMap((group) => group.rules);
const dashboard = readFileSync(join(RULES_FILE, "../../grafana/braidmq.json"), "utf8");
const queries = JSON.parse(dashboard).panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr));

let program: string;
beforeAll(async () => {
  program = await findPromtool();
}, 600_000);

function promtool(args, input?) {
  const { status, stdout, stderr } = spawnSync(program, args, {
    input,
    encoding: "utf8",
  });
  expect(status, stdout + stderr).toBe(0);
}

function fileOf(content) {
  const path = join(temporaryFolder(), "file.yml");
  writeFileSync(path, stringify(content));
  return path;
}

test("every metric that the rules, the dashboard and the manual name exists, in a text that promtool accepts", async () => {
  const certificates = new Map([["clients", { validity: { startsAt: 0, expiresAt: Date.now() } }]]);
  const text = await adminOf(await new Site().serve(), new Metrics(), { certificates }).prometheusText();
  promtool(["check", "metrics"], text);
  const served = Array.from(text.matchAll(/^# TYPE (\S+) (\S+)/gm)).flatMap(([, name, type]) =>
    type === "histogram" ? [name, `${name}_bucket`] : name,
  );
  const manual = readFileSync(join(RULES_FILE, "../../../docs/monitoring.md"), "utf8");
  const named = [...rules.map(({ expr }) => expr), dashboard, manual]
    .join(" ")
    .match(/\b(braidmq|process)_[a-z_]*[a-z]\b(?![{_]\w+,)/g);
  expect(named.length).toBeGreaterThan(50);
  expect(named.filter((name) => !served.includes(name))).toEqual([]);
});

test("promtool can parse the rules and the dashboard's queries", () => {
  const asRules = queries.map((query, at) => ({
    record: `panel:query${at}`,
    expr: query.replaceAll("$__rate_interval", "1m"),
  }));
  promtool(["check", "rules", RULES_FILE, fileOf({ groups: [{ name: "dashboard", rules: asRules }] })]);
});

/** For each rule, its series: a name and labels, the values of a sound node, and those under the fault. */
const CASES = {
  Unreachable: [["up", "1+0", "0+0"]],
  NodeDown: [["braidmq_nodes_down", "0+0", "1+0"]],
  EtcdUnreachable: [["braidmq_etcd_unreachable", "0+0", "1+0"]],
  PartitionsOffline: [["braidmq_offline_partitions", "0+0", "2+0"]],
  PartitionsRefuseWrites: [["braidmq_under_min_isr_partitions", "0+0", "2+0"]],
  PartitionsUnderReplicated: [["braidmq_under_replicated_partitions", "0+0", "2+0"]],
  DiskFull: [["braidmq_disk_full", "0+0", "1+0"]],
  DiskLow: [
    ["braidmq_disk_free_bytes", "50+0", "5+0"],
    ["braidmq_disk_size_bytes", "100+0", "100+0"],
  ],
  DiskFilling: [["braidmq_disk_free_bytes", "9000-1", "9000-10"]],
  DataDamaged: [["braidmq_damaged_files", "0+0", "1+0"]],
  WritesFailed: [["braidmq_failed_logs", "0+0", "1+0"]],
  SyncsSlow: [
    ['braidmq_sync_latency_seconds_bucket le="0.128"', "0+100", "0+90"],
    ['braidmq_sync_latency_seconds_bucket le="0.512"', "0+100", "0+100"],
    ['braidmq_sync_latency_seconds_bucket le="+Inf"', "0+100", "0+100"],
  ],
  MirrorBehind: [
    ["braidmq_mirror_lag_seconds", "1+0", "0+60"],
    ["braidmq_mirror_lag_bytes", "9+0", "9+9"],
  ],
  GroupBehind: [['braidmq_consumer_group_lag_seconds group="g"', "5+0", "0+60"]],
  QueueBehind: [['braidmq_queue_lag_seconds queue="q"', "5+0", "0+60"]],
  QueueUnattended: [
    ['braidmq_queue_messages_ready queue="q"', "20000+0", "20000+0"],
    ['braidmq_queue_consumers queue="q"', "1+0", "0+0"],
  ],
  QueuesHeldUp: [["braidmq_queues_held_up", "0+0", "1+0"]],
  QueuesDropping: [['braidmq_queues_dropped_total reason="maxlen"', "7+0", "7+1"]],
  MqttDropping: [['braidmq_mqtt_dropped_total reason="slow"', "7+0", "7+1"]],
  EngineSaturated: [["braidmq_engine_busy_seconds_total", "0+30", "0+59"]],
  CertificateExpiring: [["braidmq_certificate_expiry_timestamp_seconds", "9000000+0", "90000+0"]],
};

test("each rule fires under its fault, and none on a sound node", () => {
  expect(rules.map(({ alert }) => alert)).toEqual(Object.keys(CASES).map((name) => `BraidMQ${name}`));
  // Each case is a cluster of its own.
  const series = Object.entries(CASES).flatMap(([name, rows]) =>
    rows.flatMap(([names, ...values]) => {
      const [metric, label = ""] = names.split(" ");
      return ["sound", "faulty"].map((state, at) => ({
        series: `${metric}{job="braidmq-${state}-${name}",instance="a",${label}}`,
        values: `${values[at]}x40`,
      }));
    }),
  );
  const firing = {
    expr: 'count by (alertname, job) (ALERTS{alertstate="firing"})',
    eval_time: "40m",
    exp_samples: Object.keys(CASES).map((name) => ({
      labels: `{alertname="BraidMQ${name}",job="braidmq-faulty-${name}"}`,
      value: 1,
    })),
  };
  const tests = [{ interval: "1m", input_series: series, promql_expr_test: [firing] }];
  promtool(["test", "rules", fileOf({ rule_files: [RULES_FILE], tests })]);
});
