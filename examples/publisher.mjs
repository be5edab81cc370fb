// Publishes one turn with a single XADD. With a Redis client library, all of this is:
//   await redis.xAdd("memory-workers:events", "*", { event: JSON.stringify(event) })
//
// Usage: MEMORY_WORKERS_REDIS_URL=redis://... node examples/publisher.mjs USER SESSION TEXT

import { randomUUID } from "node:crypto";
import net from "node:net";
import tls from "node:tls";

const [user_id, session_id, content] = process.argv.slice(2);
if (!content || !process.env.MEMORY_WORKERS_REDIS_URL) {
  console.error("Usage: MEMORY_WORKERS_REDIS_URL=redis://... node publisher.mjs USER SESSION TEXT");
  process.exit(2);
}

// With an id of its own, an event can be sent again after a timeout and still count once.
const event = { event_id: randomUUID(), user_id, session_id, role: "user", content, at: new Date().toISOString() };

const url = new URL(process.env.MEMORY_WORKERS_REDIS_URL);
const address = { host: url.hostname, port: Number(url.port || 6379) };
const socket = url.protocol === "rediss:" ? tls.connect(address) : net.connect(address);
socket.setTimeout(5000, () => socket.destroy(new Error("Redis did not answer")));
const chunks = socket[Symbol.asyncIterator]();

async function send(...words) {
  socket.write(`*${words.length}\r\n${words.map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`).join("")}`);
  let reply = "";
  while (!/^([+-]|\$.*\r\n).*\r\n/.test(reply)) {
    const { value, done } = await chunks.next();
    if (done) throw new Error("Redis closed the connection");
    reply += value;
  }
  if (reply.startsWith("-")) throw new Error(reply.slice(1).trim());
}

try {
  if (url.password) await send("AUTH", decodeURIComponent(url.username) || "default", decodeURIComponent(url.password));
  if (Number(url.pathname.slice(1))) await send("SELECT", url.pathname.slice(1));
  await send("XADD", "memory-workers:events", "*", "event", JSON.stringify(event));
  console.log(event.event_id);
} catch (error) {
  console.error(`Publishing failed: ${error.message || error.code}`);
  process.exitCode = 1;
} finally {
  socket.destroy();
}
