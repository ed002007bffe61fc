/** Aedes with its default store, which is memory. Takes a port and a host. */
import { createServer } from "node:net";
import { Aedes } from "aedes";

const [port, host] = process.argv.slice(2);
const broker = await Aedes.createBroker({ concurrency: 10_000 });
createServer({ noDelay: true }, broker.handle).listen(Number(port), host);
