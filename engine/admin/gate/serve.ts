/** The one way into `Admin`: every call is checked here, and every change is seen here. */
import type { Access } from "../../access";
import type { Identity } from "../../access/types";
import { BrokerError, type ErrorCode, hasCode } from "../../common/errors";
import type { Broker } from "../../types";
import { type AdminCall, toOutcome } from "../calls";
import type { Admin } from "../types";
import { needsLogin } from "./logins";
import { PERMISSIONS } from "./permissions";
import { CursorSeal } from "./sealed-cursors";
import type { Auditor, Requirement, Served } from "./types";

/** A node that was paused, cut off or stopped may be behind on the topics, so these stand only once it is not. */
const CATALOG_REFUSALS: readonly ErrorCode[] = ["TOPIC_NOT_FOUND", "PARTITION_NOT_FOUND", "TOPIC_EXISTS"];

async function requireValid(access: Access, identity: Identity): Promise<void> {
  await access.whenKnown();
  if (identity.isValid) return;
  throw identity.claim.user === null
    ? needsLogin()
    : new BrokerError("UNAUTHENTICATED", "The login has ended");
}

export function serveAdmin(admin: Served<Admin>, broker: Broker, auditor?: Auditor): AdminCall {
  const { access, cluster, topics } = broker;
  return async (method, request, caller) => {
    const { capability, check, changes }: Requirement = PERMISSIONS[method];
    const identity = access.identityOf(caller.claim);
    const attempt = { caller, method, request };
    let intent: string | undefined;
    const requireRights = (): void => {
      identity.requireCapability(capability);
      check?.(identity, request as never);
    };
    const outcome = await toOutcome<unknown>(async () => {
      // A node that does not know its users yet lets no stranger manage them, even if there are none.
      if (!identity.can(capability)) await requireValid(access, identity);
      requireRights();
      if (changes && auditor) intent = await auditor.before(attempt);
      // To store it can take seconds, in which the user or a right may have gone.
      if (intent) requireRights();
      const seal = identity.isUnrestricted ? undefined : new CursorSeal(caller.claim, method);
      const opened = (seal ? seal.opened(request) : request) as never;
      const call = async (): Promise<unknown> => admin[method](opened, identity, caller);
      const answer = await call().catch(async (error) => {
        if (!cluster.isClustered || !CATALOG_REFUSALS.some((code) => hasCode(error, code))) throw error;
        await topics.catchUp();
        requireRights();
        return call();
      });
      return seal ? seal.sealed(answer) : answer;
    });
    if (changes) await auditor?.after(attempt, outcome, intent);
    return outcome;
  };
}
