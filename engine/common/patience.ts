/** Settles as `work` does, or resolves with undefined after `patienceMs`. The work goes on either way. */
export async function waitAtMost<Result>(
  patienceMs: number,
  work: Promise<Result>,
): Promise<Result | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), patienceMs).unref();
  });
  try {
    return await Promise.race([work, expiry]);
  } finally {
    clearTimeout(timer);
  }
}

/** Whether `work` resolves in time. */
export async function within(patienceMs: number, work: Promise<unknown>): Promise<boolean> {
  const done = work.then(() => true);
  return (await waitAtMost(patienceMs, done)) ?? false;
}
