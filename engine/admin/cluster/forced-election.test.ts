import { expect, test } from "vitest";
import { CATALOG_GROUP } from "../../cluster/group-ids";
import { groupOn, nodesOf } from "../../cluster/testing/states";
import { checkKnowsTopics } from "./forced-election";

test("the catalog is forced only on a node that holds all of it", () => {
  const offline = groupOn([1, 2, 3], { isr: [1, 2] }, { leader: -1, isr: [] });
  const catalog = { ...offline, id: CATALOG_GROUP };
  const nodes = nodesOf("restarted", "wiped", "up");
  for (const node of [2, 3]) expect(() => checkKnowsTopics(catalog, nodes, node)).toThrow("braidmq detach");
  expect(() => checkKnowsTopics(catalog, nodes, 1)).not.toThrow();
  expect(() => checkKnowsTopics(offline, nodes, 3)).not.toThrow();
});
