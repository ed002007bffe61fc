export { handleImport as POST } from "@/server/transfer/handlers";
