/** Whether `waiting`, which must not reject, resolves in time. */
export function within(timeoutMs: number, waiting: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, timeoutMs, false).unref();
    void waiting.then(() => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}
