/**
 * What each procedure and route needs, stated apart from the product's own table. `input` is given the start of
 * the names to use. `needs` are actions on those names. With `tells`, an admin's answer holds a secret name.
 */
const row = (capability, needs, input, tells = false) => ({ capability, needs, input, tells });
const plain = (capability, input = {}) => row(capability, "", () => input);
const list = (capability, input = {}) => row(capability, "", () => input, true);

const DRY = { dryRun: true };
const topic =
  (rest = {}) =>
  (start) => ({ name: `${start}-topic`, ...rest });
const partition = (rest = {}) => topic({ partition: 0, ...rest });
const group =
  (rest = {}) =>
  (start) => ({ id: `${start}-group`, ...rest });
const queue =
  (rest = {}) =>
  (start) => ({ name: `${start}-queue`, ...rest });
const exchange =
  (rest = {}) =>
  (start) => ({ name: `${start}-exchange`, ...rest });
const fresh =
  (rest = {}) =>
  (start) => ({ name: `${start}-new`, ...rest });

export const PROCEDURES = {
  "account.get": plain("read"),
  "account.changePassword": {
    ...plain("read", { current: "wrong", password: "x" }),
    refusesAll: /password|logins/,
  },

  "users.list": plain("administer"),
  "users.get": plain("administer", { name: "root" }),
  "users.create": plain("administer", { name: "root" }),
  "users.update": plain("administer", { name: "nobody" }),
  "users.delete": plain("administer", { name: "nobody" }),
  "users.import": plain("administer", { format: "jsonl", file: '{"name":"root"}' }),
  "tokens.list": plain("read"),
  "tokens.create": plain("administer", { label: "for another", user: "nobody" }),
  "tokens.revoke": plain("read", { id: "none" }),
  "rules.list": plain("administer"),
  "rules.create": plain("administer", { user: "nobody", pattern: "x", actions: ["read"] }),
  "rules.test": plain("administer", { user: "root", action: "read", name: "x" }),
  "audit.list": plain("administer"),
  "setup.dump": list("administer"),
  "setup.update": plain("administer", { topics: [], prune: true, ...DRY }),
  "rules.delete": plain("administer", { id: "none" }),

  "node.health": plain(null),
  "node.ready": plain(null),
  "node.overview": plain("view"),
  "node.alerts": plain("view"),
  "node.cluster": plain("view"),
  "node.history": plain("view", { range: "5m" }),
  "disk.usage": list("view"),
  "disk.history": plain("view", { range: "5m" }),
  "mirror.get": plain("view"),
  live: plain("view"),

  "topics.list": list("view"),
  "topics.get": row("read", "describe", topic(), true),
  "topics.traffic": row("view", "describe", topic()),
  "topics.history": row("view", "describe", topic({ range: "5m" })),
  "topics.create": row("operate", "manage", fresh(DRY)),
  "topics.update": row("operate", "manage read write", (start) =>
    topic({ mqttFilters: [`${start}-x/#`], ...DRY })(start),
  ),
  "topics.setStorage": row("operate", "manage", topic({ engine: "kv", ...DRY })),
  "topics.delete": row("operate", "manage", topic(DRY), true),

  "messages.publish": row("write", "write", topic({ messages: [{ value: "more" }] })),
  "messages.read": row("read", "read", topic({ limit: 1 })),
  "messages.get": row("read", "read", partition({ offset: 0 })),
  "messages.trace": row("view", "read", partition({ offset: 0 })),
  "messages.replay": row("operate", "read write", topic({ limit: 1, ...DRY })),
  "messages.cancelReplay": plain("operate", { id: "none" }),
  "schemas.get": row("read", "describe", topic()),
  "schemas.set": row("operate", "manage", topic({ format: "avro", text: '"long"', ...DRY })),
  "schemas.delete": row("operate", "manage", topic(DRY)),
  "messages.export": row("read", "read", topic()),
  "messages.import": row("write", "write", topic({ file: '{"value":"more"}' })),
  "messages.tail": row("read", "read", topic()),
  "segments.list": row("view", "describe", partition()),
  "segments.index": row("view", "read", partition({ segment: "0-0-0" })),
  "segments.keyIndex": row("view", "read", partition({ segment: "0-0-0" })),
  "segments.batch": row("view", "read", partition({ offset: 0 })),

  "groups.list": list("view"),
  "groups.get": row("view", "describe", group(), true),
  "groups.history": row("view", "describe", group({ range: "5m" })),
  "groups.reset": row("operate", "manage read", (start) =>
    group({ to: "latest", topic: `${start}-topic`, ...DRY })(start),
  ),
  "groups.delete": row("operate", "manage", group(DRY)),

  "clients.list": list("view"),
  "clients.disconnect": plain("operate", { id: "1-999999", ...DRY }),

  "mqtt.summary": plain("view"),
  "mqtt.tree": list("view"),
  "mqtt.sessions": list("view"),
  "mqtt.session": plain("view", { clientId: "none" }),
  "mqtt.deleteSession": plain("operate", { clientId: "none", ...DRY }),
  "mqtt.retained": list("read"),
  "mqtt.retainedMessage": row("read", "read", (start) => ({ topic: `${start}/kept` })),
  "mqtt.deleteRetained": row("operate", "manage", (start) => ({ filter: `${start}/#`, ...DRY })),

  "vhosts.list": list("view"),
  "vhosts.create": row("operate", "manage", (start) => ({ name: `${start}-host` })),
  "vhosts.delete": row("operate", "manage", (start) => ({ name: `${start}-host`, ...DRY })),
  "vhosts.import": plain("operate", { queues: [{ name: "open-new", vhost: "/" }], ...DRY }),
  "queues.list": list("view"),
  "queues.get": row("view", "describe", queue()),
  "queues.history": row("view", "describe", queue({ range: "5m" })),
  "queues.peek": row("read", "read", queue()),
  "queues.message": row("read", "read", queue({ partition: 0, offset: 0 })),
  "queues.resend": row("operate", "read write", (start) =>
    queue({ partition: 0, offset: 0, to: `${start}-other`, ...DRY })(start),
  ),
  "queues.create": row("operate", "manage read write", (start) =>
    fresh({ arguments: { "x-dead-letter-exchange": `${start}-exchange` }, ...DRY })(start),
  ),
  "queues.purge": row("operate", "manage", queue(DRY)),
  "queues.redrive": row("operate", "read write", (start) => queue({ to: `${start}-other`, ...DRY })(start)),
  "queues.delete": row("operate", "manage", queue(DRY)),
  "exchanges.list": list("view"),
  "exchanges.get": row("view", "describe", exchange()),
  "exchanges.create": row("operate", "manage", exchange({ type: "fanout" })),
  "exchanges.route": row("view", "describe", exchange(), true),
  "exchanges.delete": row("operate", "manage", exchange(DRY)),
  "bindings.list": list("view"),
  "bindings.create": row("operate", "read write", (start) => ({
    source: `${start}-exchange`,
    destination: `${start}-queue`,
  })),
  "bindings.delete": plain("operate", { id: "none", ...DRY }),

  "cluster.groups": list("view", { limit: 1000 }),
  "cluster.history": plain("view", { limit: 1000 }),
  "cluster.safeToStop": list("view", { id: 2 }),
  "cluster.job": plain("view", { id: "spread-replicas" }),
  "cluster.drain": list("operate", { id: 2, ...DRY }),
  "cluster.activate": plain("operate", { id: 2 }),
  "cluster.remove": list("operate", { id: 2, ...DRY }),
  "cluster.move": plain("operate", { id: 999_999, replicas: [1, 2], ...DRY }),
  "cluster.cancelMove": plain("operate", { id: 999_999 }),
  "cluster.movePartition": row("operate", "manage", partition({ replicas: [1, 2], ...DRY })),
  "cluster.cancelPartitionMove": row("operate", "manage", partition()),
  "cluster.forceElection": row("operate", "everything", () => ({ id: 999_999, ...DRY })),
  "cluster.rebalanceLeaders": plain("operate", DRY),
  "cluster.spreadReplicas": plain("operate", DRY),
};

/** By method and file below app/. The two files that serve the procedures have no row. */
export const ROUTES = {
  "GET /metrics": list("view"),
  "GET /api/docs": plain("read"),
  "GET /api/v1/openapi.json": { ...plain("read"), isManual: true },
  "GET /api/v1/topics/{name}/export": row("read", "read", topic()),
  "GET /api/v1/topics/{name}/value": row("read", "read", topic({ query: "?partition=0&offset=0" })),
  "GET /api/v1/queues/{name}/value": row("read", "read", queue({ query: "?partition=0&offset=0" })),
  "GET /api/v1/mqtt/retained/{name}/value": row("read", "read", (start) => ({ name: `${start}/kept` })),
  "POST /api/v1/users/import": plain("administer", { query: "?format=jsonl", body: '{"name":"root"}' }),
  "POST /api/v1/topics/{name}/import": row("write", "write", topic({ body: '{"value":"more"}' })),
  "POST /api/session": { ...plain("view"), logsIn: true },
  "DELETE /api/session": plain("read"),
};
