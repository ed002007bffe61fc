import { expect, test } from "vitest";
import { Confirms, STORED } from "./confirms";

test("an answer never covers a publish that is pending, or one with another fate", () => {
  const sent = [];
  const confirms = new Confirms((...answer) => sent.push(answer));
  const [slow, quick] = [{ state: "pending" }, { state: "pending" }];
  for (const fate of [quick, quick, slow, quick, STORED, slow, slow]) confirms.add(fate);
  confirms.flush();
  expect(sent).toEqual([]);

  quick.state = "stored";
  confirms.flush();
  expect(sent.splice(0)).toEqual([[2, true, true]]);

  slow.state = "failed";
  confirms.flush();
  expect(sent).toEqual([
    [3, false, false],
    [5, true, true],
    [7, true, false],
  ]);
});
