import { nodeForFile } from "../api/fixtures";

/** One node for the test file, with calls for its topics. */
export function sharedNode() {
  const node = nodeForFile();
  let topicCount = 0;

  const url = (name, call) => `${node().httpUrl}/api/v1/topics/${encodeURIComponent(name)}/${call}`;
  const api = (method, name, call, body?) =>
    node().api(method, `/topics/${encodeURIComponent(name)}${call}`, body);

  return {
    url,
    api,
    node,
    async createTopic(fields = {}) {
      return (
        await node().api("POST", "/topics", { name: `topic-${++topicCount}`, retentionMs: -1, ...fields })
      ).name;
    },
    download: (name, query = "") => fetch(url(name, `export?${query}`)),
    async upload(name, query, body, headers = {}) {
      const response = await fetch(url(name, `import?${query}`), { method: "POST", body, headers });
      return { status: response.status, body: await response.json() };
    },
    async messages(name) {
      const items = [];
      for (let cursor = ""; ; ) {
        const page = await api("GET", name, `/messages?limit=1000${cursor}`);
        items.push(...page.items);
        if (page.nextCursor === null) return items;
        cursor = `&cursor=${page.nextCursor}`;
      }
    },
  };
}

export const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
export const parseJsonLines = (text) =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
