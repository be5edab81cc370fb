# Example Prometheus rules. docs/monitoring.md has the scrape job that they assume.
groups:
  - name: memory-workers
    rules:
      - alert: MemoryWorkersUnreachable
        expr: absent(memory_workers_healthy)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No `serve` process can be scraped, or the scrape's key is refused.

      - alert: MemoryWorkersNotServing
        expr: max(memory_workers_healthy) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A server is away or the backlog stands still. `memory-workers status` says which.

      - alert: MemoryWorkersFallingBehind
        expr: max by (stage) (memory_workers_oldest_waiting_seconds) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Work waits {{ $value | humanizeDuration }} for {{ $labels.stage }}. Unless it is an import, add workers."

      - alert: MemoryWorkersProviderDown
        expr: max by (stage) (max_over_time(memory_workers_breaker_open[2m])) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The provider of {{ $labels.stage }} refuses work. `memory-workers doctor` says why."

      - alert: MemoryWorkersBatchesFailing
        expr: >
          max by (stage) (rate(memory_workers_batches_total{outcome="failed"}[15m]))
          / max by (stage) (sum without (outcome) (rate(memory_workers_batches_total[15m]))) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the batches of {{ $labels.stage }} fail. See the workers' log."

      - alert: MemoryWorkersNewDeadLetters
        expr: max(delta(memory_workers_dead_letters[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Events or jobs could not be processed. See `memory-workers dead-letters`.

      - alert: MemoryWorkersNightMissed
        expr: time() - max by (name) (memory_workers_job_last_success_timestamp_seconds{name=~"merge|expire|audit|purge"}) > 3600
        for: 26h
        labels: {severity: warning}
        annotations:
          summary: "The nightly {{ $labels.name }} has not finished for over a day. Check beat and the maintenance worker."

      - alert: MemoryWorkersRunsWaiting
        expr: max(memory_workers_runs_waiting) > 0
        for: 12h
        labels: {severity: info}
        annotations:
          summary: Task runs wait for a person. See `memory-workers runs list --status waiting_input`.
