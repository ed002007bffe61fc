/** The kinds of thing that the finder looks for. Each is searched on the server, by its own list call. */

import { Cable, FolderTree, Inbox, Layers, RadioTower, Split, User, UsersRound } from "lucide-react";
import type { ReactNode } from "react";
import { DEFAULT_EXCHANGE } from "@/engine/admin/types";
import { amqpPath, groupPath, SESSIONS_PATH, sessionPath, topicPath, withQuery } from "../data/paths";
import { api } from "../data/trpc";
import { EngineLabel } from "../ui/labels";
import type { Section } from "./sections";

export interface Found {
  readonly title: string;
  readonly path: string;
  readonly detail?: ReactNode;
}

/** Its `path` is that of the list, which takes the same search. */
export interface Kind extends Section {
  find(
    request: { search: string; limit: number },
    options: { signal: AbortSignal },
  ): Promise<{ found: Found[]; total: number }>;
}

const foundIn = async <Item,>(
  page: Promise<{ items: Item[]; total: number }>,
  describe: (item: Item) => Found,
): ReturnType<Kind["find"]> => {
  const { items, total } = await page;
  return { found: items.map(describe), total };
};

const placeOf = (vhost: string): string | undefined => (vhost === "/" ? undefined : `in ${vhost}`);

/** The list has no search, and a node has few. */
const MAX_VHOSTS = 1000;

export const KINDS: readonly Kind[] = [
  {
    title: "Topics",
    path: "/topics",
    Icon: Layers,
    find: (request, options) =>
      foundIn(api.topics.list.query({ ...request, brief: true }, options), ({ name, storage }) => ({
        title: name,
        path: topicPath(name),
        detail: <EngineLabel engine={storage.engine} />,
      })),
  },
  {
    title: "Consumer groups",
    path: "/consumers",
    Icon: UsersRound,
    find: (...call) =>
      foundIn(api.groups.list.query(...call), ({ id }) => ({ title: id, path: groupPath(id) })),
  },
  {
    title: "Queues",
    path: "/queues",
    Icon: Inbox,
    find: (...call) =>
      foundIn(api.queues.list.query(...call), (queue) => ({
        title: queue.name,
        path: amqpPath("queue", queue),
        detail: placeOf(queue.vhost),
      })),
  },
  {
    title: "Exchanges",
    path: "/exchanges",
    Icon: Split,
    find: (...call) =>
      foundIn(api.exchanges.list.query(...call), ({ id, name, vhost }) => ({
        title: name || DEFAULT_EXCHANGE,
        path: amqpPath("exchange", { id, name: name || DEFAULT_EXCHANGE, vhost }),
        detail: placeOf(vhost),
      })),
  },
  {
    title: "Virtual hosts",
    path: "/vhosts",
    Icon: FolderTree,
    async find({ search, limit }, options) {
      const { items } = await api.vhosts.list.query({ limit: MAX_VHOSTS }, options);
      const names = items.map(({ name }) => name).filter((name) => contains(name, search));
      const found = names.map((vhost) => ({ title: vhost, path: withQuery("/queues", { vhost }) }));
      return { found: found.slice(0, limit), total: found.length };
    },
  },
  {
    title: "MQTT sessions",
    path: SESSIONS_PATH,
    Icon: RadioTower,
    find: (...call) =>
      foundIn(api.mqtt.sessions.query(...call), ({ clientId, userName }) => ({
        title: clientId,
        path: sessionPath(clientId),
        detail: userName,
      })),
  },
  {
    title: "MQTT topics",
    path: "/mqtt",
    Icon: RadioTower,
    async find({ search, limit }, options) {
      const { items } = await api.mqtt.tree.query({ prefix: search, limit }, options);
      const found = items.map(({ path }) => ({ title: path, path: withQuery("/mqtt", { search: path }) }));
      return { found, total: found.length };
    },
  },
  {
    title: "Clients",
    path: "/clients",
    Icon: Cable,
    find: (...call) =>
      foundIn(api.clients.list.query(...call), ({ clientId, address }) => ({
        title: clientId ?? address,
        path: withQuery("/clients", { search: address }),
        detail: address,
      })),
  },
  {
    title: "Users",
    path: "/access?tab=users",
    Icon: User,
    needs: "administer",
    find: (...call) =>
      foundIn(api.users.list.query(...call), ({ name, role }) => ({
        title: name,
        path: withQuery("/access", { tab: "users", search: name }),
        detail: role,
      })),
  },
];

export const contains = (title: string, text: string): boolean =>
  title.toLowerCase().includes(text.toLowerCase());
