const WINDOW_MS = 3_600_000;
/** Those who are not logged in have a share of their own, so that they cannot crowd out a user's refusals. */
const MAX_OF_STRANGERS = 200;
const MAX_OF_A_USER = 100;
const MAX_OF_ALL_USERS = 400;

/** Bounds how many entries a node stores in an hour for what was not done. */
export class RefusalQuota {
  private windowEndsAt = 0;
  private strangers = 0;
  private users = 0;
  private readonly countByUser = new Map<string, number>();

  take(user: string | null, now: number): boolean {
    if (now >= this.windowEndsAt) {
      this.windowEndsAt = now + WINDOW_MS;
      this.strangers = 0;
      this.users = 0;
      this.countByUser.clear();
    }
    if (user === null) return this.strangers++ < MAX_OF_STRANGERS;
    const count = this.countByUser.get(user) ?? 0;
    if (count >= MAX_OF_A_USER || this.users >= MAX_OF_ALL_USERS) return false;
    this.countByUser.set(user, count + 1);
    this.users++;
    return true;
  }
}
