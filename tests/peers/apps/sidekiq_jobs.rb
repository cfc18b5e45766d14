# Jobs for a Sidekiq worker. Run as a program, it gives that worker jobs. Both use REDIS_URL.
require "json"
require "sidekiq"
require "sidekiq/api"

Redis.silence_deprecations = true
Sidekiq.options[:poll_interval_average] = 0.1

# Sidekiq keeps no results, so each job leaves its own in a list.
class Job
  include Sidekiq::Job

  def self.result = JSON.parse(Sidekiq.redis { |redis| redis.blpop(name).last })

  def perform(*arguments)
    result = run(*arguments)
    Sidekiq.redis { |redis| redis.rpush(self.class.name, result.to_json) }
  end
end

class Add < Job
  def run(*numbers) = numbers.sum
end

class Clock < Job
  def run = Time.now.to_f
end

class Flaky < Job
  def run
    attempt = Sidekiq.redis { |redis| redis.incr("attempts:#{jid}") }
    raise "not this time" if attempt == 1
    attempt
  end
end

def wait_until
  sleep 0.02 until (value = yield)
  value
end

if $PROGRAM_NAME == __FILE__
  Add.perform_async(2, 3)
  report = {sum: Add.result}

  asked = Time.now.to_f
  Clock.perform_in(1)
  report[:waited] = Clock.result - asked

  id = Flaky.perform_async
  failed = wait_until { Sidekiq::RetrySet.new.find_job(id) }
  report[:failure] = failed["error_message"]
  failed.reschedule(Time.now) # Sidekiq's own back-off is at least 15 seconds.
  report[:attempts] = Flaky.result

  report[:workers] = wait_until { Sidekiq::ProcessSet.new.first }["queues"]
  stats = Sidekiq::Stats.new
  report[:left] = stats.enqueued + stats.scheduled_size + stats.retry_size + stats.dead_size
  puts report.to_json
end
