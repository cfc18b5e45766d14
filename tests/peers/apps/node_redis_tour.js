// What applications do with node-redis, which speaks RESP3 unless told otherwise.
const { setTimeout: sleep } = require("node:timers/promises");
const { createClient, WatchError } = require("redis");

const connect = (options) => createClient({ url: process.env.REDIS_URL, ...options }).connect();

async function main() {
  const client = await connect();
  const other = await connect({ clientSideCache: { maxEntries: 100 } });
  const report = { protocol: (await client.clientInfo()).resp };

  await client.set("price", "1");
  report.cached = [await other.get("price"), await other.get("price")];
  report.readsServed = Number((await client.info("commandstats")).match(/_get:calls=(\d+)/)[1]);
  await client.set("price", "2");
  while ((report.invalidated = await other.get("price")) === "1") await sleep(5);

  await client.hSet("user", { name: "朱砂" });
  report.hash = await client.hGetAll("user");
  await client.zAdd("board", { value: "ann", score: 1.5 });
  report.scores = await client.zRangeWithScores("board", 0, -1);
  await client.xAdd("events", "1-1", { kind: "sale" });
  report.stream = await client.xRead({ key: "events", id: "0" });

  report.transaction = await client.multi().incr("count").get("count").exec();
  await client.watch("count");
  await other.incr("count");
  report.spoiled = await client.multi().incr("count").exec().catch((e) => e instanceof WatchError);

  await Promise.all(Array.from({ length: 500 }, (_, i) => client.set(`item:${i}`, "x")));
  const pages = await Array.fromAsync(client.scanIterator({ MATCH: "item:*" }));
  report.scanned = new Set(pages.flat()).size;

  // Under RESP3 a subscriber may go on sending commands.
  const message = Promise.withResolvers();
  await client.subscribe("news", message.resolve);
  report.receivers = await client.publish("news", "ready");
  report.message = await message.promise;

  await Promise.all([client.close(), other.close()]);
  console.log(JSON.stringify(report));
}

main();
