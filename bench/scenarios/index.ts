import type { Scenario } from "../harness/types";
import { access } from "./access";
import { activeTopics } from "./active-topics";
import { amqp, amqpBacklog } from "./amqp";
import { background } from "./background";
import { batches } from "./batches";
import { cli } from "./cli";
import { clusterSize } from "./cluster-size";
import { coldReads } from "./cold-reads";
import { consoleTabs, startup } from "./console";
import { consoleScale } from "./console-scale";
import { disk } from "./disk";
import { embedded } from "./embedded";
import { endToEnd } from "./end-to-end";
import { engines } from "./engines";
import { failover } from "./failover";
import { fetch } from "./fetch";
import { fetchSessions } from "./fetch-sessions";
import { groupList } from "./group-list";
import { groups } from "./groups";
import { http } from "./http";
import { javaClients } from "./java-clients";
import { keyLookup } from "./key-lookup";
import { lake } from "./lake";
import { latency } from "./latency";
import { loopback } from "./loopback";
import { connections, crossing, payloads, replicatedQueues, stockClients } from "./matrix";
import { memoryEngine } from "./memory-engine";
import { millionTopics } from "./million-topics";
import { mirror, recovery } from "./mirror";
import { mqtt, mqttGateway } from "./mqtt";
import { mqttIdle, mqttMatching } from "./mqtt-scale";
import { activemq, rocketmq } from "./other-brokers";
import { produce } from "./produce";
import { replicated } from "./replicated";
import { restart } from "./restart";
import { standby } from "./standby";
import { tls } from "./tls";
import { transactions } from "./transactions";

/** Those that share a server stand together, so that it runs no longer than it must. */
export const SCENARIOS: readonly Scenario[] = [
  disk,
  loopback,
  memoryEngine,
  produce,
  fetch,
  endToEnd,
  javaClients,
  fetchSessions,
  batches,
  coldReads,
  engines,
  payloads,
  connections,
  crossing,
  stockClients,
  latency,
  rocketmq,
  activemq,
  http,
  cli,
  startup,
  embedded,
  consoleTabs,
  background,
  keyLookup,
  lake,
  restart,
  standby,
  mirror,
  recovery,
  millionTopics,
  activeTopics,
  groups,
  groupList,
  consoleScale,
  transactions,
  replicated,
  replicatedQueues,
  failover,
  clusterSize,
  mqtt,
  mqttGateway,
  mqttIdle,
  mqttMatching,
  amqp,
  amqpBacklog,
  tls,
  access,
];
