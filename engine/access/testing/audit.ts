import { vi } from "vitest";

/** Resolves with the newest entry of the audit log, as a crash at the next call of `owner[method]` would leave it. */
export function auditedBefore({ access }, owner, method) {
  return new Promise((resolve) => {
    vi.spyOn(owner, method).mockImplementationOnce(async (...call) => {
      resolve((await access.audit.search({ limit: 1 })).items);
      return owner[method](...call);
    });
  });
}
