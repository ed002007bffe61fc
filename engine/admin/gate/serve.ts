/** The one way into `Admin`: every call is checked here, and every change is seen here. */
import type { Access } from "../../access";
import type { Identity } from "../../access/types";
import { BrokerError } from "../../common/errors";
import { type AdminCall, toOutcome } from "../calls";
import type { Admin } from "../types";
import { needsLogin } from "./logins";
import { PERMISSIONS } from "./permissions";
import { CursorSeal } from "./sealed-cursors";
import type { Auditor, Requirement, Served } from "./types";

async function requireValid(access: Access, identity: Identity): Promise<void> {
  await access.whenKnown();
  if (identity.isValid) return;
  throw identity.claim.user === null
    ? needsLogin()
    : new BrokerError("UNAUTHENTICATED", "The login has ended");
}

export function serveAdmin(admin: Served<Admin>, access: Access, auditor?: Auditor): AdminCall {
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
      const answer = await admin[method]((seal ? seal.opened(request) : request) as never, identity, caller);
      return seal ? seal.sealed(answer) : answer;
    });
    if (changes) await auditor?.after(attempt, outcome, intent);
    return outcome;
  };
}
