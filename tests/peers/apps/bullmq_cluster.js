// Adds BullMQ jobs and does them, through ioredis's Cluster.
const { Queue, QueueEvents, Worker } = require("bullmq");
const { Cluster } = require("ioredis");
const { drive } = require("./cluster_driver");

async function main() {
  const connection = new Cluster([{ host: "127.0.0.1", port: Number(process.env.REDIS_PORT) }]);
  const options = { connection, prefix: "{moving}" };
  const queue = new Queue("jobs", options);
  const events = new QueueEvents("jobs", { ...options, lastEventId: "0-0" });
  const worker = new Worker("jobs", (job) => connection.incr(job.data.key), options);

  const job = async (key) => (await queue.add("count", { key })).waitUntilFinished(events);
  await drive({ job });
  await Promise.all([worker.close(), events.close(), queue.close()]);
  await connection.quit();
}

main();
