export { handleTopicValue as GET } from "@/server/transfer/values";
