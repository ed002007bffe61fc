// Writes to whoever connects, as fast as they read.
import { randomBytes } from "node:crypto";
import { createServer } from "node:net";

const [port, host] = process.argv.slice(2);
const block = randomBytes(2 ** 20);

createServer((socket) => {
  const write = (error) => error || socket.write(block, write);
  socket.on("error", () => socket.destroy());
  write();
}).listen(Number(port), host);
