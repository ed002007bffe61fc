import { relative } from "node:path";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** By the start of a path. Files that take half a minute or install a program are first, and short ones last. */
const ORDER = [
  "e2e/cluster/failover",
  "e2e/package/",
  "e2e/amqp/comparison",
  "engine/power-cut",
  "e2e/cluster/outages",
  "e2e/kafka/groups.",
  "e2e/deploy/",
  "e2e/automation/schemathesis",
  "engine/mirror/bucket/",
  "e2e/kafka/comparison",
  "e2e/security/overload",
  "e2e/mirror/",
  "e2e/cluster/",
  "e2e/",
  "engine/replication",
  "engine/cluster",
  "engine/storage/model",
  "engine/access/store",
  "engine/mirror/",
  "",
];

/** A clean clone has no timings to go by, and a long file that starts late leaves the other workers idle. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rankOf = ({ moduleId }: TestSpecification): number =>
      ORDER.findIndex((start) => relative(this.ctx.config.root, moduleId).startsWith(start));
    return (await super.sort(files)).sort((a, b) => rankOf(a) - rankOf(b));
  }
}
