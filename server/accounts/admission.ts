/** Whom the listeners admit while a node starts. */
import type { AccessOptions } from "../../engine/access/types";
import type { Logger } from "../../engine/common/logger";
import { waitAtMost } from "../../engine/common/patience";
import { PROTOCOLS } from "../../engine/topics/types";
import type { Broker } from "../../engine/types";
import { ensureAdmin } from "./first-admin";

/** After this a cluster's node says that it has started, though `/ready` still fails. */
const ADMIN_PATIENCE_MS = 5_000;

/**
 * A node whose cluster does not answer goes by what its own folder holds. With no anonymous listener it takes it
 * that there are users: if there turn out to be none, its listeners admit nobody.
 */
export async function hasUsers({ access, topics }: Broker, anonymous: readonly string[]): Promise<boolean> {
  await access.whenKnown().catch(() => {});
  if (access.store.isKnown) return access.store.users.size > 0;
  return anonymous.length === 0 || topics.find("access", "internal") !== undefined;
}

export class Admission {
  private lacksAdmin: boolean;

  /** Before any listener opens. */
  constructor(
    private readonly broker: Broker,
    private readonly options: AccessOptions,
    private readonly adminPassword: string | undefined,
  ) {
    this.lacksAdmin = adminPassword !== undefined;
    // On an anonymous HTTP listener, anyone could make the first user.
    broker.access.options = this.lacksAdmin ? { anonymous: [], exposed: PROTOCOLS } : options;
  }

  get unreadyReasons(): string[] {
    return this.lacksAdmin ? ["The user admin is not stored yet"] : [];
  }

  /** `onOpened` is called once `--allow-anonymous` has come into force. */
  async makeAdmin(logger: Logger, onOpened: () => Promise<void> | void): Promise<void> {
    const { broker, adminPassword } = this;
    if (adminPassword === undefined) return;
    const made = ensureAdmin(broker, adminPassword, logger).then(async () => {
      broker.access.options = this.options;
      await onOpened();
      this.lacksAdmin = false;
    });
    await (broker.cluster.isClustered ? waitAtMost(ADMIN_PATIENCE_MS, made) : made);
  }
}
