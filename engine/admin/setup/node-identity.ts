import type { Identity } from "../../access/types";
import type { Caller } from "../gate/types";

/**
 * Whom an apply acts as. It is asked for by an admin, or by whoever starts the node, and must not lose its rights
 * halfway, as its caller does by making the first user or changing its own password.
 */
export const THE_NODE: Identity = {
  claim: { protocol: "http", user: null },
  user: undefined,
  isValid: true,
  isUnrestricted: true,
  allows: () => true,
  require() {},
  decide: () => ({ allowed: true, rule: undefined, reason: "The node needs no rule" }),
  allowsFilter: () => true,
  allowedStarts: () => [""],
  can: () => true,
  requireCapability() {},
  withClientId: () => THE_NODE,
};

export const OWN: Caller = { claim: THE_NODE.claim, interface: "rest", address: "" };
