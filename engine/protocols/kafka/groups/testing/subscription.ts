import { writeSubscription } from "../classic/consumer-protocol";

export const subscriptionTo = (...topics) => writeSubscription(topics);
