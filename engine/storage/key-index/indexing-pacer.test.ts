import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { Backlog } from "../files/backlog";
import { IndexingPacer } from "./indexing-pacer";

vi.mock("node:timers/promises", { spy: true });

test("it naps beside a producer, however light, unless someone waits for the work", async () => {
  const backlog = new Backlog();
  const pacer = new IndexingPacer(backlog, new AbortController().signal);
  vi.spyOn(performance, "now").mockReturnValue(1000);
  await pacer.rest();
  expect(sleep).not.toHaveBeenCalled();
  backlog.producedBatches++;
  await pacer.rest();
  expect(sleep).toHaveBeenCalledOnce();
  pacer.hurried = true;
  await pacer.rest();
  expect(sleep).toHaveBeenCalledOnce();
});
