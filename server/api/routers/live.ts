/** A tab's one stream. A browser allows six connections to an origin, so all that is live shares this. */
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { Admin, Overview, TailPage, TrafficPoint } from "../../../engine/admin/types";
import { BrokerError } from "../../../engine/common/errors";
import { type ErrorBody, errorBody, toTrpcError } from "../errors";
import { topicName } from "../schemas/common";
import { tailOptions } from "../schemas/messages";
import { procedure } from "../trpc";

/** The engine closes its traffic point on the second. Asking a little later sees each point once. */
const AFTER_SECOND_MS = 100;

const liveRequest = z
  .strictObject({ topic: topicName.optional(), tail: z.strictObject(tailOptions).optional() })
  .refine(({ topic, tail }) => !tail || topic, { path: ["topic"], error: "required with `tail`" })
  .prefault({});

export interface LiveTopic {
  name: string;
  traffic: TrafficPoint | null;
  tail: TailPage | null;
  /** Why a part is missing, such as the topic's deletion. The stream goes on. */
  error: ErrorBody | null;
}

export interface LiveEvent {
  overview: Overview;
  topic: LiveTopic | null;
}

type TailOptions = z.output<typeof liveRequest>["tail"];

async function readTopic(
  admin: Pick<Admin, "topicTraffic" | "tailMessages">,
  name: string,
  tail: TailOptions,
): Promise<LiveTopic> {
  const topic: LiveTopic = { name, traffic: null, tail: null, error: null };
  try {
    topic.traffic = await admin.topicTraffic({ name });
    if (tail) topic.tail = await admin.tailMessages({ name, ...tail });
  } catch (error) {
    topic.error = errorBody(toTrpcError(error));
  }
  return topic;
}

export const live = procedure
  .calls("overview", "topicTraffic", "tailMessages")
  .input(liveRequest)
  .subscription(async function* ({ ctx, input, signal }) {
    let { tail } = input;
    while (!signal?.aborted) {
      // An error, unlike a normal end, makes the client reconnect.
      if (ctx.draining.aborted)
        throw toTrpcError(new BrokerError("SHUTTING_DOWN", "The node is shutting down"));
      const [overview, topic] = await Promise.all([
        ctx.admin.overview(),
        input.topic ? readTopic(ctx.admin, input.topic, tail) : null,
      ]);
      // The tail outlasts a failover. After any other error it starts again at the end.
      if (tail && topic?.error?.code !== "LEADER_NOT_READY") tail = { ...tail, cursor: topic?.tail?.cursor };
      yield { overview, topic } satisfies LiveEvent;
      const waitMs = 1000 - ((Date.now() - AFTER_SECOND_MS) % 1000);
      // Shutdown ends the wait early.
      await sleep(waitMs, undefined, { signal: ctx.draining }).catch(() => {});
    }
  });
