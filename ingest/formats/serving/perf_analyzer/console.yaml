name: perf-analyzer
summary: "Triton's perf_analyzer: the report of each concurrency or request rate"
recognise: {any: [['Client:', 'Throughput: ', ' infer/sec', ' usec'], ['*** Measurement Settings ***']]}
metrics:
  throughput: {headline: 'Throughput: (?<!Response Throughput: ){value} infer/sec', unit: infer/s, label: Throughput}
  throughput[responses]: {headline: 'Response Throughput: {value} infer/sec', unit: items/s, label: Response Throughput}
  latency_mean: {headline: 'Avg latency: {value} usec \(standard', unit: us, label: Avg latency}
  latency_median: {headline: 'p50 latency: {value} usec', unit: us, label: p50 latency}
  latency_p90: {headline: 'p90 latency: {value} usec', unit: us, label: p90 latency}
  latency_p95: {headline: 'p95 latency: {value} usec', unit: us, label: p95 latency}
  latency_p99: {headline: 'p99 latency: {value} usec', unit: us, label: p99 latency}
  # The models that make up an ensemble repeat the server's line below it.
  latency[server]: {pattern: 'Avg request latency: {value} usec', unit: us, reduce: first, label: Avg request latency}
  latency[queue]: {pattern: 'Avg request latency: .* queue {value} usec', unit: us, reduce: first, label: queue}
  latency[compute]:
    pattern: 'Avg request latency: .* compute (?:infer )?{value} usec'
    unit: us
    reduce: first
    label: compute infer
context:
  backend: triton
  benchmark: {pattern: 'perf_(?:analyzer|client) (?:.* )?-m +["'']?(?:\S*/)?(\w[\w.-]*)'}
  params:
    batch_size: {pattern: '^\W*Batch size: (\d+)'}
    concurrency: {pattern: 'Request concurrency: (\d+)'}
    request_rate: {pattern: 'Request Rate: {value} inference requests'}
  env:
    service_kind: {pattern: 'Service Kind: {word}'}
run:
  start: ['Request concurrency: \d', 'Request Rate: [\d.]+ inference requests']
  fail: '(Failed to obtain stable measurement|Failed to maintain requested inference load)'
key: 'perf_analyzer {throughput:0} {latency_median:6} {latency_p90:6} {latency_p99:6}'
samples:
  - lines: |
      $ perf_analyzer -m heron --concurrency-range 1:2
      *** Measurement Settings ***
        Batch size: 4
      Request concurrency: 1
        Client:
          Throughput: 812.5 infer/sec
          Response Throughput: 1625 infer/sec
          Avg latency: 4920 usec (standard deviation 110 usec)
          p50 latency: 4900 usec
          p90 latency: 5050 usec
          p95 latency: 5110 usec
          p99 latency: 5400 usec
        Server:
          Avg request latency: 4500 usec (overhead 20 usec + queue 30 usec + compute input 40 usec + compute infer 4400 usec + compute output 10 usec)
      Request concurrency: 2
      Failed to obtain stable measurement within 10 measurement windows for concurrency 2.
    expect:
      - {throughput: 812.5, 'throughput[responses]': 1625, latency_mean: 4920, latency_median: 4900, latency_p90: 5050,
         latency_p95: 5110, latency_p99: 5400, 'latency[server]': 4500, 'latency[queue]': 30, 'latency[compute]': 4400,
         benchmark: heron, batch_size: 4, concurrency: 1, status: ok}
      - {concurrency: 2, status: failed}
