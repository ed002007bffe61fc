/** @type {import("next").NextConfig} */
export default {
  // Lets two builds or development servers share one checkout.
  distDir: process.env.NEXT_DIST_DIR ?? ".next",
  poweredByHeader: false,
  devIndicators: false,
  agentRules: false,
  // With `useOffline`, a link followed while the node is down waits for it, and the page stays up.
  // Without preloading, a node pays time and memory only for the pages and routes that are used.
  experimental: { agentUpgrade: false, useOffline: true, preloadEntriesOnStart: false },
  // `npm run typecheck` does this, and a user's first start should not wait for it.
  typescript: { ignoreBuildErrors: true },
  images: { unoptimized: true },
};
