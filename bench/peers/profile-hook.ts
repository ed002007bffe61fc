/**
 * Loaded into BraidMQ ahead of its own code. In the engine's thread it listens on a Unix socket: a connection
 * starts a CPU profile, and its half-close is answered with the profile.
 */
import { Session } from "node:inspector/promises";
import { createServer } from "node:net";
import { threadId } from "node:worker_threads";

/** The engine's is the first worker that a node starts. */
const ENGINE_THREAD_ID = 1;

if (threadId === ENGINE_THREAD_ID) {
  const session = new Session();
  session.connect();
  createServer({ allowHalfOpen: true }, async (socket) => {
    socket.on("error", () => socket.destroy());
    socket.resume().on("end", async () => {
      socket.end(JSON.stringify((await session.post("Profiler.stop")).profile));
    });
    await session.post("Profiler.enable");
    await session.post("Profiler.start");
    socket.write(" ");
  })
    .listen(`\0braidmq-profile-${process.pid}`)
    .unref();
}
