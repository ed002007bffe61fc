export { handleLogin as POST, handleLogout as DELETE } from "@/server/api/session";
