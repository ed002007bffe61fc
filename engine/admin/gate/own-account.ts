/** What users may do about themselves. */
import type { Access } from "../../access";
import type { Identity, User } from "../../access/types";
import { BrokerError, hasCode } from "../../common/errors";
import { CAPABILITIES, type OwnAccountAdmin, type Served } from "./types";

const SESSION_MS = 12 * 3_600_000;

function requireUser({ user }: Identity): User {
  if (user) return user;
  throw new BrokerError("OPERATION_REFUSED", "Nobody is logged in, since this listener needs no login");
}

export function createOwnAccountAdmin(access: Access): Served<OwnAccountAdmin> {
  const { editor, logins, store } = access;
  const tokenOf = ({ claim }: Identity) => store.tokens.get(claim.tokenId ?? "");
  return {
    getAccount: async (_, identity) => ({
      user: identity.user?.name ?? null,
      role: identity.user?.role ?? null,
      capabilities: CAPABILITIES.filter((capability) => identity.can(capability)),
      expiresAt: tokenOf(identity)?.expiresAt ?? null,
      hasUsers: store.users.size > 0,
    }),

    async startSession(_, identity, { address }) {
      const { name: user } = requireUser(identity);
      const expiresAt = Date.now() + SESSION_MS;
      const label = `Console, from ${address}`;
      const { secret } = await editor.createToken({ user, kind: "session", label, expiresAt });
      return { secret, expiresAt };
    },

    async endSession(_, identity) {
      const token = tokenOf(identity);
      if (token?.kind === "session") await editor.revokeToken(token.id);
    },

    async changeOwnPassword({ current, password }, identity, { address }) {
      const { name } = requireUser(identity);
      // Or else a token or an open tab would be enough to take the account.
      await logins.withPassword({ protocol: "http", address }, name, Buffer.from(current)).catch((error) => {
        if (hasCode(error, "UNAUTHENTICATED"))
          throw new BrokerError("FORBIDDEN", "The current password is wrong");
        throw error;
      });
      await editor.putUsers([{ name, password }], "known");
      return { user: name };
    },
  };
}
