import type { Scope } from "../harness/scope";

/** Until the scope closes. Throwing fails it. */
export function everyMillisecond(scope: Scope, work: () => void): void {
  const timer = setInterval(() => {
    try {
      work();
    } catch (error) {
      scope.fail(error);
    }
  }, 1);
  scope.defer(() => clearInterval(timer));
}

/** Calls `send` on schedule, whatever became of the earlier calls, with the time at which each fell due. */
export function atRate(scope: Scope, perSecond: number, send: (dueAt: number, index: number) => void): void {
  const startedAt = performance.now();
  const dueAt = (index: number): number => startedAt + (1000 * index) / perSecond;
  let sent = 0;
  everyMillisecond(scope, () => {
    for (const now = performance.now(); dueAt(sent) < now; sent++) send(dueAt(sent), sent);
  });
}
