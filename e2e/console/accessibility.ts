import AxeBuilder from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

/** The first rows stand for the rest. */
const LATER_ROWS = ":is(tbody > tr, [aria-label=Messages] > li):nth-child(n + 4)";
/** Those whose result a theme or a width changes. A label can be hidden on a phone. */
const RULES_OF_LOOKS = [
  "color-contrast",
  "link-in-text-block",
  "scrollable-region-focusable",
  "button-name",
  "link-name",
];
const PHONE = { width: 360, height: 740 };

/** Whether the page, or a dialog's overlay, scrolls sideways. */
function isTooWide(): boolean {
  const scrollers = [document.documentElement, document.querySelector("[role=dialog]")?.parentElement];
  return scrollers.some((each) => each && each.scrollWidth > each.clientWidth);
}

/**
 * What is on show, or the part that `within` selects, has no serious finding and fits: in the light theme on a
 * desk, and in the dark one on a phone. It starts with the one that the page is in, and leaves it in the other.
 */
export async function expectAccessible(page: Page, name: string, within = "html"): Promise<void> {
  await expect(page.locator(within).getByRole("status", { name: "Loading" })).toHaveCount(0);
  for (const isFirst of [true, false]) {
    const isPhone = (page.viewportSize()?.width === PHONE.width) === isFirst;
    const colorScheme = isPhone ? "dark" : "light";
    await page.setViewportSize(isPhone ? PHONE : { width: 1440, height: 900 });
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await expect(page.locator("html")).toHaveCSS("color-scheme", colorScheme);
    // Loading axe takes longer than running it, so a page gets it once. The legacy mode opens no second page.
    const axeSource = (await page.evaluate("'axe' in window")) ? ";" : undefined;
    const axe = new AxeBuilder({ page, axeSource }).setLegacyMode().include(within).exclude(LATER_ROWS);
    axe.options({ resultTypes: ["violations"], ...(!isFirst && { runOnly: RULES_OF_LOOKS }) });
    const { violations } = await axe.analyze();
    const findings = violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .map(({ id, nodes: [first] }) => `${id}: ${first?.html.slice(0, 200)} ${first?.any[0]?.message}`);
    expect.soft(findings, `${name}, ${colorScheme}`).toEqual([]);
    await expect.soft.poll(() => page.evaluate(isTooWide), { message: `${name} is too wide` }).toBe(false);
    if (process.env.SCREENSHOTS) {
      const path = `${process.env.SCREENSHOTS}/${colorScheme} ${name.replace(/\W+/g, "-").slice(0, 80)}.png`;
      await page.screenshot({ path });
    }
  }
}
