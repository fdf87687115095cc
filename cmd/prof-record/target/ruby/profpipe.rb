# frozen_string_literal: true

# Lets prof-record sample this program. See profpipe-ruby(3).
module Profpipe
  # The sampler meets other threads as they begin, so it has missed these.
  OLDER_THREADS = Thread.list - [Thread.current]
  private_constant :OLDER_THREADS

  # Profiles the program while the block runs, and leaves a report in the folder.
  #: [T] (String | Pathname, ?rate: Integer, ?mode: Symbol | String) { () -> T } -> T
  def self.run(folder, rate: 999, mode: :cpu)
    has_begun = begin_scope(File.expand_path(folder), rate.to_s, mode.to_s)
    if has_begun && OLDER_THREADS.any? { _1.status == "run" && _1 != Thread.current }
      warn "profpipe: threads that began before `require \"profpipe\"` are left out"
    end
    yield
  ensure
    end_scope if has_begun
  end

  # Asks a recorder that has launched this program to read it from outside, and waits until it does.
  #: (String) -> void
  private_class_method def self.wait_at_gate(gate)
    is_closed = -> { File.readlink(gate).start_with?("/memfd:profpipe-gate ") }
    File.utime(0, 0, gate) if is_closed.call
    2000.times { is_closed.call ? sleep(0.005) : break }
  rescue SystemCallError
    nil # The gate is open, or out of this process's reach.
  end

  begin
    require_relative "#{RUBY_ENGINE}-#{RUBY_VERSION[/\d+\.\d+/]}/sampler.so"
  rescue LoadError => error
    # RUBYOPT reaches every Ruby that the program starts, and those of other versions must run too.
    FAILURE = error.message
    private_constant :FAILURE
    wait_at_gate(ENV.fetch("PROFPIPE_GATE", ""))

    #: (Object, Object?) -> nil
    def self.label(_key, _value); end

    #: [T] (Object) { () -> T } -> T
    def self.region(_name)
      yield
    end

    #: (String, String, String) -> nil
    private_class_method def self.begin_scope(_folder, _rate, _mode)
      warn "profpipe: cannot load the sampler: #{FAILURE}"
    end
  end
end
