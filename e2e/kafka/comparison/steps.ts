export const configsOf = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));
export const inPartition = (name, partition = {}) => ({ topics: [{ name, partitions: [partition] }] });
export const firstPartition = ({ topics }) => topics[0].partitions[0];

export async function whenLed({ until }, name, partitionCount) {
  const partitions = Array.from({ length: partitionCount }, (_, index) => ({ index, timestamp: -1 }));
  await until("ListOffsets", { topics: [{ name, partitions }] }, ({ topics }) =>
    topics[0].partitions.every(({ errorCode }) => errorCode === 0),
  );
}

export async function makeTopic(broker, name, partitionCount = 1, configs = {}) {
  await broker.call("CreateTopics", {
    topics: [{ name, partitionCount, configs: configsOf(configs) }],
    timeoutMs: 30_000,
  });
  await whenLed(broker, name, partitionCount);
}
