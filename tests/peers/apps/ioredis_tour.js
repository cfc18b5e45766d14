// What applications do with ioredis. The argument is the protocol's version.
const { once } = require("node:events");
const Redis = require("ioredis");

async function main() {
  const client = new Redis(process.env.REDIS_URL, { protocol: Number(process.argv[2]) });
  const other = client.duplicate({ connectionName: "other" });
  const report = { protocol: (await client.client("INFO")).match(/ resp=(\d)/)[1] };

  await client.hset("user", { name: "朱砂" });
  report.hash = await client.hgetall("user");
  await client.set("bytes", Buffer.from("00ff0d0a", "hex"));
  report.bytes = (await client.getBuffer("bytes")).toString("hex");

  const results = await client.multi().incr("count").lpop("count").incr("count").exec();
  report.transaction = results.map(([error, value]) => error?.message.split(" ")[0] ?? value);
  await client.watch("count");
  await other.incr("count");
  report.spoiled = await client.multi().incr("count").exec();

  client.defineCommand("bump", { numberOfKeys: 1, lua: "return redis.call('INCR', KEYS[1])" });
  report.script = [await client.bump("count"), await client.bump("count")];
  await other.script("FLUSH");
  report.script.push(await client.bump("count"));

  await client.pipeline(Array.from({ length: 500 }, (_, i) => ["set", `item:${i}`, i])).exec();
  report.scanned = new Set((await client.scanStream({ match: "item:*" }).toArray()).flat()).size;

  [report.popped] = await Promise.all([other.blpop("tasks", 0), client.rpush("tasks", "wash")]);

  // The library must reconnect, and subscribe again, by itself.
  const id = await other.client("ID");
  await other.subscribe("news");
  await Promise.all([once(other, "ready"), client.client("KILL", "ID", id)]);
  const message = once(other, "message");
  while ((await client.publish("news", "back")) === 0);
  report.message = await message;

  report.quit = await Promise.all([client.quit(), other.quit()]);
  console.log(JSON.stringify(report));
}

main();
