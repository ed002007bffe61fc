import { z } from "zod";
import { PROTOCOLS } from "../../../engine/admin/types";
import { count, time } from "./common";

const traffic = z.object({ requests: z.number(), bytesIn: z.number(), bytesOut: z.number() });
const ownWord = z.string().nullable().describe("As the client gave it, cut to 256 characters");

export const client = z.object({
  id: z.string().describe("Unique among the open connections of all nodes"),
  node: count,
  protocol: z.enum(PROTOCOLS),
  port: count.describe("The node's port that it came in by"),
  address: z.string().describe("`host:port` of its other end"),
  user: z.string().nullable().describe("Null without a login"),
  clientId: ownWord,
  softwareName: ownWord,
  softwareVersion: ownWord,
  connectedAt: time,
  rates: traffic.describe("Per second, over about two seconds"),
  totals: traffic.describe("Since it connected"),
});
