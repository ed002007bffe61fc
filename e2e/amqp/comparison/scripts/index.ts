import { connections } from "./connections";
import { consuming } from "./consuming";
import { deadLetters } from "./dead-letters";
import { exchanges } from "./exchanges";
import { limits } from "./limits";
import { pipelining } from "./pipelining";
import { publishing } from "./publishing";
import { queueTypes } from "./queue-types";
import { queues } from "./queues";
import { routing } from "./routing";
import { virtualHosts } from "./virtual-hosts";

export const QUEUE_SCRIPTS = {
  ...queues,
  ...publishing,
  ...consuming,
  ...limits,
  ...queueTypes,
  ...deadLetters,
  ...pipelining,
};
export const SCRIPTS = { ...connections, ...virtualHosts, ...exchanges, ...routing, ...QUEUE_SCRIPTS };
