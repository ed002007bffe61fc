import { expect, test } from "vitest";
import { returnUrlOf } from "./session";

const ORIGIN = "https://broker.test";

test("a login returns to the page that was asked for", () => {
  expect(returnUrlOf("/topics/a%2Fb?tab=storage", ORIGIN)).toBe(`${ORIGIN}/topics/a%2Fb?tab=storage`);
  expect(returnUrlOf("/.//other.test", ORIGIN)).toBe(`${ORIGIN}//other.test`);
});

test.each([
  "https://other.test",
  "//other.test",
  "/\\other.test",
  "/\t/other.test",
  "http://broker.test/",
  "javascript:alert(1)",
  "blob:https://broker.test/1",
  "http://",
  "/login",
])("it does not go on to %j", (next) => expect(returnUrlOf(next, ORIGIN)).toBe("/"));
