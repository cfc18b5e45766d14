// Counts and publishes through node-redis's createCluster.
const { createCluster } = require("redis");
const { drive } = require("./cluster_driver");

const rootNodes = [{ url: `redis://127.0.0.1:${process.env.REDIS_PORT}` }];

async function main() {
  const client = await createCluster({ rootNodes }).connect();
  const inbox = [];
  await client.subscribe("news", (text) => inbox.push(text));
  await client.sSubscribe("{moving}news", (text) => inbox.push(text));

  const steps = {
    command: (key) => client.incr(key),
    // Commands of one tick go out together. execAsPipeline would not follow a redirection.
    async pipeline(key) {
      await Promise.all([client.incrBy(key, 3), client.decrBy(key, 2)]);
      return Number(await client.get(key));
    },
    transaction: async (key) => (await client.multi().incrBy(key, 3).decrBy(key, 2).exec()).at(-1),
    script: (key) => client.eval("return redis.call('INCR', KEYS[1])", { keys: [key] }),
  };
  const publisher = {
    publish: (channel, text) => client.publish(channel, text),
    spublish: (channel, text) => client.sPublish(channel, text),
  };
  await drive(steps, publisher, inbox);
  await client.close();
}

main();
