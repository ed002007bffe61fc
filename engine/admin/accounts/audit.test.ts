import { expect, test, vi } from "vitest";
import { auditedBefore } from "../../access/testing/audit";
import { Metrics } from "../../metrics/metrics";
import { openTestBroker } from "../../testing/broker";
import { adminOf, asUser } from "../testing/admins";
import { auditAttempts } from "./audit";

test("a change is in the audit log before it is made, and only once afterwards", async () => {
  const broker = await openTestBroker();
  const { access } = broker;
  await access.editor.putUsers([{ name: "root", role: "admin", password: "password" }]);
  const root = asUser(adminOf(broker, new Metrics(), { auditor: auditAttempts(access) }), "root");
  const audited = auditedBefore(broker, access.editor, "putUsers");
  await root.createUser({ name: "mallory", password: "hunter2" });
  const entry = { user: "root", action: "createUser", target: "mallory", details: { password: "(hidden)" } };
  expect(await audited).toMatchObject([{ ...entry, outcome: "unknown" }]);
  expect((await root.listAudit({ limit: 9 })).items).toMatchObject([{ ...entry, outcome: "done" }]);
});

test("a right that goes while the audit entry is being stored stops the change", async () => {
  const broker = await openTestBroker();
  const { access } = broker;
  await access.editor.putUsers(
    ["root", "otto"].map((name) => ({ name, role: "admin", password: "password" })),
  );
  const otto = asUser(adminOf(broker, new Metrics(), { auditor: auditAttempts(access) }), "otto");
  vi.spyOn(access.audit, "intend").mockImplementationOnce(async (...call) => {
    await access.editor.deleteUser("otto");
    return access.audit.intend(...call);
  });
  await expect(otto.createUser({ name: "heir", role: "admin", password: "password" })).rejects.toMatchObject({
    code: "FORBIDDEN",
  });
  expect(access.store.users.has("heir")).toBe(false);
  expect((await access.audit.search({ limit: 9 })).items).toMatchObject([
    { user: "otto", outcome: "refused" },
  ]);
});
