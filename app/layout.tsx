import { GeistMono } from "geist/font/mono";
import { GeistSans } from "geist/font/sans";
import type { Metadata } from "next";
import { headers } from "next/headers";
import type { ReactNode } from "react";
import { AppShell } from "@/components/shell/app-shell";
import { nonceOf, POLICY_HEADER } from "@/server/http/content-policy";
import "./globals.css";

export const metadata: Metadata = { title: { default: "BraidMQ", template: "%s · BraidMQ" } };

export default async function RootLayout({ children }: { children: ReactNode }): Promise<ReactNode> {
  const nonce = nonceOf((await headers()).get(POLICY_HEADER));
  return (
    // The theme's class is set before the first paint, so it differs from what the server sent.
    <html lang="en" className={`${GeistSans.variable} ${GeistMono.variable}`} suppressHydrationWarning>
      <body>
        <AppShell nonce={nonce}>{children}</AppShell>
      </body>
    </html>
  );
}
