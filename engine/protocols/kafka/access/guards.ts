/** Every request has a guard, so one cannot be added without deciding who may make it. */
import type { ApiName } from "../wire/apis";
import { GROUP_GUARDS } from "./group-guards";
import { type Guards, open } from "./sift";
import { TOPIC_GUARDS } from "./topic-guards";
import { TRANSACTION_GUARDS } from "./transaction-guards";

/** Produce and Fetch ask for each partition by themselves, at the moment that they touch it. */
export const GUARDS: Guards<Exclude<ApiName, "Produce">> = {
  ...TOPIC_GUARDS,
  ...GROUP_GUARDS,
  ...TRANSACTION_GUARDS,
  Fetch: open,
  SaslHandshake: open,
  SaslAuthenticate: open,
};
