import type { Handlers } from "../../context";
import type { GroupCoordinator } from "../coordinator";
import type { GROUP_APIS } from "../wire/apis";
import { classicHandlers } from "./classic";
import { consumerHeartbeat } from "./consumer-heartbeat";
import { deletionHandlers } from "./deletion";
import { inspectionHandlers } from "./inspection";
import { offsetCommit } from "./offset-commit";
import { offsetFetch } from "./offset-fetch";

export function groupHandlers(coordinator: GroupCoordinator): Handlers<keyof typeof GROUP_APIS> {
  return {
    ...classicHandlers(coordinator),
    ConsumerGroupHeartbeat: consumerHeartbeat(coordinator),
    OffsetCommit: offsetCommit(coordinator),
    OffsetFetch: offsetFetch(coordinator),
    ...deletionHandlers(coordinator),
    ...inspectionHandlers(coordinator),
  };
}
