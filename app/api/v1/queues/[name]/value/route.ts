export { handleQueueValue as GET } from "@/server/transfer/values";
