import { expect, test, vi } from "vitest";
import { BrokerError } from "../../engine/common/errors";
import { silentLogger } from "../../engine/common/logger";
import { openTestCluster } from "../../engine/testing/cluster";
import { PROTOCOLS } from "../../engine/topics/types";
import { Admission } from "./admission";

test("until its cluster has stored the admin, a node is not ready and admits nobody", async () => {
  const [broker] = (await openTestCluster()).brokers;
  const { access } = broker;
  const admitted = () => PROTOCOLS.filter((protocol) => access.admitsAnonymous(protocol));
  const putUsers = vi
    .spyOn(access.editor, "putUsers")
    .mockRejectedValue(new BrokerError("NOT_ENOUGH_REPLICAS", "Later"));
  const admission = new Admission(broker, { anonymous: ["http"], exposed: [] }, "a password");
  void admission.makeAdmin(silentLogger, () => {});
  await vi.waitFor(() => expect(putUsers.mock.calls.length).toBeGreaterThan(1), 20_000);
  expect([admitted(), admission.unreadyReasons.length]).toEqual([[], 1]);

  putUsers.mockRestore();
  await vi.waitFor(() => expect(admission.unreadyReasons).toEqual([]), 20_000);
  expect([admitted(), access.store.users.get("admin").role]).toEqual([["http"], "admin"]);
});
