import { z } from "zod";
import { job } from "../schemas/cluster";
import { count, dryRun, pageRequest, topicName, topicRef } from "../schemas/common";
import {
  maxValueBytes,
  message,
  messageFilter,
  messagePage,
  messageRef,
  newMessage,
  publishResult,
  replayPlan,
  tailOptions,
  tailPage,
} from "../schemas/messages";
import { messageTrace } from "../schemas/segments";
import { jobProcedure, restProcedure, router } from "../trpc";
import { exportMessages, importMessages } from "./files";

const MESSAGE = "/topics/{name}/partitions/{partition}/messages/{offset}";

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

  get: restProcedure("Messages", `GET ${MESSAGE}`, "Get one message")
    .calls("getMessage")
    .input(messageRef.extend({ maxValueBytes }))
    .output(message)
    .query(({ ctx, input }) => ctx.admin.getMessage(input)),

  trace: restProcedure("Messages", `GET ${MESSAGE}/trace`, "Find where a message lies, and who has passed it")
    .calls("traceMessage")
    .input(messageRef)
    .output(messageTrace)
    .query(({ ctx, input }) => ctx.admin.traceMessage(input)),

  replay: jobProcedure(
    "Messages",
    "POST /topics/{name}/replay",
    "Copy the messages that match to the end of a topic",
    "They keep their keys, values and headers, and get the present time.",
  )
    .calls("replayMessages")
    .input(
      topicRef
        .extend({
          ...messageFilter,
          target: topicName.optional().describe("The topic that gets the copies; this one if absent"),
          limit: z.int().min(1).optional().describe("Only the oldest so many"),
          dryRun,
        })
        .meta({ examples: [{ tag: "failed", target: "orders", dryRun: true }] }),
    )
    .output(replayPlan)
    .mutation(({ ctx, input }) => ctx.admin.replayMessages(input)),

  cancelReplay: restProcedure(
    "Messages",
    "POST /jobs/{id}/cancel",
    "Stop a replay",
    "What it has copied stays.",
  )
    .calls("cancelReplay")
    .input(z.strictObject({ id: z.string() }))
    .output(job)
    .mutation(({ ctx, input }) => ctx.admin.cancelReplay(input)),

  export: exportMessages,
  import: importMessages,

  tail: restProcedure("Messages", "GET /topics/{name}/tail", "Get the newest messages since the call before")
    .calls("tailMessages")
    .input(topicRef.extend(tailOptions))
    .output(tailPage)
    .query(({ ctx, input }) => ctx.admin.tailMessages(input)),
});
