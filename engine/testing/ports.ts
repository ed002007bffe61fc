import { createSocket } from "node:dgram";
import { once } from "node:events";
import { freePort as unusedPort } from "../cluster/etcd/local-etcd";
import { hasCode } from "../common/errors";

/**
 * A TCP port that no other test takes while this process lives, even when its server has yet to start or was
 * killed. The UDP port of the same number is its lock.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = await unusedPort();
    const lock = createSocket("udp4").bind(port, "127.0.0.1").unref();
    try {
      await once(lock, "listening");
      return port;
    } catch (error) {
      lock.close();
      if (!hasCode(error, "EADDRINUSE")) throw error;
    }
  }
}
