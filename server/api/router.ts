import { clientsRouter } from "./routers/clients";
import { clusterRouter } from "./routers/cluster";
import { groupsRouter } from "./routers/groups";
import { live } from "./routers/live";
import { messagesRouter } from "./routers/messages";
import { mqttRouter } from "./routers/mqtt";
import { nodeRouter } from "./routers/node";
import { segmentsRouter } from "./routers/segments";
import { topicsRouter } from "./routers/topics";
import { router } from "./trpc";

export const appRouter = router({
  node: nodeRouter,
  cluster: clusterRouter,
  topics: topicsRouter,
  messages: messagesRouter,
  segments: segmentsRouter,
  groups: groupsRouter,
  clients: clientsRouter,
  mqtt: mqttRouter,
  live,
});

export type AppRouter = typeof appRouter;
export type { LiveEvent, LiveTopic } from "./routers/live";
