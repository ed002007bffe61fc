/** What each admin call needs. The type demands a row for every method, and a procedure can call no other. */
import type { Identity, Permission, Resource } from "../../access/types";
import { BrokerError } from "../../common/errors";
import type { Admin } from "../types";
import type { RequestOf, Requirement } from "./types";

type Action = Permission["action"];
type Rules<Request> = Pick<Requirement<Request>, "rules" | "check">;

const onTopic = (action: Action): Rules<{ name: string }> => ({
  rules: `${action} on the topic`,
  check: (identity, { name }) => identity.require(action, "topic", name),
});

const onGroup = (action: Action): Rules<{ id: string }> => ({
  rules: `${action} on the group`,
  check: (identity, { id }) => identity.require(action, "group", id),
});

const onVhost: Rules<{ name: string }> = {
  rules: "manage on the virtual host",
  check: (identity, { name }) => identity.require("manage", "vhost", name),
};

/** For a list whose `topic` field narrows it to one topic. */
const listOf = (what: string): Rules<{ topic?: string }> => ({
  rules: `shows only ${what} that the user may describe`,
  check: (identity, { topic }) => requireIfNamed(identity, "describe", "topic", topic),
});

function requireIfNamed(identity: Identity, action: Action, resource: Resource, name?: string): void {
  if (name !== undefined) identity.require(action, resource, name);
}

const onPartition: Rules<{ id: number } | { name: string }> = {
  rules: "manage on the topic, if it names one",
  check: (identity, ref) => requireIfNamed(identity, "manage", "topic", "name" in ref ? ref.name : undefined),
};

function requireAllMatches(identity: Identity, action: Exclude<Action, "describe">, filter: string): void {
  if (identity.allowsFilter(action, filter, "all")) return;
  const topics = filter === "#" ? "every topic" : `all topics that ${JSON.stringify(filter)} matches`;
  const user = JSON.stringify(identity.claim.user);
  throw new BrokerError("FORBIDDEN", `The user ${user} lacks the permission ${action} on ${topics}`);
}

/** Or else a capture would be a way to read any device, and its keys a way to write to any. */
const onCapture: Rules<{ name: string; mqttFilters?: readonly string[] }> = {
  rules: "manage on the topic, and read and write on all that its `mqttFilters` match",
  check(identity, { name, mqttFilters = [] }) {
    identity.require("manage", "topic", name);
    for (const filter of mqttFilters) {
      requireAllMatches(identity, "read", filter);
      requireAllMatches(identity, "write", filter);
    }
  },
};

const VIEW = { capability: "view" } as const;
const READ = { capability: "read" } as const;
const OPERATE = { capability: "operate", changes: true } as const;
const ADMINISTER = { capability: "administer" } as const;

const OWN_TOKENS = "the role admin, for another user's";
const NAMES_TOPICS = "names only topics that the user may describe";
const SEES_OTHERS = "describe on every topic, for another user's";
const ENDS_OTHERS = "manage on every topic, for another user's";

export const PERMISSIONS: { readonly [Method in keyof Admin]: Requirement<RequestOf<Method>> } = {
  getAccount: READ,
  startSession: { ...VIEW, changes: true },
  endSession: { ...READ, changes: true },
  changeOwnPassword: { ...READ, changes: true },

  listUsers: ADMINISTER,
  getUser: ADMINISTER,
  createUser: { ...ADMINISTER, changes: true },
  updateUser: { ...ADMINISTER, changes: true },
  deleteUser: { ...ADMINISTER, changes: true },
  importUsers: { ...ADMINISTER, changes: true },
  listTokens: { ...READ, rules: OWN_TOKENS },
  createToken: { ...READ, rules: OWN_TOKENS, changes: true },
  revokeToken: { ...READ, rules: OWN_TOKENS, changes: true },
  listRules: ADMINISTER,
  createRule: { ...ADMINISTER, changes: true },
  deleteRule: { ...ADMINISTER, changes: true },
  testPermission: ADMINISTER,
  listAudit: ADMINISTER,
  dumpSetup: ADMINISTER,
  applySetup: { ...ADMINISTER, changes: true },

  overview: { ...VIEW, rules: "counts and names only topics that the user may describe" },
  nodeHistory: VIEW,
  diskUsage: { ...VIEW, rules: NAMES_TOPICS },
  diskHistory: VIEW,
  getMirror: { ...VIEW, rules: NAMES_TOPICS },
  prometheusText: { ...VIEW, rules: NAMES_TOPICS },
  topicHistory: { ...VIEW, ...onTopic("describe") },
  topicTraffic: { ...VIEW, ...onTopic("describe") },

  listTopics: { ...VIEW, rules: "shows only topics that the user may describe" },
  getTopic: { ...READ, ...onTopic("describe") },
  createTopic: { ...OPERATE, ...onCapture },
  updateTopic: { ...OPERATE, ...onCapture },
  deleteTopic: { ...OPERATE, ...onTopic("manage") },

  getTopicToImport: { capability: "write", ...onTopic("write") },
  publish: { capability: "write", ...onTopic("write") },
  readMessages: { ...READ, ...onTopic("read") },
  getMessage: { ...READ, ...onTopic("read") },
  traceMessage: {
    ...VIEW,
    ...onTopic("read"),
    rules: "read on the topic; names only groups that the user may describe",
  },
  replayMessages: {
    ...OPERATE,
    rules: "read on the topic, and write on the target",
    check(identity, { name, target = name }) {
      identity.require("read", "topic", name);
      identity.require("write", "topic", target);
    },
  },
  cancelReplay: { ...OPERATE, rules: "write on the replay's target" },
  getSchema: { ...READ, ...onTopic("describe") },
  setSchema: { ...OPERATE, ...onTopic("manage") },
  deleteSchema: { ...OPERATE, ...onTopic("manage") },
  tailMessages: { ...READ, ...onTopic("read") },
  listSegments: { ...VIEW, ...onTopic("describe") },
  listIndexEntries: { ...VIEW, ...onTopic("read") },
  getBatch: { ...VIEW, ...onTopic("read") },
  getKeyIndex: { ...VIEW, ...onTopic("read") },

  listConsumerGroups: { ...VIEW, ...listOf("groups, and their lag in topics,") },
  getConsumerGroup: { ...VIEW, ...onGroup("describe") },
  consumerGroupHistory: { ...VIEW, ...onGroup("describe") },
  resetConsumerGroup: {
    ...OPERATE,
    rules: "manage on the group, and read on each topic whose offsets move",
    check(identity, { id, topic }) {
      identity.require("manage", "group", id);
      requireIfNamed(identity, "read", "topic", topic);
    },
  },
  deleteConsumerGroup: { ...OPERATE, ...onGroup("manage") },

  listClients: { ...VIEW, rules: SEES_OTHERS },
  disconnectClient: { ...OPERATE, rules: ENDS_OTHERS },

  mqttSummary: VIEW,
  listSessions: { ...VIEW, rules: SEES_OTHERS },
  getSession: { ...VIEW, rules: SEES_OTHERS },
  deleteSession: { ...OPERATE, rules: ENDS_OTHERS },
  listMqttTree: { ...VIEW, rules: "shows only MQTT names that the user may read" },
  listRetained: { ...READ, rules: "shows only MQTT names that the user may read" },
  getRetained: {
    ...READ,
    rules: "read on the MQTT name",
    check: (identity, { topic }) => identity.require("read", "topic", topic),
  },
  deleteRetained: {
    ...OPERATE,
    rules: "manage on all that the filter matches",
    check: (identity, { filter }) => requireAllMatches(identity, "manage", filter),
  },

  listVhosts: { ...VIEW, rules: "shows only virtual hosts that the user may enter" },
  createVhost: { ...OPERATE, ...onVhost },
  deleteVhost: { ...OPERATE, ...onVhost, rules: "manage on the virtual host, and on all that is in it" },
  listQueues: { ...VIEW, ...listOf("queues") },
  getQueue: { ...VIEW, rules: "describe on the queue" },
  queueHistory: { ...VIEW, rules: "describe on the queue" },
  createQueue: {
    ...OPERATE,
    rules: "manage on the queue; with a dead-letter exchange also read on the queue and write on the target",
  },
  peekQueue: { ...READ, rules: "read on the queue" },
  getQueueMessage: { ...READ, rules: "read on the queue" },
  resendQueueMessage: {
    ...OPERATE,
    rules: "read on the queue, and write on the queue that the message goes to",
  },
  purgeQueue: { ...OPERATE, rules: "manage on the queue" },
  deleteQueue: { ...OPERATE, rules: "manage on the queue" },
  redriveQueue: { ...OPERATE, rules: "read on the queue, and write on each queue that a message goes to" },
  listExchanges: { ...VIEW, rules: "shows only exchanges that the user may describe" },
  getExchange: { ...VIEW, rules: "describe on the exchange" },
  createExchange: {
    ...OPERATE,
    rules: "manage on the exchange; with an alternate also read on the exchange and write on the alternate",
  },
  deleteExchange: { ...OPERATE, rules: "manage on the exchange" },
  testRoute: { ...VIEW, rules: "describe on the exchange; shows only what the user may describe" },
  listBindings: { ...VIEW, rules: "shows only bindings whose two ends the user may describe" },
  createBinding: { ...OPERATE, rules: "read on the source, and write on the destination" },
  deleteBinding: { ...OPERATE, rules: "read on the source, and write on the destination" },
  importDefinitions: { ...OPERATE, rules: "for each entry, what creating it needs" },

  cluster: VIEW,
  listReplicaGroups: { ...VIEW, ...listOf("topics") },
  clusterHistory: { ...VIEW, ...listOf("topics") },
  safeToStop: { ...VIEW, rules: NAMES_TOPICS },
  getJob: { ...VIEW, rules: NAMES_TOPICS },
  drainNode: OPERATE,
  activateNode: OPERATE,
  removeNode: OPERATE,
  moveReplicas: { ...OPERATE, ...onPartition },
  cancelMove: { ...OPERATE, ...onPartition },
  rebalanceLeaders: OPERATE,
  spreadReplicas: OPERATE,
  forceElection: {
    ...OPERATE,
    rules: "manage on every topic",
    check: (identity) => requireAllMatches(identity, "manage", "#"),
  },
};
