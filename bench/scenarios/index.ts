import type { Scenario } from "../harness/types";
import { disk } from "./disk";
import { fetch } from "./fetch";
import { javaClients } from "./java-clients";
import { activemq, rocketmq } from "./other-brokers";
import { produce } from "./produce";

/** Those that share a server stand together, so that it runs no longer than it must. */
export const SCENARIOS: readonly Scenario[] = [disk, produce, fetch, javaClients, rocketmq, activemq];
