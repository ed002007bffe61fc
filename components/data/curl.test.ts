import { exec } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { openApiDocument } from "../../server/api/openapi";
import { REST_ROUTES } from "../../server/api/rest";
import { curlLine, routesOf } from "./curl";

const echo = createServer(async (request, response) => {
  const { method, url, headers } = request;
  response.end(JSON.stringify({ method, url, login: headers.authorization, body: await text(request) }));
}).listen(0, "127.0.0.1");
await once(echo, "listening");
afterAll(() => echo.close());
const target = { origin: `http://127.0.0.1:${echo.address().port}`, tls: false, needsLogin: false };

/** On the shell's input, as a pasted line is. */
const paste = (line, env = {}) =>
  new Promise((resolve, reject) => {
    const done = (error, printed) => (error ? reject(error) : resolve(JSON.parse(printed)));
    exec("sh", { env: { PATH: process.env.PATH, ...env } }, done).stdin.end(line);
  });

test("the OpenAPI document gives the route of every procedure that has one", () => {
  expect(routesOf(openApiDocument())).toMatchObject(
    Object.fromEntries(
      REST_ROUTES.map(({ procedurePath, method, path }) => [
        procedurePath,
        `${method} ${path.replace("/api/v1", "")}`,
      ]),
    ),
  );
});

test("any name and value arrive unchanged, in the path, the query and the body", async () => {
  const unit = fc.constantFrom(..."a0 '\"\\$`()*?~#&;|<>{}[]!=%/@+\n\0é😀");
  for (const word of fc.sample(fc.string({ unit, minLength: 8 }), { seed: 1, numRuns: 10 })) {
    const input = { name: word, note: word, list: [word], absent: undefined };
    const sent = await paste(curlLine({ route: "DELETE /topics/{name}", input }, target));
    const url = new URL(sent.url, target.origin);
    expect(url.pathname.split("/").map(decodeURIComponent)).toEqual(["", "api", "v1", "topics", word]);
    expect([sent.method, [...url.searchParams]]).toEqual(["DELETE", [["note", word]]]);
    expect(JSON.parse(sent.body)).toEqual({ list: [word] });
  }
});

test("a body may be longer than an argument", async () => {
  const input = { value: "é'".repeat(100_000) };
  expect(JSON.parse((await paste(curlLine({ route: "POST /x", input }, target))).body)).toEqual(input);
});

test("secrets come from the shell, which stops if one is not set", async () => {
  const input = { current: "typed", password: "typed" };
  const line = curlLine({ route: "PUT /account/password", input }, { ...target, needsLogin: true });
  expect(line).not.toContain("typed");
  const env = { BRAIDMQ_TOKEN: "t", CURRENT_PASSWORD: "it's old", NEW_PASSWORD: "$new *" };
  expect(await paste(line, env)).toMatchObject({
    login: "Bearer t",
    body: `{"current":"it's old","password":"$new *"}`,
  });
  await expect(paste(line, { ...env, NEW_PASSWORD: "" })).rejects.toThrow("NEW_PASSWORD");
});
