// Counts and publishes through ioredis's Cluster.
const { Cluster } = require("ioredis");
const { drive } = require("./cluster_driver");

const seeds = [{ host: "127.0.0.1", port: Number(process.env.REDIS_PORT) }];

async function lastReply(batch) {
  const results = await batch.exec();
  for (const [error] of results) if (error) throw error;
  return results.at(-1)[1];
}

async function main() {
  const client = new Cluster(seeds);
  const listener = new Cluster(seeds, { shardedSubscribers: true }); // SSUBSCRIBE needs it.
  client.defineCommand("count", { numberOfKeys: 1, lua: "return redis.call('INCR', KEYS[1])" });
  const inbox = [];
  for (const event of ["message", "smessage"]) listener.on(event, (_, text) => inbox.push(text));
  await listener.subscribe("news");
  await listener.ssubscribe("{moving}news");

  const steps = {
    command: (key) => client.incr(key),
    // ioredis follows a redirection only if no earlier command of the pipeline has written.
    pipeline: (key) => lastReply(client.pipeline().get(key).incr(key)),
    transaction: (key) => lastReply(client.multi().incrby(key, 3).decrby(key, 2)),
    script: (key) => client.count(key),
  };
  const publisher = {
    publish: (channel, text) => client.publish(channel, text),
    // When a channel leaves, ioredis asks just one node where it went, which may not know yet.
    async spublish(channel, text) {
      const receivers = await client.spublish(channel, text);
      if (!receivers) await new Promise((done) => listener.refreshSlotsCache(done));
      return receivers;
    },
  };
  await drive(steps, publisher, inbox);
  await Promise.all([client.quit(), listener.quit()]);
}

main();
