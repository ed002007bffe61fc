import type { Metadata } from "next";

export const metadata: Metadata = { title: "Log in" };

export { LoginPage as default } from "@/components/account/login-page";
