import assert = require("node:assert/strict");
import braidmq = require("braidmq");
import client = require("braidmq/client");

assert.equal(typeof braidmq.startBroker, "function");
assert.equal(typeof client.createClient, "function");
