import { z } from "zod";
import { count, pageRequest, topicRef } from "../schemas/common";
import {
  maxValueBytes,
  messageFilter,
  messagePage,
  newMessage,
  publishResult,
  tailOptions,
  tailPage,
} from "../schemas/messages";
import { restProcedure, router } from "../trpc";

export const messagesRouter = router({
  publish: restProcedure(
    "Messages",
    "POST /topics/{name}/messages",
    "Publish one atomic batch",
    "400 if its keys belong to several partitions and it names none.",
  )
    .calls("publish")
    .input(
      topicRef
        .extend({ partition: count.optional(), messages: z.array(newMessage).min(1) })
        .meta({ examples: [{ messages: [{ key: "order-1", value: "hello", tag: "paid" }] }] }),
    )
    .output(publishResult)
    .mutation(({ ctx, input }) => ctx.admin.publish(input)),

  read: restProcedure(
    "Messages",
    "GET /topics/{name}/messages",
    "Read and search messages",
    "A scan does bounded work per call, so a page can be short or empty. Go on until `nextCursor` is null.",
  )
    .calls("readMessages")
    .input(
      topicRef.extend({
        ...messageFilter,
        ...pageRequest,
        order: z.enum(["oldest", "newest"]).optional().describe("Which come first; `oldest` if absent"),
        maxValueBytes,
      }),
    )
    .output(messagePage)
    .query(({ ctx, input }) => ctx.admin.readMessages(input)),

  tail: restProcedure("Messages", "GET /topics/{name}/tail", "Get the newest messages since the call before")
    .calls("tailMessages")
    .input(topicRef.extend(tailOptions))
    .output(tailPage)
    .query(({ ctx, input }) => ctx.admin.tailMessages(input)),
});
