import { expect, test } from "vitest";
import { callingFlat, servingFlat } from "./flat-messages";

const headers = [{ key: "h", value: null }];

function acrossThreads(call) {
  const served = servingFlat(call);
  return callingFlat(async (...sent) => structuredClone(await served(...structuredClone(sent))));
}

test("a publish arrives with every field", async () => {
  const messages = [
    { key: "aw==", value: "dg==", encoding: "base64", headers, tag: "t", id: "i", timestamp: 0 },
    { value: null, encoding: "utf8" },
  ];
  const request = { name: "t", partition: 2, messages };
  const echo = acrossThreads(async (_method, value) => ({ value }));
  expect(await echo("publish", request, {})).toEqual({ value: request });
});

test("a page arrives with every field, and an error as it is", async () => {
  const place = { partition: 1, offset: 2 ** 40, timestamp: -1, valueBytes: 9 };
  const items = [
    { ...place, key: null, value: "", encoding: "utf8", headers: [], truncated: true },
    { ...place, key: "/w==", value: null, encoding: "base64", headers, truncated: false },
  ];
  for (const outcome of [{ value: { items, nextCursor: "c" } }, { error: { code: "FORBIDDEN" } }])
    expect(await acrossThreads(async () => outcome)("readMessages", {}, {})).toEqual(outcome);
});
