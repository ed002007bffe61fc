import { z } from "zod";
import { ACTIONS, RESOURCES, ROLES } from "../../../engine/access/types";
import { PASSWORD_KINDS } from "../../../engine/admin/accounts/types";
import { pageRequest, time } from "./common";

export const userName = z.string().min(1).describe("The user's name, URL-encoded in a path");
export const role = z.enum(ROLES);
export const resource = z.enum(RESOURCES);
export const warnings = z.array(z.string());

const limit = z.int().min(1).optional();
export const limits = z
  .strictObject({ connections: limit, messagesPerSecond: limit, bytesPerSecond: limit })
  .describe("On each node, over all of the user's connections. One that is absent is unlimited");

export const user = z.object({
  name: z.string(),
  role,
  createdAt: time,
  limits,
  passwordKind: z
    .enum(PASSWORD_KINDS)
    .describe(
      "`mosquitto` is an imported hash, which serves every login but SCRAM until the password is set again",
    ),
});

export const token = z.object({
  id: z.string(),
  user: z.string(),
  kind: z.enum(["api", "session"]).describe("A `session` is a login to the console"),
  label: z.string(),
  createdAt: time,
  expiresAt: time.nullable(),
});

export const ruleFields = {
  user: z.string().min(1).describe("A name, or the start of names followed by `*`"),
  effect: z.enum(["allow", "deny"]).describe("A `deny` beats every `allow`"),
  resource,
  pattern: z
    .string()
    .describe("A name, with `+` and `#` as in MQTT, a last `*` for any rest, and `{user}` and `{clientId}`"),
  actions: z.array(z.enum(ACTIONS)).max(16),
  vhost: z
    .string()
    .describe("For topics and exchanges: a pattern of virtual hosts. Kafka, MQTT and HTTP are in `/`"),
};

export const rule = z.object({ id: z.string(), ...ruleFields, createdAt: time });

export const searchRequest = (what: string) =>
  z.strictObject({
    ...pageRequest,
    search: z.string().optional().describe(`Part of ${what}, in any letter case`),
  });
