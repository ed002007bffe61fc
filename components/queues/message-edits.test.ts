import { expect, test } from "vitest";
import { editsBetween, queueDraftOf } from "./message-edits";

test("only changed headers are sent, and a long number keeps its digits", () => {
  const before = queueDraftOf({ value: "v", encoding: "utf8", headers: { same: 1, old: 2 }, properties: {} });
  const typed = { same: "1", tries: "7", order: "9007199254740993" };
  const headers = Object.entries(typed).map(([name, value]) => ({ name, value }));
  expect(editsBetween(before, { ...before, headers })).toEqual({
    headers: { tries: 7, order: "9007199254740993" },
    removeHeaders: ["old"],
  });
});
