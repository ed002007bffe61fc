export const LOGIN_PATH = "/login";
const SESSION_URL = "/api/session";

let isChanging = false;

async function call(init: RequestInit): Promise<void> {
  const response = await fetch(SESSION_URL, init).catch(() => undefined);
  if (response?.ok) return;
  const refusal = await response?.json().catch(() => undefined);
  throw Object.assign(new Error(refusal?.message ?? "The broker did not answer."), { code: refusal?.code });
}

export function logIn(user: string, password: string): Promise<void> {
  const headers = { "content-type": "application/json" };
  return call({ method: "POST", headers, body: JSON.stringify({ user, password }) });
}

/** Loads a new page, so that nothing of this user's stays in memory. */
export async function logOut(): Promise<void> {
  await changeSession(async () => {
    await call({ method: "DELETE" }).catch((error) => {
      if (error.code !== "UNAUTHENTICATED") throw error;
    });
    location.assign(LOGIN_PATH);
    await new Promise(() => {});
  });
}

/** While `change` runs, it is no news that the session has ended. */
export async function changeSession(change: () => Promise<void>): Promise<void> {
  isChanging = true;
  await change().finally(() => {
    isChanging = false;
  });
}

export function loginPathBack(): string {
  return `${LOGIN_PATH}?next=${encodeURIComponent(location.pathname + location.search)}`;
}

/** Any answer may be the first to say that the session has ended. */
export async function fetchInSession(...request: Parameters<typeof fetch>): Promise<Response> {
  const wasChanging = isChanging;
  const response = await fetch(...request);
  if (response.status === 401 && !wasChanging && !isChanging && location.pathname !== LOGIN_PATH) {
    isChanging = true;
    location.replace(`${loginPathBack()}&ended`);
  }
  return response;
}

/** Where a login leads: `next` if that is a page of this console, whatever a link has put there. */
export function returnUrlOf(next: string | null, origin: string): string {
  const url = URL.parse(next ?? "/", origin);
  return url?.protocol.startsWith("http") && url.origin === origin && url.pathname !== LOGIN_PATH
    ? url.href
    : "/";
}
