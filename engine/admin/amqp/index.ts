import type { AmqpModel } from "../../protocols/amqp/topology/model";
import type { Broker } from "../../types";
import type { Served } from "../gate/types";
import type { LagTools } from "../lag/laggards";
import type { FindJob } from "../node-jobs";
import { bindingCalls } from "./bindings";
import { exchangeCalls } from "./exchanges";
import { DefinitionsImport } from "./import";
import { QueueLags } from "./lags";
import { queueCalls } from "./queues";
import { Redrives } from "./redrive";
import { resendCalls } from "./resend";
import { AmqpScope } from "./scope";
import { QueueSurvey } from "./survey";
import type { AmqpAdmin } from "./types";
import { vhostCalls } from "./vhosts";

export function createAmqpAdmin(
  broker: Broker,
  model: AmqpModel,
  lagTools: LagTools,
): {
  admin: Served<AmqpAdmin>;
  survey: QueueSurvey;
  findJob: FindJob;
} {
  const scope = new AmqpScope(broker, model);
  const survey = new QueueSurvey(scope, new QueueLags(broker, lagTools));
  const redrives = new Redrives(scope);
  const admin = scope.serve({
    ...vhostCalls(scope, survey),
    ...queueCalls(scope, survey),
    ...resendCalls(scope),
    ...exchangeCalls(scope, survey),
    ...bindingCalls(scope),
    redriveQueue: (request, rights) => redrives.start(request, rights),
    importDefinitions: (request, rights) =>
      new DefinitionsImport(scope, rights, request.dryRun ?? false).run(request),
  });
  return {
    admin,
    survey,
    findJob: (id, identity) => (redrives.jobs.isOwn(id) ? redrives.job(id, identity) : undefined),
  };
}
