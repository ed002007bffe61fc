/** Users manage their own tokens, and an admin everyone's. */
import type { Access } from "../../access";
import type { Identity } from "../../access/types";
import { BrokerError, invalid } from "../../common/errors";
import type { Served } from "../gate/types";
import { matchesSearch, pageOf } from "../paging";
import type { TokenAdmin } from "./types";
import { tokenView } from "./views";

/** Absent stands for every user. */
function ownerFor(identity: Identity, named: string | undefined): string | undefined {
  if (identity.can("administer")) return named;
  const own = identity.user?.name;
  if (own === undefined || (named ?? own) !== own) identity.requireCapability("administer");
  return own;
}

export function createTokenAdmin({ store, editor }: Access): Served<TokenAdmin> {
  const { table, tokens } = store;
  return {
    async listTokens({ search, user, kind = "api", ...request }, identity) {
      const owner = ownerFor(identity, user);
      const page = await pageOf(
        tokens.values(),
        request,
        (token) =>
          token.kind === kind &&
          (owner === undefined || token.user === owner) &&
          [token.label, token.user, token.id].some((text) => matchesSearch(text, search)) && [
            token.user,
            token.label,
            token.id,
          ],
      );
      return { ...page, items: page.items.map(tokenView) };
    },

    async createToken({ user: named, label, expiresAt: wanted }, identity) {
      const user = ownerFor(identity, named) ?? identity.user?.name;
      if (user === undefined) throw invalid("A token belongs to a user, and there is none yet");
      // Or else a token that expires would be a way to one that does not.
      const inUse = tokens.get(identity.claim.tokenId ?? "");
      const latest = inUse?.kind === "api" ? inUse.expiresAt : null;
      const expiresAt = wanted === undefined ? latest : wanted;
      if (expiresAt !== null && expiresAt <= Date.now())
        throw invalid("expiresAt: must be in the future, in epoch milliseconds");
      if (latest !== null && (expiresAt === null || expiresAt > latest))
        throw invalid(`expiresAt: cannot be after ${latest}, when the token of this call expires`);
      const { token, secret } = await editor.createToken({ user, kind: "api", label, expiresAt });
      return { ...token, secret };
    },

    async revokeToken({ id, dryRun = false }, identity) {
      await table.whenCurrent();
      const owner = ownerFor(identity, undefined);
      const token = tokens.get(id);
      if (!token || (owner !== undefined && token.user !== owner))
        throw new BrokerError("TOKEN_NOT_FOUND", "There is no token with that id");
      if (!dryRun) await editor.revokeToken(id);
      return { ...tokenView(token), dryRun };
    },
  };
}
