import { z } from "zod";
import type { MirrorView } from "../../../engine/admin/types";
import { count, pageOf, pageRequest } from "../schemas/common";
import { restProcedure, router } from "../trpc";

const failure = z.object({ message: z.string(), since: z.number() }).nullable();

const standby = z.object({
  id: z.string(),
  host: z.string(),
  seenAt: z.number(),
  isAlive: z.boolean(),
  manifest: z.number().describe("The one that it holds"),
  missingBytes: z.number().describe("Of that, what it would still have to fetch while it serves"),
  failure: z.string().nullable().describe("Why it does not keep up"),
});

const status = z.object({
  lagBytes: z
    .number()
    .nullable()
    .describe("0 when the mirror has everything. Null if a node writes no mirror, or does not answer"),
  lagMs: z.number().nullable().describe("How long ago the mirror last had everything"),
  mode: z
    .enum(["off", "read-only", "async", "sync"])
    .describe("`read-only` is a node without `--mirror` that still fetches files from one"),
  url: z.string().nullable(),
  manifest: z.object({ number: z.number(), writtenAt: z.number() }).nullable().describe("The newest"),
  storedBytes: z.number().describe("What the newest manifest names"),
  objectCount: z.number(),
  uploadedBytes: z.number().describe("Since the start"),
  failure: failure.describe("Why the mirror makes no progress"),
  localBytes: z.number().describe("What the disk holds"),
  coldBytes: z.number().describe("What only the bucket holds, by local retention"),
  arrivingBytes: z.number().describe("What is still to arrive after a restore"),
  damagedObjects: z.array(z.string()),
  standbys: z
    .array(standby)
    .describe("While any is registered, the node needs the bucket in order to acknowledge"),
  leaseLapsed: z.boolean().describe("The node acknowledges nothing now, since a standby may have taken over"),
});

const lakeTopic = z.object({
  name: z.string(),
  prefix: z.string().describe("Where its files are, below the mirror's URL"),
  lagMs: z.number().describe("The age of the oldest committed message that the lake lacks"),
  failure,
  missed: z
    .object({ offsets: z.number(), at: z.number() })
    .nullable()
    .describe("How many were gone or unreadable when their turn came, and when that last happened"),
  writtenFiles: z.number().describe("Since the leaders started, as are the rows and bytes"),
  writtenRows: z.number(),
  writtenBytes: z.number(),
});

const mirror = status.extend({
  time: z.number(),
  nodes: z.array(status.extend({ id: count })),
  silentNodes: z.array(count).describe("Alive, but they did not answer in time"),
  lake: pageOf(lakeTopic),
}) satisfies z.ZodType<MirrorView>;

export const mirrorRouter = router({
  get: restProcedure(
    "Node",
    "GET /mirror",
    "Get the mirror's lag and state, and the lake's",
    "In a cluster, sizes are sums over the live nodes, and a lag or failure is the worst. `limit` and `cursor` page the lake's topics.",
  )
    .calls("getMirror")
    .input(z.strictObject(pageRequest).prefault({}))
    .output(mirror)
    .query(({ ctx, input }) => ctx.admin.getMirror(input)),
});
