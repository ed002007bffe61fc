export interface Login {
  readonly user: string;
  readonly password: string;
}

/** Load to these ports logs in, so that every workload runs there unchanged. */
export const loginByPort = new Map<number, Login>();

/** The message of SASL PLAIN. */
export const plainToken = ({ user, password }: Login): Buffer => Buffer.from(`\0${user}\0${password}`);
