/** Every address that holds a topic's name is built here, since a name may contain any character. */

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

export function topicPath(name: string, view: QueryValues = {}): string {
  // Next takes a path that ends in ".rsc" for a request of its own.
  return withQuery(`/topics/${encodeURIComponent(name).replace(/\.rsc$/, "%2Ersc")}`, view);
}

export function topicApiPath(
  name: string,
  call: "messages" | "export" | "import",
  query: QueryValues = {},
): string {
  return withQuery(`/api/v1${topicPath(name)}/${call}`, query);
}

/** A name typed into the address bar may hold a bare `%`. */
function decodeName(pathSegment: string): string {
  try {
    return decodeURIComponent(pathSegment);
  } catch {
    return pathSegment;
  }
}

export function topicOfPath(pathname: string): string | undefined {
  const segment = /^\/topics\/([^/]+)$/.exec(pathname)?.[1];
  return segment && decodeName(segment);
}
