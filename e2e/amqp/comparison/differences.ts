/** Every intended difference: the words that docs/amqp.md has for it, and by step BraidMQ's outcome and RabbitMQ's. */
const DROPPED = "SocketClosed";
const notAllowed = (text) => [`ConnectionClose 530 (10.31) NOT_ALLOWED - negotiated ${text}`, DROPPED];
const invalidArgument = (name, queue, reason) => [
  `ChannelClose 406 (50.10) PRECONDITION_FAILED - invalid arg '${name}' for queue '${queue}' in vhost '/': "${reason}"`,
  `QueueDeclareOk queue="${queue}" messageCount=0 consumerCount=0`,
];

export const DIFFERENCES = [
  {
    documentedAs: "where RabbitMQ drops the socket",
    script: "logins and virtual hosts",
    steps: {
      "an unknown mechanism": [
        "ConnectionClose 503 (0.0) COMMAND_INVALID - unknown authentication mechanism 'NONE'",
        DROPPED,
      ],
      "a frame size below the least": notAllowed(
        "frame_max = 100 is lower than the minimum allowed value (4096)",
      ),
      "a frame size above the offer": notAllowed(
        "frame_max = 16777216 is higher than the maximum allowed value (131072)",
      ),
      "no limit on the frame size": notAllowed(
        "frame_max = 0 (no limit) is higher than the maximum allowed value (131072)",
      ),
      "more channels than offered": notAllowed(
        "channel_max = 60000 is higher than the maximum allowed value (2047)",
      ),
    },
  },
  {
    documentedAs: "is answered with the header of 0-9-1",
    script: "another protocol",
    steps: { '"GET / HT"': ["414d515000000901", "414d515003010000"] },
  },
  {
    documentedAs: "or an unknown method",
    script: "frames out of place",
    steps: {
      "an unknown method": [
        "ConnectionClose 501 (60.999) FRAME_ERROR - unknown method 999 of class 60",
        DROPPED,
      ],
    },
  },
  {
    documentedAs: "The texts of 501 for a malformed method differ",
    script: "frames out of place",
    steps: {
      "a method cut short": [
        "ConnectionClose 501 (60.10) FRAME_ERROR - a field runs past the end of what holds it",
        "ConnectionClose 501 (60.10) FRAME_ERROR - cannot decode <<>>",
      ],
    },
  },
  {
    documentedAs: "Is refused at its content header",
    script: "a message above the size limit",
    steps: {
      "a header that announces 1 TB": [
        "ChannelClose 406 (60.40) PRECONDITION_FAILED - message size 1000000000000 is larger than configured max size 16777216",
        "ConnectionClose 505 (60.40) UNEXPECTED_FRAME - expected content body, got non content body frame instead",
      ],
    },
  },
  {
    documentedAs: "`x-delivery-limit` that is no integer",
    script: "bad arguments",
    steps: {
      'QueueDeclare queue="q14" durable arguments={"x-queue-type":"quorum","x-delivery-limit":"few"}':
        invalidArgument("x-delivery-limit", "q14", "expected integer, got longstr"),
    },
  },
  {
    documentedAs: "No AMQP 1.0 or streams",
    script: "arguments that belong to one type of queue",
    steps: {
      'QueueDeclare queue="q7" durable arguments={"x-queue-type":"stream"}': invalidArgument(
        "x-queue-type",
        "q7",
        "unsupported queue type 'stream'",
      ),
    },
  },
];

export const expectedOf = (name) =>
  DIFFERENCES.filter(({ script }) => script === name)
    .flatMap(({ steps }) => Object.entries(steps))
    .map(([step, [braidmq, rabbitmq]]) => ({ step, braidmq, rabbitmq }));
