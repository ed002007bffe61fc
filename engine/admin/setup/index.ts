import { BrokerError } from "../../common/errors";
import { sumOf } from "../../common/lists";
import { SerialByKey } from "../../common/serial";
import type { AmqpModel } from "../../protocols/amqp/topology/model";
import type { Broker } from "../../types";
import { originOf } from "../accounts/audit";
import type { Served } from "../gate/types";
import { Applier, lossOf, refusalOf } from "./applier";
import type { TopicCalls } from "./topic-planner";
import type { SetupAdmin } from "./types";

const HOW_TO_ALLOW = "Allow the loss with --allow-data-loss, or allowDataLoss in the API";

export function createSetupAdmin(broker: Broker, model: AmqpModel, calls: TopicCalls): Served<SetupAdmin> {
  const applier = new Applier(broker, model, calls);
  const turns = new SerialByKey<0>();
  return {
    dumpSetup: () => applier.dump(),

    applySetup: ({ dryRun = false, prune, allowDataLoss, ...setup }, identity, caller) =>
      turns.run(0, async () => {
        const plan = await applier.plan(setup, { prune, caller: identity.claim.user });
        const { steps, conflicts, unchanged, warnings } = plan;
        if (conflicts.length > 0) throw refusalOf("OPERATION_REFUSED", conflicts);
        const losses = steps.filter(({ change }) => change.losesData).map(lossOf);
        if (!dryRun && !allowDataLoss && losses.length > 0) {
          const { code, message } = refusalOf("OPERATION_REFUSED", losses);
          throw new BrokerError(code, `${message}\n${HOW_TO_ALLOW}`);
        }
        if (!dryRun) await applier.carryOut(steps, originOf(caller));
        const changes = steps.map(({ change }) => change);
        const removes = {
          messages: sumOf(changes, (change) => change.removes.messages),
          bytes: sumOf(changes, (change) => change.removes.bytes),
        };
        return { dryRun, changes, unchanged, removes, warnings };
      }),
  };
}
