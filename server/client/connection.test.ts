import { expect, test } from "vitest";
import { createClient } from ".";
import { connectionOf } from "./connection";

async function sentBy(options, environment = {}) {
  let authorization: string | null = null;
  const fetch = async (_url, { headers }) => {
    authorization = headers.get("authorization");
    return Response.json({});
  };
  const connection = connectionOf({ ...options, fetch }, environment);
  await connection.fetch(connection.url);
  return [connection.url, authorization];
}

test("options beat the environment, and a login in the address leaves it", async () => {
  const environment = { BRAIDMQ_URL: "https://a.test/api/v1/", BRAIDMQ_TOKEN: "t\n" };
  expect(await sentBy({})).toEqual(["http://127.0.0.1:3000/api/trpc", null]);
  expect(await sentBy({}, environment)).toEqual(["https://a.test/api/trpc", "Bearer t"]);
  expect(await sentBy({ url: "http://u:p%40@b.test" }, environment)).toEqual([
    "http://b.test/api/trpc",
    `Basic ${btoa("u:p@")}`,
  ]);
});

test.each([
  [{ url: "u:secret@localhost:3000" }, /a URL such as .*"\*\*\*@localhost:3000"/],
  [{ url: "http://u:se/cret@a.test" }, /^[^@]*"http:\/\/\*\*\*@a.test".*%2F/],
  [{ url: "http://u:12#34@a.test" }, /^[^@]*"http:\/\/\*\*\*@a.test".*%2F/],
  [{ url: "http://u:100%@a.test" }, /^[^@]*"http:\/\/\*\*\*@a.test".*%2F/],
  [{ user: "u" }, /both a user and a password/],
  [{ user: "u", password: "secret", token: "t" }, /not both/],
  [{ token: "se\ncret" }, /^The token holds a character that no token has$/],
])("%j is refused", (options, reason) => {
  expect(() => createClient(options)).toThrow(reason);
});

test("a page from a proxy or another program is named as such", async () => {
  for (const status of [200, 502]) {
    const client = createClient({
      url: "http://a.test",
      fetch: async () => new Response("<html>", { status }),
    });
    await expect(client.topics.list.query()).rejects.toThrow(
      `http://a.test gave status ${status}, in an answer`,
    );
  }
});
