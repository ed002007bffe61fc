/** Every address that holds a topic's or group's name is built here, since a name may contain any character. */

export type QueryValues = Readonly<Record<string, string | number | undefined>>;

/** An undefined value removes its parameter. */
export function withQuery(path: string, values: QueryValues, current = ""): string {
  const query = new URLSearchParams(current);
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined) query.delete(name);
    else query.set(name, String(value));
  }
  return query.size > 0 ? `${path}?${query}` : path;
}

/** Next takes a path that ends in ".rsc" for a request of its own. */
export const encodeName = (name: string): string => encodeURIComponent(name).replace(/\.rsc$/, "%2Ersc");

export function topicPath(name: string, view: QueryValues = {}): string {
  return withQuery(`/topics/${encodeName(name)}`, view);
}

export const groupPath = (id: string): string => `/consumers/${encodeName(id)}`;

export const SESSIONS_PATH = "/mqtt?tab=sessions";
export const sessionPath = (clientId: string): string => `/mqtt/sessions/${encodeName(clientId)}`;

/** No URL can hold the names "." and "..", so the id stands for them. */
export function amqpPath(
  kind: "queue" | "exchange",
  to: { name: string; vhost: string; id?: string },
  view: QueryValues = {},
): string {
  const name = /^\.\.?$/.test(to.name) ? (to.id ?? to.name) : to.name;
  return withQuery(`/${kind}s/${encodeName(name)}`, {
    vhost: to.vhost === "/" ? undefined : to.vhost,
    ...view,
  });
}

export function topicApiPath(
  name: string,
  call: "messages" | "value" | "export" | "import",
  query: QueryValues = {},
): string {
  return withQuery(`/api/v1${topicPath(name)}/${call}`, query);
}

/** For the pages of one thing, whose last part is its name. */
const nameReader =
  (page: RegExp) =>
  (pathname: string): string | undefined => {
    const segment = page.exec(pathname)?.[1];
    try {
      return segment && decodeURIComponent(segment);
    } catch {
      // A name typed into the address bar may hold a bare `%`.
      return segment;
    }
  };

export const topicOfPath = nameReader(/^\/topics\/([^/]+)$/);
export const groupOfPath = nameReader(/^\/consumers\/([^/]+)$/);
export const sessionOfPath = nameReader(/^\/mqtt\/sessions\/([^/]+)$/);
export const amqpNameOfPath = nameReader(/^\/(?:queues|exchanges)\/([^/]+)$/);
