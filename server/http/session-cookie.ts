/** The cookie that holds a console session's token. Scripts cannot read it, and other sites' forms do not send it. */
const NAME = "braidmq_session";
const VALUE = new RegExp(`(?:^|; *)${NAME}=([\\w-]+)`);

export const sessionSecretOf = (cookies = ""): string | undefined => VALUE.exec(cookies)?.[1];

/** An empty secret with no time to live removes it. */
export function sessionCookie(secret: string, lifeMs: number, isHttps: boolean): string {
  const maxAge = Math.floor(lifeMs / 1000);
  return `${NAME}=${secret}; Path=/; Max-Age=${maxAge}; HttpOnly; SameSite=Lax${isHttps ? "; Secure" : ""}`;
}
