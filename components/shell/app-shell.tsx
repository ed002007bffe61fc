"use client";

import { QueryClientProvider } from "@tanstack/react-query";
import { usePathname } from "next/navigation";
import { ThemeProvider } from "next-themes";
import { type ReactNode, useEffect, useState } from "react";
import { AccountMenu } from "../account/account-menu";
import { LiveProvider } from "../data/live";
import { LOGIN_PATH } from "../data/session";
import { queryClient } from "../data/trpc";
import { LoadingRows } from "../ui/states";
import { Breadcrumb } from "./breadcrumb";
import { ConnectionBanner, ConnectionStatus } from "./connection";
import { Finder } from "./finder";
import { PhoneMenu, Sidebar } from "./navigation";
import { ThemeMenu } from "./theme-menu";

/**
 * Pages take all their data in the browser. Rendering them on the node too would only cost it time, and leave
 * an entry in its copy of the query cache for every address ever asked for.
 */
function InBrowser({ children }: { children: ReactNode }): ReactNode {
  const [mounted, setMounted] = useState(false);
  useEffect(() => setMounted(true), []);
  return mounted ? children : <LoadingRows />;
}

function Console({ children }: { children: ReactNode }): ReactNode {
  return (
    <LiveProvider>
      <a
        href="#content"
        className="fixed -top-20 left-2 z-50 rounded-md border bg-surface px-3 py-2 focus:top-2"
      >
        Skip to content
      </a>
      <Sidebar />
      <div className="lg:pl-48">
        <header className="sticky top-0 z-20 flex h-13 items-center gap-2 border-b bg-canvas px-3 md:px-6">
          <PhoneMenu />
          <Breadcrumb />
          <ConnectionStatus />
          <Finder />
          <ThemeMenu />
          <AccountMenu />
        </header>
        <main id="content" className="mx-auto flex max-w-400 flex-col gap-4 p-3 pb-24 md:p-6 md:pb-24">
          <InBrowser>{children}</InBrowser>
        </main>
      </div>
      <ConnectionBanner />
    </LiveProvider>
  );
}

export function AppShell({ nonce, children }: { nonce: string | undefined; children: ReactNode }): ReactNode {
  const isLogin = usePathname() === LOGIN_PATH;
  return (
    <ThemeProvider attribute="class" disableTransitionOnChange nonce={nonce}>
      <QueryClientProvider client={queryClient}>
        {isLogin ? (
          <main className="mx-auto max-w-sm px-3 pt-[18vh]">
            <InBrowser>{children}</InBrowser>
          </main>
        ) : (
          <Console>{children}</Console>
        )}
      </QueryClientProvider>
    </ThemeProvider>
  );
}
