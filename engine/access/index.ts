import type { Logger } from "../common/logger";
import type { SharedTable } from "../topics/shared-table";
import type { Protocol } from "../topics/types";
import { AuditLog } from "./audit";
import { AccessEditor } from "./editor";
import { type Authority, ClaimedIdentity } from "./identity";
import { LoginDesk } from "./logins";
import { UserRates } from "./rates";
import { AccessStore } from "./store";
import type { AccessOptions, Claim, Identity } from "./types";

export interface AccessHost {
  readonly tables: ConstructorParameters<typeof SharedTable>[0];
  readonly logger: Logger;
  readonly now: () => number;
}

/** `types.ts` has the model. */
export class Access implements Authority {
  /** Until they are set, every listener counts as bound to loopback. */
  options: AccessOptions = { anonymous: [], exposed: [] };
  readonly store: AccessStore;
  readonly logins: LoginDesk;
  readonly editor: AccessEditor;
  readonly audit: AuditLog;
  readonly rates = new UserRates();
  private readonly listeners = new Set<() => void>();
  private isNoticeDue = false;

  constructor({ tables, logger, now }: AccessHost) {
    this.store = new AccessStore(tables, logger, () => this.notifySoon());
    this.logins = new LoginDesk(this, logger, now);
    this.editor = new AccessEditor(this.store);
    this.audit = new AuditLog(tables, logger, now);
  }

  /** Rises with every change that can alter a decision. */
  get version(): number {
    return this.store.version;
  }

  /** False while this node does not know yet whether there are users. Wait for `whenKnown` before refusing. */
  admitsAnonymous(protocol: Protocol): boolean {
    const { store, options } = this;
    if (options.anonymous.includes(protocol)) return true;
    return store.isUnclaimed && !options.exposed.includes(protocol);
  }

  /** Rejects with LEADER_NOT_READY after a few seconds. */
  async whenKnown(): Promise<void> {
    if (!this.store.isKnown) await this.store.table.whenCurrent();
  }

  /** For a client that gives no login. Absent if the listener asks for one. */
  anonymous(protocol: Protocol): Identity | undefined {
    return this.admitsAnonymous(protocol) ? this.identityOf({ protocol, user: null }) : undefined;
  }

  /** Only for a claim that this cluster made. */
  identityOf(claim: Claim): Identity {
    return new ClaimedIdentity(this, claim);
  }

  /** The user as such, whatever becomes of its password and tokens. Absent if there is none. */
  identityOfUser(protocol: Protocol, name: string): Identity | undefined {
    const user = this.store.users.get(name);
    return user && this.identityOf({ protocol, user: name, userId: user.id });
  }

  /** For a job, which ends with the login that began it. Only a console's session may end first, as by a logout. */
  identityOfJob({ claim }: Identity): Identity {
    const isSession = this.store.tokens.get(claim.tokenId ?? "")?.kind === "session";
    return this.identityOf(isSession ? { ...claim, tokenId: undefined } : claim);
  }

  /** Calls `listener` once for each burst of changes to `version`, before their writer is answered. */
  watch(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  async close(): Promise<void> {
    await this.audit.close();
    await this.store.table.close();
  }

  private notifySoon(): void {
    if (this.isNoticeDue) return;
    this.isNoticeDue = true;
    queueMicrotask(() => {
      this.isNoticeDue = false;
      for (const listener of this.listeners) listener();
    });
  }
}
