/** What `serve --apply` does, on the engine's thread. */
import { applyAtStart } from "../../engine/admin/setup/at-start";
import { BrokerError } from "../../engine/common/errors";
import type { Logger } from "../../engine/common/logger";
import type { Metrics } from "../../engine/metrics/metrics";
import { AmqpModel } from "../../engine/protocols/amqp/topology/model";
import type { Broker } from "../../engine/types";
import { ensureAdmin } from "../accounts/first-admin";
import { cannotStart } from "../config/load";
import { readSetupFile } from "./file";

export interface StartingSetup {
  readonly hasUsers: boolean;
  /** Resolves with the model that it declared AMQP's entries in, for the listener. Closes the broker if it fails. */
  apply(
    node: { broker: Broker; metrics: Metrics; logger: Logger },
    adminPassword?: string,
  ): Promise<AmqpModel>;
}

/** Before the data is opened, so that a slip in the file costs no recovery. */
export async function loadSetup(path: string): Promise<StartingSetup> {
  if (path === "-") cannotStart("--apply takes a file, since it is read at every start");
  const { setup, locate } = await readSetupFile(path);
  return {
    hasUsers: (setup.users?.length ?? 0) > 0,
    async apply({ broker, metrics, logger }, adminPassword) {
      const model = new AmqpModel(broker, logger);
      try {
        if (adminPassword !== undefined) await ensureAdmin(broker, adminPassword, logger);
        const { heldBack, warnings, ...counts } = await applyAtStart(
          { broker, metrics, model },
          setup,
          (reason) => logger.warn({ file: path, reason: locate(reason) }, "Waiting to apply the file"),
        );
        for (const reason of heldBack)
          logger.warn(
            { reason: locate(reason) },
            "This entry is left as it is. See `braidmq apply --dry-run`",
          );
        for (const warning of warnings) logger.warn({ file: path }, locate(warning));
        logger.info({ file: path, ...counts, heldBack: heldBack.length }, "Applied the file");
        return model;
      } catch (error) {
        await model.close();
        await broker.close();
        throw error instanceof BrokerError ? new BrokerError("CANNOT_START", locate(error.message)) : error;
      }
    },
  };
}
