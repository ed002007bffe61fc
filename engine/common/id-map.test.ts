import { expect, test } from "vitest";
import { IdMap } from "./id-map";

test("ids keep their values across pages, also past 32 bits, until they are deleted", () => {
  const map = new IdMap();
  const ids = [0, 127, 128, 2 ** 40 + 1];
  for (const id of ids) map.set(id, { id });
  for (const id of [0, 128, 999]) map.delete(id);
  expect([...map.keys()]).toEqual([127, 2 ** 40 + 1]);
  expect(ids.map((id) => map.get(id)?.id)).toEqual([undefined, 127, undefined, 2 ** 40 + 1]);
});
