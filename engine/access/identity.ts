import { BrokerError } from "../common/errors";
import { CAPABILITIES, rolesWith } from "./roles";
import type { OwnRules } from "./rule-book";
import { type AccessStore, passwordIdOf, type StoredUser } from "./store";
import {
  ACTIONS,
  type Action,
  type Capability,
  type Claim,
  DEFAULT_VHOST,
  type Decision,
  type Identity,
  type Permission,
  type Resource,
  type Rule,
} from "./types";

const NOUNS: Readonly<Record<Resource, string>> = {
  topic: "topic",
  group: "group",
  transaction: "transactional id",
  exchange: "exchange",
  vhost: "virtual host",
};

export interface Authority {
  readonly store: AccessStore;
  admitsAnonymous(protocol: Claim["protocol"]): boolean;
}

const ENDED = "The login has ended";
const forbidden = (reason: string): BrokerError => new BrokerError("FORBIDDEN", reason);

export class ClaimedIdentity implements Identity {
  private seenVersion = -1;
  private known: StoredUser | undefined;
  private rules: OwnRules | undefined;
  private expiresAt: number | null = null;

  constructor(
    private readonly authority: Authority,
    readonly claim: Claim,
  ) {}

  get user(): StoredUser | undefined {
    if (this.seenVersion !== this.authority.store.version) this.refresh();
    return this.expiresAt === null || Date.now() < this.expiresAt ? this.known : undefined;
  }

  get isValid(): boolean {
    const { user, protocol } = this.claim;
    return user === null ? this.authority.admitsAnonymous(protocol) : this.user !== undefined;
  }

  get isUnrestricted(): boolean {
    return this.claim.user === null ? this.isValid : this.user?.role === "admin";
  }

  allows(action: Permission["action"], resource: Resource, name: string, vhost = DEFAULT_VHOST): boolean {
    return this.isUnrestricted || this.ruleFor(action, resource, name, vhost)?.effect === "allow";
  }

  require(action: Permission["action"], resource: Resource, name: string, vhost?: string): void {
    if (!this.allows(action, resource, name, vhost))
      throw forbidden(this.decide({ action, resource, name, vhost }).reason);
  }

  decide({ action, resource, name, vhost = DEFAULT_VHOST }: Permission): Decision {
    const { user } = this;
    if (!this.isValid) return { allowed: false, rule: undefined, reason: ENDED };
    if (!user || this.isUnrestricted)
      return {
        allowed: true,
        rule: undefined,
        reason: user ? "An admin needs no rule" : "No login is needed",
      };
    const rule = this.ruleFor(action, resource, name, vhost);
    const where = vhost === DEFAULT_VHOST ? "" : ` in the virtual host ${JSON.stringify(vhost)}`;
    const permission = `${action} on the ${NOUNS[resource]} ${JSON.stringify(name)}${where}`;
    const verb = !rule ? "lacks" : rule.effect === "allow" ? "has" : "is denied";
    const reason = `The user ${JSON.stringify(user.name)} ${verb} the permission ${permission}`;
    return { allowed: rule?.effect === "allow", rule, reason };
  }

  allowsFilter(action: Action, filter: string, extent: "some" | "all"): boolean {
    return (
      this.isUnrestricted || (this.ownRules?.allowsFilter(action, filter, DEFAULT_VHOST, extent) ?? false)
    );
  }

  allowedStarts(action: Permission["action"], resource: Resource): string[] {
    if (this.isUnrestricted) return [""];
    return this.ownRules?.allowedStarts(action === "describe" ? ACTIONS : [action], resource) ?? [];
  }

  can(capability: Capability): boolean {
    if (this.claim.user !== null)
      return this.user !== undefined && CAPABILITIES[this.user.role].includes(capability);
    // Or else an open listener would be a way into all the others.
    return this.isValid && (capability !== "administer" || this.authority.store.isUnclaimed);
  }

  requireCapability(capability: Capability): void {
    if (this.can(capability)) return;
    const { user } = this;
    const needed = rolesWith(capability).join(" or ");
    const who = user ? `the user ${JSON.stringify(user.name)} is ${user.role}` : "nobody is logged in";
    throw forbidden(this.isValid ? `This needs the role ${needed}, and ${who}` : ENDED);
  }

  withClientId(clientId: string): Identity {
    return new ClaimedIdentity(this.authority, { ...this.claim, clientId });
  }

  private get ownRules(): OwnRules | undefined {
    const { user } = this;
    const { store } = this.authority;
    if (user && !this.rules && !store.hasUnreadableRules)
      this.rules = store.book.for(user.name, this.claim.clientId);
    return user && this.rules;
  }

  private ruleFor(
    action: Permission["action"],
    resource: Resource,
    name: string,
    vhost: string,
  ): Rule | undefined {
    if (action !== "describe") return this.ownRules?.find(action, resource, name, vhost);
    const rules = ACTIONS.map((each) => this.ownRules?.find(each, resource, name, vhost));
    return rules.find((rule) => rule?.effect === "allow") ?? rules.find((rule) => rule !== undefined);
  }

  private refresh(): void {
    const { store } = this.authority;
    const { user: name, userId, passwordId, tokenId } = this.claim;
    const user = name === null ? undefined : store.users.get(name);
    const token = tokenId === undefined ? undefined : store.tokens.get(tokenId);
    const stands =
      user !== undefined &&
      user.id === userId &&
      (passwordId === undefined || passwordId === passwordIdOf(user)) &&
      (tokenId === undefined || token !== undefined);
    // A claim from another node may be ahead of this one, and adding a user or token raises no version.
    this.seenVersion = stands ? store.version : -1;
    this.known = stands ? user : undefined;
    this.expiresAt = token?.expiresAt ?? null;
    this.rules = undefined;
  }
}
