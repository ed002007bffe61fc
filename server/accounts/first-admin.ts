/** What BRAIDMQ_ADMIN_PASSWORD does. */
import { setTimeout as sleep } from "node:timers/promises";
import { isPassword } from "../../engine/access/passwords";
import { BrokerError, hasCode } from "../../engine/common/errors";
import type { Logger } from "../../engine/common/logger";
import type { Broker } from "../../engine/types";

const ADMIN = "admin";
const RETRY_MS = 250;

async function makeAdmin({ access }: Broker, password: string, logger: Logger): Promise<void> {
  await access.whenKnown();
  const known = access.store.users.get(ADMIN);
  if (!known) {
    await access.editor.putUsers([{ name: ADMIN, role: "admin", password }], "new");
    await access.audit.note({ interface: "environment" }, "createUser", ADMIN, {
      details: { role: "admin" },
    });
    logger.info({ user: ADMIN }, "Made the user from BRAIDMQ_ADMIN_PASSWORD");
  } else if (!(await isPassword(Buffer.from(password), known.password))) {
    logger.warn(
      { user: ADMIN },
      "The user admin has another password than BRAIDMQ_ADMIN_PASSWORD, and keeps it. `braidmq reset-password` sets a new one",
    );
  }
}

/** A cluster's nodes may all try at once, and may need each other to store it, so they try until it is there. */
export async function ensureAdmin(broker: Broker, password: string, logger: Logger): Promise<void> {
  let lastReason = "";
  for (;;) {
    try {
      return await makeAdmin(broker, password, logger);
    } catch (error) {
      if (!broker.cluster.isClustered || !(error instanceof BrokerError)) throw error;
      if (hasCode(error, "USER_EXISTS")) continue;
      if (error.message !== lastReason)
        logger.info({ reason: error.message }, "Waiting to store the user admin");
      lastReason = error.message;
      await sleep(RETRY_MS);
    }
  }
}
