import type { AnyTRPCProcedure } from "@trpc/server";
import { accountRouter } from "./routers/account";
import { auditRouter } from "./routers/audit";
import { clientsRouter } from "./routers/clients";
import { clusterRouter } from "./routers/cluster";
import { diskRouter } from "./routers/disk";
import { bindingsRouter, exchangesRouter } from "./routers/exchanges";
import { groupsRouter } from "./routers/groups";
import { live } from "./routers/live";
import { messagesRouter } from "./routers/messages";
import { mirrorRouter } from "./routers/mirror";
import { mqttRouter } from "./routers/mqtt";
import { nodeRouter } from "./routers/node";
import { queuesRouter } from "./routers/queues";
import { rulesRouter } from "./routers/rules";
import { schemasRouter } from "./routers/schemas";
import { segmentsRouter } from "./routers/segments";
import { setupRouter } from "./routers/setup";
import { tokensRouter } from "./routers/tokens";
import { topicsRouter } from "./routers/topics";
import { usersRouter } from "./routers/users";
import { vhostsRouter } from "./routers/vhosts";
import { router } from "./trpc";

export const appRouter = router({
  account: accountRouter,
  node: nodeRouter,
  disk: diskRouter,
  mirror: mirrorRouter,
  cluster: clusterRouter,
  topics: topicsRouter,
  messages: messagesRouter,
  schemas: schemasRouter,
  segments: segmentsRouter,
  groups: groupsRouter,
  queues: queuesRouter,
  exchanges: exchangesRouter,
  bindings: bindingsRouter,
  vhosts: vhostsRouter,
  clients: clientsRouter,
  mqtt: mqttRouter,
  users: usersRouter,
  tokens: tokensRouter,
  rules: rulesRouter,
  audit: auditRouter,
  setup: setupRouter,
  live,
});

/** By path, such as `topics.create`. */
export const procedures: ReadonlyMap<string, AnyTRPCProcedure> = new Map(
  Object.entries(appRouter._def.procedures as unknown as Record<string, AnyTRPCProcedure>),
);

export type AppRouter = typeof appRouter;
export type { LiveEvent, LiveTopic } from "./routers/live";
