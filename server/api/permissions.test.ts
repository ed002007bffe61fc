import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { asUser } from "../../engine/admin/testing/admins";
import { silentLogger } from "../../engine/common/logger";
import { installRuntime } from "../runtime";
import { errorBody, toTrpcError } from "./errors";
import { openApiDocument } from "./openapi";
import { PLAIN_ROUTES } from "./plain-routes";
import { ApiRequest } from "./request";
import { appRouter } from "./router";
import { answerTo } from "./serve";
import { PROCEDURES, ROUTES } from "./testing/permission-rows";
import { openSecretWorld, USERS } from "./testing/secret-world";
import { createContext } from "./trpc";

const ROLES = {
  read: ["client", "viewer", "operator", "admin"],
  write: ["client", "operator", "admin"],
  view: ["viewer", "operator", "admin"],
  operate: ["operator", "admin"],
  administer: ["admin"],
};

test("every procedure and route declares what it calls, and has a row", () => {
  const { procedures } = appRouter._def;
  expect(Object.keys(procedures).sort()).toEqual(Object.keys(PROCEDURES).sort());
  expect(PLAIN_ROUTES.map(({ method, path }) => `${method} ${path}`).sort()).toEqual(
    Object.keys(ROUTES).sort(),
  );
  const open = Object.keys(procedures).filter((path) => !procedures[path]._def.meta?.calls?.length);
  expect(open).toEqual(["node.health", "node.ready"]);
  expect(PLAIN_ROUTES.filter(({ calls }) => calls.length === 0)).toEqual([]);
});

test("the OpenAPI document states each call's permission", () => {
  const { paths, components } = openApiDocument();
  expect(Object.keys(components.securitySchemes)).toEqual(["basic", "bearer"]);
  const unstated = Object.keys(paths).filter((path) =>
    Object.values(paths[path]).some((call) => !call["x-permission"]),
  );
  expect(unstated).toEqual(["/health", "/ready"]);
  expect(paths["/topics/{name}/export"].get.description).toMatch(/Roles: client, .*Rules: read on the topic/);
});

async function callProcedure(path, input, claim) {
  const caller = appRouter.createCaller(createContext({ claim, interface: "trpc", address: "127.0.0.1" }));
  try {
    const answer = await path.split(".").reduce((part, name) => part[name], caller)(input);
    if (path !== "live") return { text: JSON.stringify(answer) };
    for await (const event of answer) return { text: JSON.stringify(event) };
  } catch (error) {
    const { code, message } = errorBody(toTrpcError(error));
    return { code, text: message };
  }
}

async function callRoute(route, { name, body = "", query = "" }, claim) {
  if (ROUTES[route].logsIn) body = JSON.stringify({ user: claim.user ?? "", password: "" });
  const [method, path] = route.replace("{name}", encodeURIComponent(name)).split(" ");
  const head = { method, url: path + query, headers: { "content-type": "application/json" }, socket: {} };
  const incoming = Object.assign(Readable.from([Buffer.from(body)]), head);
  const answer = await answerTo(new ApiRequest(incoming, new Readable(), { claim, address: "127.0.0.1" }));
  const content = await text(Readable.from(answer.body ?? ""));
  if (!(answer.status >= 400)) return { text: content };
  const { code, message } = JSON.parse(content);
  return { code, text: message };
}

function isAllowed({ role, pattern, actions, denied }, { capability, needs }) {
  if (capability === null) return true;
  const has = (need) =>
    need === "describe"
      ? actions.length > 0
      : need === "everything"
        ? pattern === "*" && !denied
        : actions.includes(need);
  return ROLES[capability].includes(role) && needs.split(" ").filter(Boolean).every(has);
}

/** Each call goes to the next node, so that what is computed elsewhere is seen from both sides. */
async function checkRows(nodes) {
  const claimOf = (name) =>
    nodes[0].broker.access.identityOfUser("http", name)?.claim ?? { protocol: "http", user: null };
  let turn = 0;
  installRuntime({
    call: (...call) => nodes[turn++ % nodes.length].call(...call),
    logIn: async ({ user }) => ({ value: claimOf(user) }),
    unreadyReasons: async () => [],
    logger: silentLogger,
    draining: new AbortController().signal,
  });
  const problems = [];
  for (const [name, row] of Object.entries({ ...PROCEDURES, ...ROUTES })) {
    const call = (user, start) =>
      (name in ROUTES ? callRoute : callProcedure)(name, row.input(start), claimOf(user));
    const check = (holds, user, what, answer) =>
      holds || problems.push(`${name}, ${user}: ${what}: ${answer.code} ${answer.text.slice(0, 300)}`);

    const nobody = await call(undefined, "open");
    check((nobody.code === "UNAUTHENTICATED") === (row.capability !== null), "nobody", "wrong", nobody);
    const admins = [await call("root", "open"), await call("root", "open")];
    check(!/INVALID_ARGUMENT|INTERNAL/.test(admins[0].code), "root", "the row's input is wrong", admins[0]);
    check(
      !row.tells || admins.some(({ text }) => text.includes("secret")),
      "root",
      "nothing to hide",
      admins[0],
    );

    await Promise.all(
      USERS.map(async (user) => {
        const answer = await call(user.name, "open");
        const isRefused = answer.code === "FORBIDDEN" && !row.refusesAll?.test(answer.text);
        check(isRefused !== isAllowed(user, row), user.name, isRefused ? "refused" : "allowed", answer);
        check(!isRefused || /permission|role/.test(answer.text), user.name, "no reason", answer);
        if (user.pattern === "*" && !user.denied) return;
        check(row.isManual || !/secret[-/ ]/.test(answer.text), user.name, "a leak", answer);
        if (row.needs === "") return;
        const [real, missing] = [await call(user.name, "secret"), await call(user.name, "secretx")];
        check(real.code === "FORBIDDEN", user.name, "reached a secret", real);
        check(
          real.text === missing.text.replaceAll("secretx", "secret"),
          user.name,
          "told of a secret",
          missing,
        );
      }),
    );
  }
  expect(problems).toEqual([]);
}

async function allPages(list, request) {
  const pages = [await list({ ...request, limit: 1 })];
  while (pages.at(-1).nextCursor)
    pages.push(await list({ ...request, limit: 1, cursor: pages.at(-1).nextCursor }));
  return pages;
}

async function checkLists({ admin }) {
  const [reader, writer] = ["may-read", "may-write"].map((user) => asUser(admin, user));
  const topics = ["open-capture", "open-other", "open-queue", "open-topic", "open/kept"];
  for (const [method, field, names, request] of [
    ["listTopics", "name", topics],
    ["listTopics", "name", [], { search: "secret" }],
    ["listConsumerGroups", "id", ["open-group"]],
    ["listQueues", "name", ["open-other", "open-queue", "open-inner"]],
    ["listVhosts", "name", ["/", "open-host"]],
    ["listBindings", "destination", ["open-queue"], { vhost: "/" }],
    ["listSessions", "clientId", []],
    ["listClients", "id", []],
    ["listRetained", "topic", ["open/kept", "open/vans/1"]],
    ["listMqttTree", "path", ["open/"]],
    ["listMqttTree", "path", ["open/vans/1"], { prefix: "open/vans/" }],
    ["listMqttTree", "path", [], { prefix: "secret/vans/" }],
  ]) {
    const pages = await allPages(reader[method], request);
    expect(
      pages.flatMap(({ items }) => items.map((item) => item[field])),
      method,
    ).toEqual(names);
    expect(pages[0].total ?? names.length, method).toBe(names.length);
    for (const cursor of pages.flatMap(({ nextCursor }) => nextCursor ?? [])) {
      expect(Buffer.from(cursor, "base64url").toString().replaceAll("\0", "")).not.toMatch(/open|secret/);
      await expect(writer[method]({ ...request, limit: 1, cursor })).rejects.toThrow(/this user/);
    }
  }
  expect((await reader.overview()).topics).toBe(topics.length);
  expect((await writer.listRetained({ limit: 10 })).items).toEqual([]);
  expect((await writer.listMqttTree({ limit: 10 })).items).toEqual([]);
}

async function checkSideDoors({ admin }) {
  const [root, user] = ["root", "may-read-write-manage"].map((name) => asUser(admin, name));
  const refusalOf = (call) =>
    call.then(
      () => "allowed",
      ({ code, message }) => `${code} ${message}`,
    );
  const vhost = "/";
  const queue = { vhost, name: "open-new", durable: true, autoDelete: false, dryRun: true };
  const deadLetters = (exchange, key) => ({
    ...queue,
    arguments: { "x-dead-letter-exchange": exchange, ...(key && { "x-dead-letter-routing-key": key }) },
  });
  const binding = { vhost, destinationType: "queue", routingKey: "", arguments: {} };
  const alternate = {
    ...queue,
    type: "fanout",
    internal: false,
    arguments: { "alternate-exchange": "secret-exchange" },
  };
  const { id } = await root.getQueue({ vhost, name: "secret-queue" });
  const [{ id: bindingId }] = (await root.listBindings({ vhost, queue: "secret-queue", limit: 1 })).items;
  const [{ id: clientId }] = (await root.listClients({ limit: 1 })).items;
  for (const [call, refusal] of [
    [() => user.createTopic({ name: "open-new", mqttFilters: ["+/x"] }), /FORBIDDEN.*read on all topics/],
    [() => user.createQueue(deadLetters("secret-exchange")), /write on the exchange/],
    [() => user.createQueue(deadLetters("", "secret-queue")), /write on the topic "secret-queue"/],
    [() => user.createQueue(deadLetters("")), /FORBIDDEN/],
    [() => user.createQueue(deadLetters("", "open-queue")), /allowed/],
    [() => user.createExchange(alternate), /write on the exchange/],
    [
      () => user.createBinding({ ...binding, source: "secret-exchange", destination: "open-queue" }),
      /read on the ex/,
    ],
    [
      () => user.createBinding({ ...binding, source: "open-exchange", destination: "secret-queue" }),
      /write on the top/,
    ],
    [() => user.redriveQueue({ vhost, name: "open-queue", to: "secret-queue" }), /write on the topic/],
    [() => user.peekQueue({ vhost, name: id, limit: 1 }), /^FORBIDDEN(?!.*secret)/],
    [() => user.listQueues({ vhost: "secret-host", limit: 1 }), /FORBIDDEN/],
    [() => user.deleteBinding({ id: bindingId }), /BINDING_NOT_FOUND/],
    [() => user.resetConsumerGroup({ id: "open-group", to: "latest" }), /^FORBIDDEN(?!.*secret)/],
    [() => user.getSession({ clientId: "secret-sleeper" }), /SESSION_NOT_FOUND/],
    [() => user.deleteSession({ clientId: "secret-sleeper" }), /SESSION_NOT_FOUND/],
    [() => user.disconnectClient({ id: clientId }), /CLIENT_NOT_FOUND/],
  ])
    expect(await refusalOf(call()), `${call}`).toMatch(refusal);

  const report = await user.importDefinitions({
    vhosts: [{ name: "secret-host", defaultQueueType: "quorum" }],
    exchanges: [alternate],
    queues: [{ ...queue, arguments: {}, policy: { "x-dead-letter-exchange": "secret-exchange" } }],
    bindings: [{ ...binding, source: "secret-exchange", destination: "open-queue" }],
  });
  expect(report.leftOut.map(({ reason }) => /lacks the permission (\w+)/.exec(reason)?.[1])).toEqual([
    "manage",
    "write",
    "write",
    "read",
  ]);
}

test("every role and rule meets every procedure and route, and no answer holds a secret", async () => {
  const nodes = await openSecretWorld();
  for (const node of nodes) await checkLists(node);
  await checkSideDoors(nodes[0]);
  await checkRows(nodes);
}, 180_000);
