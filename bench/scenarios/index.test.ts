import { expect, test } from "vitest";
import { planCells } from "../harness/plan";
import { SCENARIOS } from ".";

const ids = (selection) => planCells(SCENARIOS, { scenarios: [], ...selection }).map(({ id }) => id);

test.each(SCENARIOS)(
  "each target of $name judges a cell, against one that ran before",
  ({ name, targets }) => {
    const all = ids({});
    const own = all.filter(({ scenario, subject }) => scenario === name && subject === "braidmq");
    expect(new Set(own.map(({ workload }) => workload)).size).toBe(own.length);
    for (const { workload, anyOf } of targets) {
      const judged = own.filter((id) => workload.test(id.workload));
      expect(judged).not.toEqual([]);
      for (const id of judged) {
        for (const { times } of anyOf.filter((check) => check.times)) {
          expect(all.slice(0, all.indexOf(id))).toContainEqual({ ...id, ...times });
        }
      }
    }
  },
);

test("cells are selected by scenario, subject and workload", () => {
  expect(ids({ scenarios: ["produce"], only: ["kafka"], filter: /synced 1x50B p1$/ })).toEqual([
    { scenario: "produce", workload: "synced 1x50B p1", subject: "kafka" },
  ]);
  expect(() => ids({ scenarios: ["prodcue"] })).toThrow('There is no scenario "prodcue". Choose from: disk');
  expect(() => ids({ only: ["kafak"] })).toThrow('There is no subject "kafak"');
  expect(() => ids({ filter: /^no such workload$/ })).toThrow("No cell matches");
});
