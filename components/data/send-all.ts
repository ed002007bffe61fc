import type { ApiCall } from "./api-call";
import { describeError, type RequestError } from "./errors";

/** A browser has six connections to a host, and the live stream and the polls need theirs. */
const AT_ONCE = 3;

export type Answer<Outcome> =
  | { readonly outcome: Outcome; readonly refusal?: undefined }
  | { readonly outcome?: undefined; readonly refusal: string };

/** Gives each call's answer, in order. One that fails stops no other. */
export async function sendAll<Outcome>(
  calls: readonly ApiCall<Outcome>[],
  extra: { dryRun?: true },
  onAnswer?: () => void,
): Promise<Answer<Outcome>[]> {
  const answers: Answer<Outcome>[] = [];
  const waiting = calls.entries();
  async function work(): Promise<void> {
    for (const [index, call] of waiting) {
      answers[index] = await call.send({ ...call.input, ...extra }).then(
        (outcome) => ({ outcome }),
        (error: RequestError) => ({ refusal: describeError(error) }),
      );
      onAnswer?.();
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return answers;
}
