/** A job's id says what it is to bring about. */
export const jobIds = {
  drain: (node: number): string => `drain-${node}`,
  remove: (node: number): string => `remove-${node}`,
  move: (groupId: number, target: readonly number[]): string => `move-${groupId}-to-${target.join("-")}`,
  rebalanceLeaders: "rebalance-leaders",
  spreadReplicas: "spread-replicas",
} as const;
