# A job for a Sidekiq worker. Run as a program, it gives that worker jobs, as test_group_clients.py
# asks. Both find the master through Sentinel's commands.
require "json"
require "sidekiq"

ORDERS = JSON.parse(ENV.fetch("ORDERS"), symbolize_names: true)
Redis.silence_deprecations = true
password = ORDERS[:password]
sentinels = ORDERS[:ports].map { |port| {host: "127.0.0.1", port:, password:} }
Sidekiq.redis = {url: "redis://#{ORDERS[:name]}/1", sentinels:, password:}

class Note
  include Sidekiq::Job

  def perform(number)
    Sidekiq.redis { |redis| redis.zadd(ORDERS[:key], number, number) }
  rescue Redis::BaseError
    sleep 0.02 # Sidekiq's own back-off is at least 15 seconds.
    retry
  end
end

if $PROGRAM_NAME == __FILE__
  $stdout.sync = true
  taken, acknowledged, errors, finished = 0, [], [], false
  producer = Thread.new do
    until finished
      begin
        Note.perform_async(taken += 1)
        acknowledged << taken
      rescue Redis::BaseError => error
        errors |= [error.class.name]
      end
      sleep 0.005
    end
  end
  $stdin.each_line do
    before = taken
    sleep 0.005 until acknowledged.last.to_i > before
    puts acknowledged.last
  end
  finished = true
  producer.join
  puts({acknowledged:, errors:}.to_json)
end
