/** A session belongs to the user who opened it, and its rules apply while it is offline too. */
import type { Access } from "../../../access";
import type { Identity } from "../../../access/types";
import { BrokerError } from "../../../common/errors";

/** It is stored. A session that no user has opened has none. */
export interface Owner {
  readonly user: string;
  readonly userId: string;
}

export const ownerOf = ({ claim: { user, userId } }: Identity): Owner | undefined =>
  user === null ? undefined : { user, userId: userId as string };

/** The user as such: a new password ends its connections, but must cost it no message and no will. */
export const identityOf = (access: Access, owner: Owner | undefined, clientId: string): Identity =>
  access.identityOf({ protocol: "mqtt", user: null, ...owner, clientId });

/** Whether `claimant` gets what the session holds. Throws FORBIDDEN if it may not have the client id at all. */
export function inherits(access: Access, owner: Owner | undefined, claimant: Owner | undefined): boolean {
  if (!owner || owner.userId === claimant?.userId) return true;
  if (access.store.users.get(owner.user)?.id !== owner.userId) return false;
  throw new BrokerError("FORBIDDEN", "Another user has a session with this client identifier");
}
