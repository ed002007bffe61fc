/** The connections of all nodes as one list. Each node sends only its part of the page. */

import type { Claim } from "../access/types";
import { formatAddress } from "../common/address";
import { BrokerError } from "../common/errors";
import { sumOf } from "../common/lists";
import { Pacer } from "../common/pacer";
import type { OpenConnection } from "../protocols/socket/types";
import type { Broker } from "../types";
import type { ClientAdmin, ClientListRequest, ClientView } from "./client-types";
import { Sight } from "./gate/sight";
import type { Served } from "./gate/types";
import { liveNodesOf, NodeMethod } from "./live-nodes";
import { numbersIn } from "./paging";
import { Top } from "./top";
import type { Protocol } from "./types";

const MAX_TEXT_LENGTH = 256;

/** A connection's place in the list, which is also the cursor. The rate is 0 unless it decides the order. */
type Place = readonly [bytesPerSecond: number, node: number, serial: number];

interface Question extends Pick<ClientListRequest, "search" | "protocol" | "sort" | "limit"> {
  readonly after: Place | undefined;
  readonly claim: Claim | undefined;
}

interface Answer {
  readonly total: number;
  /** One more than the limit, if there are that many. */
  readonly rows: { place: Place; view: ClientView }[];
}

const byPlace = ({ place: a }: { place: Place }, { place: b }: { place: Place }): number =>
  b[0] - a[0] || a[1] - b[1] || a[2] - b[2];

export function createClientAdmin(
  broker: Broker,
  connections: () => readonly OpenConnection[],
): Served<ClientAdmin> {
  const list = new NodeMethod(broker, "clients.list", (question: Question) =>
    answer(broker.nodeId, connections(), question, Sight.of(broker.access, question.claim)),
  );
  const disconnect = new NodeMethod(
    broker,
    "clients.disconnect",
    (request: { id: string; dryRun: boolean; claim: Claim | undefined }) => {
      const connection = connections().find(({ serial }) => idOf(broker.nodeId, serial) === request.id);
      const sight = Sight.of(broker.access, request.claim);
      if (!connection || !sight.hasClientOf(connection.identity?.claim.user)) return undefined;
      sight.requireMayEndClientOf(connection.identity?.claim.user);
      if (!request.dryRun) connection.dismiss();
      return viewOf(broker.nodeId, connection);
    },
  );
  return {
    async disconnectClient({ id, dryRun = false }, identity) {
      const { claim } = new Sight(identity);
      const node = liveNodesOf(broker).find((each) => id.startsWith(`${each}-`));
      const client = node === undefined ? undefined : await disconnect.ask(node, { id, dryRun, claim });
      if (!client)
        throw new BrokerError("CLIENT_NOT_FOUND", `There is no open connection ${JSON.stringify(id)}`);
      return { client, dryRun };
    },

    async listClients({ search, protocol, sort, limit, cursor, node }, identity) {
      if (node !== undefined && !broker.cluster.nodes.has(node))
        throw new BrokerError("NODE_NOT_FOUND", `There is no node ${node}`);
      const question = {
        search,
        protocol,
        sort,
        limit,
        after: numbersIn<Place>(cursor, 3),
        claim: new Sight(identity).claim,
      };
      const asked = liveNodesOf(broker).filter((id) => id === (node ?? id));
      const answers = await list.askEach(asked.map((id) => [id, question]));
      const rows = [...answers.values()].flatMap((each) => each.rows).sort(byPlace);
      return {
        items: rows.slice(0, limit).map(({ view }) => view),
        nextCursor: rows.length > limit ? (rows[limit - 1]?.place.join("-") ?? null) : null,
        total: sumOf(answers.values(), ({ total }) => total),
        silentNodes: asked.filter((id) => !answers.has(id)),
      };
    },
  };
}

async function answer(
  node: number,
  connections: readonly OpenConnection[],
  question: Question,
  sight: Sight,
): Promise<Answer> {
  const { protocol, sort, limit, after } = question;
  const search = question.search?.toLowerCase();
  const pacer = new Pacer();
  const first = new Top<{ place: Place; connection: OpenConnection }>(limit + 1, byPlace);
  let total = 0;
  for (const connection of connections) {
    if (pacer.due) await pacer.rest();
    if (!sight.hasClientOf(connection.identity?.claim.user)) continue;
    if (protocol && protocolOf(connection) !== protocol) continue;
    if (search && !matches(viewOf(node, connection), search)) continue;
    total++;
    const { bytesIn, bytesOut } = connection.traffic.rates;
    const place: Place = [sort === "rate" ? Math.ceil(bytesIn + bytesOut) : 0, node, connection.serial];
    if (!after || byPlace({ place }, { place: after }) > 0) first.add({ place, connection });
  }
  return {
    total,
    rows: first.items().map(({ place, connection }) => ({ place, view: viewOf(node, connection) })),
  };
}

function matches({ clientId, user, softwareName, address }: ClientView, search: string): boolean {
  return [clientId, user, softwareName, address].some((text) => text?.toLowerCase().includes(search));
}

const idOf = (node: number, serial: number): string => `${node}-${serial}`;
const protocolOf = ({ protocol }: OpenConnection): Protocol => protocol.toLowerCase() as Protocol;

export function viewOf(node: number, connection: OpenConnection): ClientView {
  const { serial, openedAt, localPort, client, traffic } = connection;
  const { host, port } = client.address;
  const { requests, bytesIn, bytesOut, rates } = traffic;
  const shown = (text: string): string | null => text.slice(0, MAX_TEXT_LENGTH) || null;
  return {
    id: idOf(node, serial),
    node,
    protocol: protocolOf(connection),
    port: localPort,
    address: formatAddress(host, port),
    user: connection.identity?.claim.user ?? null,
    clientId: shown(client.id),
    softwareName: shown(client.softwareName),
    softwareVersion: shown(client.softwareVersion),
    connectedAt: openedAt,
    rates,
    totals: { requests, bytesIn, bytesOut },
  };
}
