import { Output } from "../../../socket/output";

/** The metadata of a classic consumer. */
export function subscriptionTo(...topics) {
  const output = new Output();
  output.int16(0);
  output.int32(topics.length);
  for (const topic of topics) {
    output.int16(topic.length);
    output.utf8(topic, topic.length);
  }
  output.int32(-1);
  return Buffer.concat(output.chunks());
}
