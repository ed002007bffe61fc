import { ProtocolError } from "../../socket/types";

export const REPLY_CODES = {
  NO_ROUTE: 312,
  CONNECTION_FORCED: 320,
  ACCESS_REFUSED: 403,
  NOT_FOUND: 404,
  RESOURCE_LOCKED: 405,
  PRECONDITION_FAILED: 406,
  FRAME_ERROR: 501,
  SYNTAX_ERROR: 502,
  COMMAND_INVALID: 503,
  CHANNEL_ERROR: 504,
  UNEXPECTED_FRAME: 505,
  RESOURCE_ERROR: 506,
  NOT_ALLOWED: 530,
  NOT_IMPLEMENTED: 540,
  INTERNAL_ERROR: 541,
} as const;

export type Reply = keyof typeof REPLY_CODES;

/** A refusal. Its message is the reply text, such as `NOT_FOUND - no queue 'jobs' in vhost '/'`. */
export class AmqpError extends ProtocolError {
  readonly replyCode: number;
  /** Otherwise it closes only the channel. */
  readonly closesConnection: boolean;

  constructor(
    readonly reply: Reply,
    readonly explanation: string,
  ) {
    super(`${reply} - ${explanation}`);
    this.replyCode = REPLY_CODES[reply];
    this.closesConnection = this.replyCode >= 500 || reply === "CONNECTION_FORCED";
  }
}
