import { connections } from "./connections";
import { consuming } from "./consuming";
import { deadLetters } from "./dead-letters";
import { exchanges } from "./exchanges";
import { limits } from "./limits";
import { publishing } from "./publishing";
import { queues } from "./queues";
import { routing } from "./routing";

export const QUEUE_SCRIPTS = { ...queues, ...publishing, ...consuming, ...limits, ...deadLetters };
export const SCRIPTS = { ...connections, ...exchanges, ...routing, ...QUEUE_SCRIPTS };
